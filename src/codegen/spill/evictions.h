// Chooses what leaves the registers, and where. Private to this folder.
#pragma once

#include "codegen/budgets.h"
#include "codegen/spill/rematerialise.h"

namespace warpsmith::codegen {

// Positions count the head of each block, its instructions, and its end, where the next block's phis read.
struct Evictions {
  std::vector<uint32_t> block_starts;             // and the end of the last
  std::vector<std::pair<Reg, uint32_t>> evicted;  // sorted: it is gone once that position has read its sources
  float cost = 0;                                 // in instructions, weighted by how often they run
  bool enough = true;
};

// With `only_rematerialise` it stores nothing, and gives up at the first point where that is not enough. Without,
// it evicts all that it can at such a point, and goes on.
Evictions choose_evictions(const Function& m, const Liveness& live, const Rematerialiser& rematerialiser, Room room,
                           bool only_rematerialise);

}  // namespace warpsmith::codegen
