#include "support/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "support/error.h"

namespace warpsmith {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int number() const { return number_; }

 private:
  int number_;
};

[[noreturn]] void fail_to(std::string_view verb, const std::string& path, int cause = errno) {
  fail("cannot {} '{}': {}", verb, path, std::strerror(cause));
}

bool write_all(int descriptor, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t count = write(descriptor, contents.data(), contents.size());
    if (count < 0 && errno != EINTR) return false;
    contents.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

void write_in_place(const std::string& path, std::string_view contents) {
  const Descriptor file(path == "-" ? dup(STDOUT_FILENO) : open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (file.number() < 0 || !write_all(file.number(), contents)) fail_to("write", path);
}

void write_and_rename(const std::string& path, std::string_view contents, mode_t mode) {
  const std::string temporary = fmt::format("{}.warpsmith-{}.tmp", path.substr(0, path.rfind('/') + 1), gettid());
  const int file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode);
  if (file < 0) fail_to("write", path);
  const bool written = write_all(file, contents);
  if (close(file) == 0 && written && std::rename(temporary.c_str(), path.c_str()) == 0) return;
  const int cause = errno;
  unlink(temporary.c_str());
  fail_to("write", path, cause);
}

}  // namespace

std::string read_file(const std::string& path) {
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) fail_to("read", path);

  std::string contents;
  size_t size = 0;
  // The spare byte lets a plain file's end show without growing the string.
  for (size_t room = static_cast<size_t>(status.st_size) + 1;; room = std::min(2 * room + 4096, kMaxFileBytes + 1)) {
    if (std::max(size, room - 1) > kMaxFileBytes) fail("'{}' is larger than {} GiB", path, kMaxFileBytes >> 30);
    contents.resize(room);
    while (size < room) {
      const ssize_t count = read(file.number(), contents.data() + size, room - size);
      if (count < 0 && errno != EINTR) fail_to("read", path);
      if (count == 0) {
        contents.resize(size);
        return contents;
      }
      size += std::max<ssize_t>(count, 0);
    }
  }
}

void write_file(const std::string& path, std::string_view contents) {
  struct stat status {};
  if (path == "-") return write_in_place(path, contents);
  if (lstat(path.c_str(), &status) != 0) return write_and_rename(path, contents, 0666);
  if (S_ISREG(status.st_mode)) return write_and_rename(path, contents, status.st_mode & 0777);

  // A rename would replace a link, a device or a pipe instead of writing through it.
  char target[PATH_MAX];
  if (realpath(path.c_str(), target) != nullptr && stat(target, &status) == 0 && S_ISREG(status.st_mode)) {
    return write_and_rename(target, contents, status.st_mode & 0777);
  }
  write_in_place(path, contents);
}

bool append_line(const std::string& path, std::string_view line) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  return file.number() >= 0 && write(file.number(), line.data(), line.size()) == std::ssize(line);
}

bool same_file(const std::string& output, const std::string& input) {
  struct stat first {};
  struct stat second {};
  return stat(output.c_str(), &first) == 0 && S_ISREG(first.st_mode) && stat(input.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace warpsmith
