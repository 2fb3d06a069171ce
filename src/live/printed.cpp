#include "live/printed.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "support/error.h"
#include "support/file.h"

namespace warpsmith::live {
namespace {

constinit std::atomic<std::string*> held = nullptr;

}  // namespace

void print_later(const std::string& text) {
  [[maybe_unused]] static const int registered = std::atexit(print_held);
  print_held();
  held = new std::string(text);
}

void print_held() {
  if (held == nullptr) return;
  const std::unique_ptr<std::string> text(held.exchange(nullptr));
  if (text != nullptr) std::fwrite(text->data(), 1, text->size(), stdout);
}

Printed::Printed() : file_(memfd_create("printed", MFD_CLOEXEC)) {
  if (file_ < 0) fail("cannot make a temporary file: {}", std::strerror(errno));
  flockfile(stdout);
  std::fflush(stdout);
  original_ = std::exchange(stdout->_fileno, file_);
}

Printed::~Printed() {
  std::fflush(stdout);
  stdout->_fileno = original_;
  funlockfile(stdout);
  close(file_);
}

std::string Printed::text() const {
  std::fflush(stdout);
  return read_file(fmt::format("/proc/self/fd/{}", file_));
}

}  // namespace warpsmith::live
