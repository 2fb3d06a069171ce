#include "analysis/regions.h"

#include <algorithm>

#include "analysis/cycles.h"

namespace warpsmith::analysis {

using ir::BlockId;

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

Diamond diamond_at(const ir::Function& f, BlockId branch) {
  if (f.blocks[branch].successors.size() != 2) return {};
  const auto beyond = [&f](BlockId arm) {
    const ir::Block& b = f.blocks[arm];
    return b.predecessors.size() == 1 && b.successors.size() == 1 && b.phis.empty() && !b.cold ? b.successors[0] : arm;
  };
  const BlockId yes = f.blocks[branch].successors[0], no = f.blocks[branch].successors[1];
  if (beyond(yes) != no && beyond(no) != yes && beyond(yes) != beyond(no)) return {};
  Diamond diamond{beyond(yes) == no ? no : beyond(no) == yes ? yes : beyond(yes)};
  if (is_retreating(branch, diamond.join)) return {};
  for (const BlockId arm : {no, yes}) {
    if (arm != diamond.join) diamond.arms.push_back(arm);
  }
  return diamond;
}

std::vector<bool> reached_forward(const ir::Function& f, BlockId start) {
  std::vector<bool> reached(f.blocks.size());
  reached[start] = true;
  for (BlockId id = start; id < f.blocks.size(); ++id) {
    if (!reached[id]) continue;
    for (const BlockId next : f.blocks[id].successors) reached[next] = reached[next] || !is_retreating(id, next);
  }
  return reached;
}

}  // namespace warpsmith::analysis
