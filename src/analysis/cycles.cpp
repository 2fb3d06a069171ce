#include "analysis/cycles.h"

#include <algorithm>

namespace warpsmith::analysis {

using ir::BlockId;

Cycles::Cycles(const ir::Function& f) : blocks_(f.blocks.size()) {
  struct Edge {
    BlockId from, to;
  };
  std::vector<Edge> open;  // retreating edges by ascending target; those that end too soon are dropped from the top
  BlockId run_start = 0, run_end = 0;  // of overlapping retreating edges
  for (BlockId id = 1; id < f.blocks.size(); ++id) {
    while (!open.empty() && open.back().from < id) open.pop_back();
    blocks_[id].last_reentry = open.empty() ? 0 : open.back().to;
    if (id >= run_end) run_start = id;
    if (const BlockId from = std::ranges::max(f.blocks[id].predecessors); from >= id) {
      open.push_back({from, id});
      run_end = std::max(run_end, from + 1);
    }
    blocks_[id].may_repeat = id < run_end;
    blocks_[id].first_reached = run_start;
  }
}

bool heads_cycle(const ir::Function& f, BlockId block) {
  return std::ranges::any_of(f.blocks[block].predecessors, [=](BlockId from) { return is_retreating(from, block); });
}

}  // namespace warpsmith::analysis
