// Saves a launch as a case of a recording, with the allocations that its arguments point into.
#pragma once

#include <string>
#include <vector>

#include "launch/recording.h"

namespace warpsmith::capture {

// In a recording's folder.
constexpr const char* kModules = "/ptx";
constexpr const char* kBlobs = "/blobs";

class Saver {
 public:
  // Saves the memory as it is before the launch. `module` is the path of the PTX in `folder`, and `flags` are ptxas's.
  // Throws an Error that says why, if the launch cannot be a case or points into over `most_bytes`.
  Saver(std::string folder, launch::Launch launch, std::string module, const std::vector<std::string>& flags,
        uint64_t most_bytes);

  // Saves the memory as it is after the launch, and gives the case's line.
  std::string finish();

 private:
  void find_pointers(uint64_t most_bytes);
  void save_memory(std::string launch::RecordedBuffer::*path);

  std::string folder_;
  launch::Case case_;
  std::vector<uint64_t> bases_;
};

}  // namespace warpsmith::capture
