#include "support/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

#include "support/error.h"
#include "support/text.h"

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

bool same_inode(const struct stat& a, const struct stat& b) { return a.st_dev == b.st_dev && a.st_ino == b.st_ino; }

bool write_all(int descriptor, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t count = write(descriptor, contents.data(), contents.size());
    if (count < 0 && errno != EINTR) return false;
    contents.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

void write_through(int descriptor, const std::string& path, std::string_view contents) {
  const Descriptor file(descriptor);
  std::fflush(stdout);  // what was printed before comes first, if this is the same stream
  if (file.number() < 0 || !write_all(file.number(), contents)) fail_to("write", path);
}

// Up to its last slash.
std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// Gives 0, or the cause of a failure, after which nothing has changed.
int write_and_rename(const std::string& path, std::string_view contents, mode_t mode) {
  const std::string temporary = fmt::format("{}.warpsmith-{}.tmp", folder_of(path), gettid());
  const int file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode);
  if (file < 0) return errno;
  const bool written = write_all(file, contents);
  if (close(file) == 0 && written && std::rename(temporary.c_str(), path.c_str()) == 0) return 0;
  const int cause = errno;
  unlink(temporary.c_str());
  return cause;
}

// Such a link, which /dev/stdout and /dev/fd/N lead to, stands for an open stream and not for a file's name.
bool is_descriptor_link(const std::string& link) {
  constexpr long kProcFileSystem = 0x9fa0;
  struct statfs system {};
  return statfs((folder_of(link) + '.').c_str(), &system) == 0 && system.f_type == kProcFileSystem;
}

// A copy of one of our own descriptors shares its position, which a fresh one would not.
int open_descriptor_link(const std::string& link) {
  struct stat theirs {};
  struct stat ours {};
  const int number = parse_number<int>(link.substr(folder_of(link).size())).value_or(-1);
  const bool is_ours = stat(link.c_str(), &theirs) == 0 && fstat(number, &ours) == 0 && same_inode(theirs, ours);
  return is_ours ? dup(number) : open(link.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
}

// Follows symbolic links, as far as a descriptor's. `status` is then that of the result, with a mode of 0 if it is
// absent.
std::string follow_links(const std::string& path, struct stat& status) {
  constexpr int kMostLinks = 40;
  std::string place = path;
  for (int links = 0; links < kMostLinks; ++links) {
    if (lstat(place.c_str(), &status) != 0) status.st_mode = 0;
    if (!S_ISLNK(status.st_mode) || is_descriptor_link(place)) return place;
    std::string target(PATH_MAX, '\0');
    const ssize_t length = readlink(place.c_str(), target.data(), target.size());
    if (length < 0) fail_to("write", path);
    target.resize(length);
    place = target.starts_with('/') ? target : folder_of(place).append(target);
  }
  fail_to("write", path, ELOOP);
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
  if (path == "-") return write_through(dup(STDOUT_FILENO), path, contents);
  struct stat status {};
  const std::string place = follow_links(path, status);
  if (S_ISLNK(status.st_mode)) return write_through(open_descriptor_link(place), path, contents);

  // A rename would replace a device or a pipe, and would ignore that a file is write-protected.
  const bool exists = status.st_mode != 0;
  if (!exists || (S_ISREG(status.st_mode) && access(place.c_str(), W_OK) == 0)) {
    const int cause = write_and_rename(place, contents, exists ? status.st_mode & 0777 : 0666);
    if (cause == 0) return;
    // A file may be writable where its name is not: in another user's folder, or mounted into a container.
    const bool name_is_fixed = cause == EACCES || cause == EPERM || cause == EROFS || cause == EBUSY;
    if (!exists || !name_is_fixed) fail_to("write", path, cause);
  }
  write_through(open(place.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC), path, contents);
}

bool append_line(const std::string& path, std::string_view line) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  return file.number() >= 0 && write(file.number(), line.data(), line.size()) == std::ssize(line);
}

bool same_file(const std::string& output, const std::string& input) {
  struct stat first {};
  struct stat second {};
  return (output == "-" ? fstat(STDOUT_FILENO, &first) : stat(output.c_str(), &first)) == 0 && S_ISREG(first.st_mode) &&
         (input == "-" ? fstat(STDIN_FILENO, &second) : stat(input.c_str(), &second)) == 0 && same_inode(first, second);
}

bool has_extension(std::string_view path, std::string_view extension) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; };
  return path.size() >= extension.size() &&
         std::ranges::equal(path.substr(path.size() - extension.size()), extension, {}, lower);
}

}  // namespace warpsmith
