// Places reconvergence points on the GPU's convergence barriers. Threads join a barrier at a region's start, and wait
// for each other at its join.
//
// Assumes: blocks are in order with no critical edge, and every thread at a join has come through its start. A join
// that an irreducible cycle enters from the side gets no point.
//
// The join need not be a post-dominator, as it is in Fung et al., "Dynamic Warp Formation and Scheduling for Efficient
// GPU Control Flow" (2007). Threads that can no longer reach it break out, so that a rare return does not keep the
// others apart for the rest of a loop:
//
//   b1: branch %p, b2, b4      start: the threads join barrier 0
//   b2: branch %q, b3, b9      b9 cannot lead to b4, so it begins by breaking out
//   b3: jump b4
//   b4: ...                    join: the threads that are left wait here
//
// This cannot deadlock. Threads wait only for others in earlier blocks, and a thread always waits at the highest level
// that it belongs to.
#include "analysis/reconvergence.h"

#include <algorithm>
#include <utility>

#include "ir/cfg.h"

namespace warpsmith::analysis {
namespace {

using ir::BlockId;

// Waiting is not worth it for so few instructions before the next join, unless the program counts on lockstep.
constexpr size_t kTrivialBlock = 4;

// Programs count on ptxas's reconvergence where they read the active mask, or pass data through volatile memory.
bool shows_convergence(const ir::Function& f, const ir::Inst& inst) {
  const ir::Effects effects = f.effects(inst);
  const bool is_access = kind_of(inst.op) == ir::Kind::Access;
  return effects.writes.has(ir::state::kOrder) && (is_access || effects.has(ir::Effects::kConvergent));
}

bool is_trivial(const ir::Function& f, BlockId id) {
  const ir::Block& block = f.blocks[id];
  if (f.lockstep || block.body.size() > kTrivialBlock || block.successors.size() != 1 || block.successors[0] <= id)
    return false;
  const ir::Block& next = f.blocks[block.successors[0]];
  return next.predecessors.size() > 1 && next.loop != block.successors[0] &&
         std::ranges::none_of(block.body, [&f](ir::Value value) { return shows_convergence(f, f[value]); });
}

// See isolate_calls().
bool follows_isolated_call(const ir::Function& f, BlockId id) {
  if (!f.lockstep || f.blocks[id].predecessors.size() != 1) return false;
  const ir::Block& before = f.blocks[f.blocks[id].predecessors[0]];
  const ir::Inst& first = f[before.body.empty() ? ir::Value::None : before.body[0]];
  return first.op == ir::Op::Call && !first.as<ir::Callee>().computes_only && !before.doomed;
}

// Gives false if threads could enter from the side, which only an irreducible cycle allows.
bool find_breaks(const ir::Function& f, ReconvergencePoint& point, std::vector<BlockId>& leads_to) {
  std::vector<BlockId> region{point.join};
  leads_to[point.join] = point.join;
  for (size_t i = 0; i < region.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
    if (region[i] == point.start) continue;
    for (const BlockId from : f.blocks[region[i]].predecessors) {
      if (from < point.start || from >= point.join) return false;
      if (std::exchange(leads_to[from], point.join) != point.join) region.push_back(from);
    }
  }
  for (const BlockId id : std::span(region).subspan(1)) {
    for (const BlockId next : f.blocks[id].successors) {
      if (next == point.start) return false;
      if (leads_to[next] != point.join && !ir::is_dead_end(f, next)) point.breaks.push_back(next);
    }
  }
  return true;
}

}  // namespace

BlockId region_start(const ir::Function& f, BlockId join) {
  BlockId start = f.blocks[join].dominator;
  if (follows_isolated_call(f, join)) return f.blocks[start].dominator;
  while (f.blocks[start].loop != ir::kNoBlock && !f.in_loop(join, f.blocks[start].loop)) {
    start = f.blocks[f.blocks[start].loop].dominator;
  }
  return start;
}

bool plan_reconvergence(const ir::Function& f, std::span<const Join> joins, unsigned max_levels, Uniformity& into) {
  std::vector<BlockId> leads_to(f.blocks.size(), ir::kNoBlock);
  std::vector<bool> waits_at(f.blocks.size());
  std::vector<BlockId> busy_from(max_levels, ir::kNoBlock);  // the earliest start on each level so far
  for (auto join = joins.rbegin(); join != joins.rend(); ++join) {
    if (is_trivial(f, join->block) && !join->relied_on &&
        (!join->closed || waits_at[f.blocks[join->block].successors[0]]))
      continue;
    // In a tangle of cycles, no order of blocks says which threads are ahead.
    if (!join->closed && f.irreducible) continue;
    unsigned level = max_levels;
    while (level > 0 && busy_from[level - 1] >= join->block) --level;
    ReconvergencePoint point{join->start, join->block, static_cast<uint8_t>(level)};
    if (level == max_levels || !find_breaks(f, point, leads_to)) {
      if (join->relied_on) return false;
      continue;
    }
    if (join->relied_on && !point.breaks.empty()) return false;
    busy_from[level] = join->start;
    waits_at[join->block] = true;
    into.levels = std::max<uint8_t>(into.levels, level + 1);
    into.points.push_back(std::move(point));
  }
  return true;
}

}  // namespace warpsmith::analysis
