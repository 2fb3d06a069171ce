#include "instrument/request.h"

#include <span>

#include "support/error.h"
#include "support/text.h"

namespace warpsmith::instrument {
namespace {

uint32_t number_of(std::string_view text) {
  const auto number = parse_number<uint32_t>(text);
  if (!number) fail("'{}' is not a number", text);
  return *number;
}

Range range_of(std::string_view text) {
  const size_t dash = text.find('-');
  const Range range{number_of(text.substr(0, dash)), number_of(text.substr(dash + 1))};
  if (range.first > range.last) fail("the range '{}' runs backward", text);
  return range;
}

uint32_t size_of(std::string_view text) {
  const unsigned shift = text.ends_with('K') ? 10 : text.ends_with('M') ? 20 : 0;
  const uint64_t bytes = uint64_t{number_of(text.substr(0, text.size() - (shift == 0 ? 0 : 1)))} << shift;
  if (bytes == 0 || bytes > kMaxBufferBytes) fail("a buffer has from 1 byte to {}M", kMaxBufferBytes >> 20);
  return static_cast<uint32_t>(bytes);
}

Field register_of(std::string_view word) {
  const size_t colon = word.find(':');
  Field field{std::string(word.substr(0, colon)), ptx::Type::None};
  if (colon == std::string_view::npos) return field;
  using enum ptx::Type;
  for (const ptx::Type type : {B16, B32, B64, U16, U32, U64, S16, S32, S64, F16, F16x2, Bf16, Bf16x2, F32, F64}) {
    if (ptx::name_of(type) == word.substr(colon + 1)) return {field.name, type};
  }
  fail("'{}' is not a type such as f32, s32 or bf16x2", word.substr(colon + 1));
}

void take_place(std::string_view word, Request& request) {
  const size_t colon = word.rfind(':');
  request.file = colon == std::string_view::npos ? "" : word.substr(0, colon);
  request.lines = range_of(word.substr(colon + 1));
  request.tag = word;
  if (request.kind == Kind::Log && request.lines.first != request.lines.last) fail("a log is at one line");
}

void take_word(std::string_view word, Request& request) {
  const size_t equals = word.find('=');
  const std::string_view name = word.substr(0, equals);
  const std::string_view value = word.substr(equals + 1);
  const bool is_setting = equals != std::string_view::npos;
  if (is_setting && name == "kernel") {
    request.kernel = value;
  } else if (request.kind == Kind::Nan) {
    if (word != "infinities") fail("'{}' is neither 'infinities' nor kernel=NAME", word);
    request.infinities = true;
  } else if (!is_setting && request.kind == Kind::Log) {
    request.registers.push_back(register_of(word));
    if (request.registers.size() > kMaxLoggedRegisters) fail("a log has at most {} registers", kMaxLoggedRegisters);
  } else if (is_setting && name == "tag") {
    request.tag = value;
  } else if (is_setting && (name == "block" || name == "thread")) {
    (name == "block" ? request.blocks : request.threads) = value == "all" ? Range{} : range_of(value);
  } else if (is_setting && name == "buffer") {
    request.buffer_bytes = size_of(value);
  } else {
    fail("'{}' is none of tag=, block=, thread=, kernel= and buffer=", word);
  }
}

}  // namespace

Request Request::parse(std::string_view text) try {
  const std::vector<std::string_view> all = split(text, " \t\r\n,");
  std::span<const std::string_view> words = all;
  if (words.empty() || (words[0] != "nan" && words[0] != "log" && words[0] != "trace")) {
    fail("it must start with nan, log or trace");
  }
  Request request{std::string(text), words[0] == "nan" ? Kind::Nan : words[0] == "log" ? Kind::Log : Kind::Trace};
  if (request.kind == Kind::Log) request.blocks = request.threads = {0, 0};
  if (request.kind != Kind::Nan) {
    if (words.size() < 2) fail("it needs a place: a line of the PTX, or FILE:LINE");
    words = words.subspan(1);
    take_place(words[0], request);
  }
  for (const std::string_view word : words.subspan(1)) take_word(word, request);
  return request;
} catch (const Error& error) {
  fail("the probe '{}': {}", text, error.what());
}

}  // namespace warpsmith::instrument
