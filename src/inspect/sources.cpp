#include "inspect/sources.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "support/file.h"
#include "support/text.h"

namespace warpsmith::inspect {
namespace {

constexpr off_t kMaxSourceBytes = 16 << 20;

constexpr std::string_view kSourceExtensions =
    ".c .c++ .cc .cl .cpp .cu .cuf .cuh .cxx .def .f .f03 .f08 .f90 .f95 .h .h++ .hh .hip .hpp .hxx .inc .inl .ipp .jl "
    ".ll .mlir .mojo .ptx .py .pyx .rs .sass .slang .tcc .tpp .ttgir .ttir .zig";

// Empty unless that is readable source code. A link counts as what it leads to.
std::string real_source(const std::string& path) {
  std::error_code absent;
  const std::string real = std::filesystem::canonical(path, absent);
  struct stat status {};
  const bool fits = Sources::is_source(real) && stat(real.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
                    status.st_size > 0 && status.st_size <= kMaxSourceBytes && access(real.c_str(), R_OK) == 0;
  return fits ? real : "";
}

}  // namespace

bool Sources::is_source(std::string_view path) {
  // The headers of C++'s standard library, and of CUDA's, have no extension.
  const bool is_header =
      path.find("/include/") != std::string_view::npos && path.find('.', path.rfind('/')) == std::string_view::npos;
  return is_header || std::ranges::any_of(split(kSourceExtensions, " "),
                                          [path](std::string_view each) { return has_extension(path, each); });
}

std::span<const std::string_view> Sources::lines(std::string_view path) {
  if (const auto known = files_.find(path); known != files_.end()) return known->second.lines;
  std::vector<std::string> places{std::string(path)};
  for (const std::string& folder : folders_)
    places.push_back(folder + '/' + std::string(path.substr(path.rfind('/') + 1)));
  File& file = files_[places[0]];
  for (const std::string& place : places) {
    const std::string real = real_source(place);
    if (real.empty()) continue;
    file.text = read_file(found_.emplace_back(real));
    file.lines = lines_of(file.text);
    break;
  }
  return file.lines;
}

std::string_view Sources::line(std::string_view path, uint32_t number) {
  const auto all = lines(path);
  return number - 1 < all.size() ? trimmed(all[number - 1]) : "";
}

}  // namespace warpsmith::inspect
