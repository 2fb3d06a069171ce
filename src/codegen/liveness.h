#pragma once

#include "analysis/frequency.h"
#include "codegen/convention.h"
#include "codegen/mir.h"

namespace warpsmith::codegen {

// A phi's result is not live into its block, and each of its inputs is live out of one predecessor.
struct Liveness {
  std::vector<std::vector<Reg>> in, out;
};

// Walks up from each use to its definition, so it costs as much as the sets are large.
Liveness find_liveness(const Function& m);

using analysis::frequency;

float weighted_size(const Function& m);

// Values in each file of registers. Spill slots come last, and have no limit.
using Pressure = std::array<int, kFiles + 1>;

}  // namespace warpsmith::codegen
