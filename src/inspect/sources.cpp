#include "inspect/sources.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "support/file.h"
#include "support/text.h"

namespace warpsmith::inspect {
namespace {

constexpr off_t kMaxSourceBytes = 16 << 20;

bool is_readable_source(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
         status.st_size <= kMaxSourceBytes && access(path.c_str(), R_OK) == 0 && path != "-";
}

}  // namespace

std::span<const std::string_view> Sources::lines(std::string_view path) {
  if (const auto known = files_.find(path); known != files_.end()) return known->second.lines;
  std::vector<std::string> places{std::string(path)};
  for (const std::string& folder : folders_)
    places.push_back(folder + '/' + std::string(path.substr(path.rfind('/') + 1)));
  File& file = files_[places[0]];
  if (const auto found = std::ranges::find_if(places, is_readable_source); found != places.end()) {
    file.text = read_file(*found);
    file.lines = lines_of(file.text);
  }
  return file.lines;
}

std::string_view Sources::line(std::string_view path, uint32_t number) {
  const auto all = lines(path);
  return number - 1 < all.size() ? trimmed(all[number - 1]) : "";
}

}  // namespace warpsmith::inspect
