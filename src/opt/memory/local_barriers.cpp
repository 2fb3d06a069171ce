// A block's barrier shows each thread what the others have written, or have learnt from elsewhere. Most barriers follow
// only work on shared memory, so they show nothing new in global memory, and later loads from it need not wait.
//
// Precondition: no thread can write global memory, fence or poll and then help to complete a barrier. Barriers in
// callees count, since they pair with the kernel's own, and so does an exit, which releases the threads that wait.
// Only a kernel can know all this, so a subroutine's barriers are never marked.
#include <algorithm>

#include "analysis/cycles.h"
#include "analysis/regions.h"
#include "opt/passes.h"

namespace warpsmith::opt {
namespace {

using ir::BlockId;
using ir::Op;

bool brings_news(const ir::Function& f, const ir::Inst& inst) {
  if (inst.op == Op::Exit || inst.op == Op::Trap) return false;
  const ir::Summary does = f.summary(inst);
  if (inst.op != Op::Call && does.sync.has(ir::sync::kBlockBarrier)) return false;
  return does.effects.writes.has(ir::state::kGlobal) || does.effects.has(ir::Effects::kPolls) ||
         does.sync.has(ir::sync::kCoherentLoad);
}

struct Survey {
  bool news_first = false;  // some can reach a barrier, and then the rest is incomplete
  BlockId last_barrier = 0;
  std::vector<BlockId> news;  // the blocks that bring any, in order
};

Survey survey(const ir::Function& f) {
  Survey found;
  for (BlockId id = 0; id < f.blocks.size() && !found.news_first; ++id) {
    for (const ir::Value value : f.blocks[id].body) {
      if (f.effects(f[value]).pure() && f[value].op != Op::Load) continue;
      if (brings_news(f, f[value])) found.news.push_back(id);
      if (!f.summary(f[value]).sync.has(ir::sync::kBlockBarrier)) continue;
      found.last_barrier = id;
      found.news_first |= !found.news.empty();
    }
  }
  if (found.news_first || found.news.empty()) return found;
  const analysis::Cycles cycles(f);
  found.news_first = cycles.may_repeat(found.news[0]) && cycles.first_reached(found.news[0]) <= found.last_barrier;
  return found;
}

// News on a path of its own, away from the barriers, comes from threads that exit while the others wait.
bool news_follows_barriers(const ir::Function& f, const Survey& found) {
  const std::vector<bool> reached = analysis::reached_forward(f, found.last_barrier);
  return std::ranges::all_of(found.news, [&](BlockId id) { return reached[id] || f.blocks[id].doomed; });
}

}  // namespace

void mark_local_barriers(ir::Function& f) {
  const auto is_barrier = [](const ir::Operation& operation) { return operation.sync.has(ir::sync::kBlockBarrier); };
  if (!f.is_kernel || std::ranges::none_of(f.operations, is_barrier)) return;
  if (const Survey found = survey(f); found.news_first || !news_follows_barriers(f, found)) return;
  for (const ir::Block& block : f.blocks) {
    for (const ir::Value value : block.body) {
      if (!is_intrinsic(f[value].op) || !is_barrier(f.operation(f[value]))) continue;
      ir::Attributes barrier = f.operation(f[value]);
      barrier.flags |= ir::Flag::OnChip;
      f.set_attributes(f[value], barrier);
    }
  }
}

}  // namespace warpsmith::opt
