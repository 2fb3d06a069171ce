// Launches saved in a folder, with their PTX and their memory before and after. See docs/reference/recordings.md.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "launch/launch.h"
#include "launch/results.h"

namespace warpsmith::launch {

constexpr std::string_view kCasesFile = "cases.jsonl";

struct RecordedBuffer {
  uint64_t size = 0;
  std::string before;  // paths
  std::string after;   // empty if the results were not saved
  Check check = Check::Exact;

  // The contents of `before` or `after`. A file shorter than the buffer repeats to fill it.
  Bytes load(const std::string& path) const;
  // The file as it is, once it is known to fit.
  std::string read_tile(const std::string& path) const;
};

struct Case {
  std::string name;
  std::string module;                // the path of the PTX
  std::vector<std::string> options;  // ptxas's flags
  Launch launch;                     // without its buffers
  std::vector<RecordedBuffer> buffers;

  // The launch with its buffers as they were before it ran.
  Launch load() const;
};

// Reads the text of kCasesFile in `folder`. Throws an Error with the line of the first bad case.
std::vector<Case> parse_cases(std::string_view text, const std::string& folder);

// One line of kCasesFile. The case's paths are inside `folder`.
std::string format_case(const Case& recorded, const std::string& folder);

}  // namespace warpsmith::launch
