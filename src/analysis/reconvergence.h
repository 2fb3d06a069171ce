// Chooses the joins at which diverged threads wait for each other. Private to this folder.
#pragma once

#include "analysis/uniformity.h"

namespace warpsmith::analysis {

// A block that threads may reach at different times.
struct Join {
  ir::BlockId start;
  ir::BlockId block;
  bool closed;     // every thread that leaves `start` gets here, or ends
  bool relied_on;  // the analysis takes its threads to be converged
};

// The last block that all paths to `join` share, outside any loop that `join` is not in.
ir::BlockId region_start(const ir::Function& f, ir::BlockId join);

// Takes joins in ascending order. Gives false if one that is relied on cannot be a reconvergence point.
bool plan_reconvergence(const ir::Function& f, std::span<const Join> joins, unsigned max_levels, Uniformity& into);

}  // namespace warpsmith::analysis
