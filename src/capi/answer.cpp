#include "capi/answer.h"

#include <memory>
#include <new>

#include "support/arithmetic.h"
#include "support/file.h"
#include "support/own_stack.h"
#include "support/version.h"

namespace warpsmith::capi {
namespace {

// The one result that takes no memory to give.
constexpr warpsmith_result kOutOfMemory{.status = WARPSMITH_OUT_OF_MEMORY, .data = "", .log = "out of memory"};

void attempt(const std::function<void(Answer&)>& work, Answer& out) {
  const DefaultArithmetic arithmetic;
  try {
    work(out);
  } catch (const Stop& stop) {
    out.set_failure(stop.status, stop.message);
  } catch (const Error& error) {
    out.set_failure(WARPSMITH_FAILED, error.what(), error.location);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    out.set_failure(WARPSMITH_INTERNAL_ERROR, fmt::format("internal error: {}", error.what()));
  }
}

}  // namespace

void Answer::set_failure(warpsmith_status why, std::string message, Location at) {
  *this = Answer{{.status = why, .line = at.line, .column = at.column}};
  messages = std::move(message);
}

const warpsmith_result* answer(const std::function<void(Answer&)>& work) noexcept {
  try {
    auto out = std::make_unique<Answer>();
    run_on_own_stack([&] { attempt(work, *out); });
    out->data = out->product.c_str();
    out->size = out->product.size();
    out->log = out->messages.c_str();
    out->kernels = out->kernel_list.data();
    out->kernel_count = out->kernel_list.size();
    return out.release();
  } catch (const std::bad_alloc&) {
    return &kOutOfMemory;
  }
}

void require(bool condition, std::string_view otherwise) {
  if (!condition) throw Stop{WARPSMITH_INVALID_ARGUMENT, std::string(otherwise)};
}

ByteView input_bytes(const void* start, size_t size) {
  if (size > kMaxFileBytes) fail("the input is larger than {} GiB", kMaxFileBytes >> 30);
  return array_of(static_cast<const uint8_t*>(start), size, "the input");
}

std::string_view input_text(const char* start, size_t size) {
  std::string_view text = text_of(input_bytes(start, size));
  if (text.ends_with('\0')) text.remove_suffix(1);
  return text;
}

}  // namespace warpsmith::capi

const char* warpsmith_version() { return warpsmith::version().data(); }  // a literal, so a zero byte follows

void warpsmith_free(const warpsmith_result* result) {
  if (result != &warpsmith::capi::kOutOfMemory) delete static_cast<const warpsmith::capi::Answer*>(result);
}
