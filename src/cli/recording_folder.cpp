#include "cli/recording_folder.h"

#include <filesystem>

#include "capture/saver.h"
#include "support/error.h"

namespace warpsmith::cli {

namespace fs = std::filesystem;

std::string make_recording_folder(const std::string& path) {
  std::error_code error;
  if (fs::exists(path, error) && !(fs::is_directory(path) && fs::is_empty(path))) {
    fail("'{}' exists already, and is not an empty folder", path);
  }
  std::string folder = fs::absolute(path);
  for (const char* part : {capture::kModules, capture::kBlobs}) {
    if (fs::create_directories(folder + part, error); error) fail("cannot make '{}': {}", folder, error.message());
  }
  return folder;
}

}  // namespace warpsmith::cli
