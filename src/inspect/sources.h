// The source files that PTX names, where they can still be found.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

namespace warpsmith::inspect {

class Sources {
 public:
  explicit Sources(std::span<const std::string> folders = {}) : folders_(folders) {}

  // PTX can name any file at all, so only what is named like source code is read.
  static bool is_source(std::string_view path);

  // Empty unless it is a plain source file of at most 16 MiB.
  std::span<const std::string_view> lines(std::string_view path);
  // Without its indentation. Lines count from 1.
  std::string_view line(std::string_view path, uint32_t number);
  // The real path of each file that has been read.
  const std::vector<std::string>& found() const { return found_; }

 private:
  struct File {
    std::string text;
    std::vector<std::string_view> lines;
  };

  std::span<const std::string> folders_;
  std::map<std::string, File, std::less<>> files_;
  std::vector<std::string> found_;
};

}  // namespace warpsmith::inspect
