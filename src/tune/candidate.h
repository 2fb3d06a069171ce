// One version of the kernel that is being tuned, and all that can be known of it without a GPU.
#pragma once

#include <string>
#include <vector>

#include "compiler/compiler.h"
#include "launch/recording.h"

namespace warpsmith::tune {

struct Subject {
  std::string ptx;
  compiler::Options options;
  std::vector<const launch::Case*> launches;  // of the same kernel; what counts is the sum of their times

  const launch::Launch& launch() const { return launches[0]->launch; }
};

struct Candidate {
  codegen::Tuning tuning;
  Bytes cubin;
  std::string code;  // its digest
  uint32_t registers = 0;
  bool has_hazards = false;
  // The cycle model's cost of a warp's work, with a guess at each loop's iterations. It compares only versions that
  // have the same loops.
  double cycles = 0;
};

// Throws an Error if these choices do not compile.
Candidate make_candidate(const Subject& subject, const codegen::Tuning& tuning);

}  // namespace warpsmith::tune
