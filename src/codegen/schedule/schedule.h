// Scheduling within blocks, in two steps with spilling between them.
#pragma once

#include "codegen/allocation.h"

namespace warpsmith::codegen {

// Orders each block to need few registers, with no thought for latency. Gives the least limits under which every
// point then fits, calls included.
Pressure order_for_pressure(Function& m, const Liveness& live, const Budgets& budgets, bool reorder);

// The vector registers that the present order would need if calls left them all alone.
int need_between_calls(Allocation& a);

struct Estimate {
  double cycles = 0;  // for a warp alone, with loops weighted by their depth
  double issue = 0;   // that it keeps its scheduler or its busiest pipe occupied
  double lost = 0;    // of those cycles, the most that more registers could save
};

// How one block has fared.
struct BlockEstimate {
  double cycles = 0;
  Pressure excess{};  // the most registers of each file that it takes beyond the limit
};

// Moves instructions earlier to hide latency, but takes no point past the limits for `declared` registers that is not
// past them already. Where budgets vary, the limit on vector registers moves with them.
// It may pretend that there are `extra` more in each file, and describe each block in `blocks`.
Estimate order_for_latency(Allocation& a, uint32_t declared, const Pressure& extra = {},
                           std::span<BlockEstimate> blocks = {});

}  // namespace warpsmith::codegen
