// What `warpsmith audit` and the library that it preloads tell each other. The options go down in the environment, and
// each process appends its entries to one file, a line each, as soon as it has them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::audit {

constexpr const char* kOptionsVariable = "WARPSMITH_AUDIT";

struct Options {
  std::string journal;    // paths
  std::string sources;    // a jit::Cache of the PTX behind the cubins that NVIDIA's compilers have made
  std::string recording;  // for the launches that differ; empty for none
  uint32_t launches = 2;
  uint32_t rounds = 5;
  double seconds = 10;    // the longest to wait for the GPU
  bool in_place = false;  // our code is not tried in a sandbox first
};

// A kernel's verdict is the last of these that any of its launches got.
enum class Verdict : uint8_t { Skipped, WroteNothing, Same, Varies, Refused, Different, Fault };

// What became of one launch.
struct Finding {
  Verdict verdict = Verdict::Skipped;
  std::string detail;
  std::array<uint32_t, 3> grid{}, block{};
  double nvidia_microseconds = 0;  // 0 if it was not timed
  double our_microseconds = 0;
  std::string unguarded;  // why our code ran in the program without a trial in the sandbox, if it did
};

struct Entry {
  std::string kernel;
  std::string module;       // a digest of its PTX and flags; empty if it has none
  uint64_t launches = 0;    // since the kernel's last entry
  double microseconds = 0;  // of one of them; 0 if none was timed
  std::vector<Finding> findings;
};

std::string encode(const Options& options);
Options decode_options(std::string_view text);

std::string encode(const Entry& entry);
// Skips damaged lines, such as the last of a process that was killed.
std::vector<Entry> decode_journal(std::string_view text);

}  // namespace warpsmith::audit
