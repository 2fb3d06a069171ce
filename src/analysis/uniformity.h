// Which values a warp's threads agree on, where they are converged, and where to reconverge them.
#pragma once

#include "ir/ir.h"

namespace warpsmith::analysis {

// Threads that leave `start` meet again at the top of `join`, or break out on an edge that cannot lead there.
struct ReconvergencePoint {
  ir::BlockId start;
  ir::BlockId join;
  uint8_t level;                    // above that of every point whose threads may still be awaited here
  std::vector<ir::BlockId> breaks;  // blocks, each with one predecessor, that begin by breaking out
};

struct BlockConvergence {
  bool converged = false;  // on entry, all of the warp's live threads are here together
  bool diverges = false;   // its branch may diverge
  bool yields = false;     // it polls in a loop that may be waiting for another thread of its warp
};

struct Uniformity {
  // For each value, the bits in which the threads that compute it together may differ.
  IdVector<ir::Value, uint32_t> varying;
  std::vector<BlockConvergence> blocks;
  std::vector<ReconvergencePoint> points;
  std::vector<ir::Value> gathers_warp;  // in program order: the instructions before which the whole warp is gathered
  uint8_t levels = 0;

  bool uniform(ir::Value value) const { return varying[value] == 0; }
};

// Needs blocks in order and no critical edge. Plans reconvergence points on at most `max_levels` levels.
Uniformity find_uniformity(const ir::Function& f, unsigned max_levels);

}  // namespace warpsmith::analysis
