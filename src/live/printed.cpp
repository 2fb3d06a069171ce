#include "live/printed.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <utility>

#include "support/error.h"
#include "support/file.h"

namespace warpsmith::live {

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
