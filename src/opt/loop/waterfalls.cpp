// Straightens the waterfall loops that only one thread of a warp runs, as under `if (elect_one_sync())`. Selection
// would never take their branches either, but as loops they give each bulk copy and `mbarrier.init` a block of its own,
// which no other work can overlap and which counts as hot.
//
// Precondition: the block runs alone, so the first round leaves nobody waiting. The pick stays, since it is what keeps
// an instruction with one thread's operands from moving to where other threads are.
#include "analysis/single_thread.h"
#include "opt/passes.h"

namespace warpsmith::opt {
namespace {

using ir::Op;

bool repeats_while_any_waits(const ir::Function& f, const ir::Block& block) {
  if (block.successors.size() != 2 || f[block.condition].op != Op::AnyActive) return false;
  const ir::Value waiting = f.group(f[block.condition], 0)[0];
  const ir::Value pick = f.producer(waiting);
  return (f[pick].op == Op::PickOne || f[pick].op == Op::PickAlike) && waiting == ir::result(pick, 1);
}

}  // namespace

bool straighten_waterfalls(ir::Function& f) {
  bool changed = false;
  for (ir::BlockId id = 0; id < f.blocks.size(); ++id) {
    if (!repeats_while_any_waits(f, f.blocks[id]) || !analysis::runs_alone(f, id)) continue;
    f.blocks[id].condition = f.constant(ir::Type::Pred, 0);
    changed = true;
  }
  return changed;
}

}  // namespace warpsmith::opt
