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

bool is_single_entry_single_exit(const ir::Function& f, BlockId start, BlockId join) {
  const auto may_leave = [=](BlockId from) { return start <= from && from < join; };
  const auto may_enter = [=](BlockId to) { return start < to && to <= join; };
  for (BlockId id = start; id < join; ++id) {
    const auto& successors = f.blocks[id].successors;
    if (successors.empty() || !std::ranges::all_of(successors, may_enter) ||
        !std::ranges::all_of(f.blocks[id + 1].predecessors, may_leave)) {
      return false;
    }
  }
  return true;
}

}  // namespace warpsmith::analysis
