// Chooses what leaves the registers, and where. Private to this folder.
#pragma once

#include "codegen/spill/rematerialise.h"
#include "codegen/spill/spill.h"

namespace warpsmith::codegen {

// Positions count the head of each block, its instructions, and its end, where the next block's phis read.
struct Evictions {
  std::vector<uint32_t> block_starts;             // and the end of the last
  std::vector<std::pair<Reg, uint32_t>> evicted;  // sorted: it is gone once that position has read its sources
  float cost = 0;                                 // in instructions, weighted by how often they run
  bool enough = true;
};

struct Demand {
  Room room;
  // It then stores nothing, and gives up at the first point where that is not enough. Otherwise it evicts all that it
  // can at such a point, and goes on.
  bool only_rematerialise = false;
  std::span<const Wish> wishes;  // by block, if there are any
};

Evictions choose_evictions(const Function& m, const Liveness& live, const Rematerialiser& rematerialiser,
                           const Demand& demand);

}  // namespace warpsmith::codegen
