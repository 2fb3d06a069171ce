// One version of the kernel that is being tuned, and all that can be known of it without a GPU.
#pragma once

#include <string>
#include <vector>

#include "compiler/compiler.h"
#include "launch/recording.h"
#include "tune/cost.h"

namespace warpsmith::tune {

struct Subject {
  std::string ptx;
  compiler::Options options;
  std::vector<const launch::Case*> launches;  // of the same kernel
  bool shrinks_grid = false;                  // merged blocks are launched in a smaller grid, as only `exec` can

  const launch::Launch& launch() const { return launches[0]->launch; }
};

struct Candidate {
  codegen::Tuning tuning;
  std::vector<std::string> expectations;
  Bytes cubin;
  std::string code;  // its digest
  uint32_t registers = 0;
  uint32_t merged = 1;  // if its launches must have a compiler::merged_grid()
  bool has_hazards = false;
  Cost cost{};
};

// Throws an Error if these choices do not compile.
Candidate make_candidate(const Subject& subject, const codegen::Tuning& tuning,
                         std::vector<std::string> expectations = {});

}  // namespace warpsmith::tune
