// A block's barrier shows each thread what the others have written, or have learnt from elsewhere. Most barriers follow
// only work on shared memory, so they show nothing new in global memory, and later loads from it need not wait.
#include <algorithm>

#include "opt/passes.h"
#include "ptx/spelling.h"

namespace warpsmith::opt {
namespace {

using ir::Op;

bool is_block_barrier(const ir::Operation& operation) {
  return operation.spelling != nullptr &&
         (operation.spelling->opcode == ptx::Opcode::Bar || operation.spelling->opcode == ptx::Opcode::Barrier);
}

bool is_block_barrier(const ir::Function& f, const ir::Inst& inst) {
  return inst.op == Op::Intrinsic && is_block_barrier(f.operation(inst));
}

// Old code polls with ld.cg.
bool brings_news(const ir::Function& f, const ir::Inst& inst) {
  if (inst.op == Op::Exit || inst.op == Op::Trap) return false;
  const ptx::Spelling* spelling = inst.op == Op::Load ? f.operation(inst).spelling : nullptr;
  const ir::Effects effects = f.effects(inst);
  return (effects.writes & ir::state::kGlobal) != 0 || effects.has(ir::Effects::kPolls) ||
         (spelling != nullptr && spelling->has(ptx::Modifier::Cg));
}

// Blocks are in order and loops are runs, so only the outermost loop around the news leads back from it.
bool news_reaches_a_barrier(const ir::Function& f) {
  bool news = false;
  bool barrier_in_loop = false;
  for (ir::BlockId id = 0, loop_end = 0; id < f.blocks.size(); ++id) {
    if (id >= loop_end) {
      loop_end = f.blocks[id].loop == id ? f.blocks[id].loop_end : id;
      barrier_in_loop = false;
    }
    for (const ir::Value value : f.blocks[id].body) {
      const bool barrier = is_block_barrier(f, f[value]);
      barrier_in_loop |= barrier && id < loop_end;
      news |= !barrier && brings_news(f, f[value]);
      if (news && (barrier || barrier_in_loop)) return true;
    }
  }
  return false;
}

}  // namespace

void mark_local_barriers(ir::Function& f) {
  const auto is_barrier = [](const ir::Operation& operation) { return is_block_barrier(operation); };
  if (!f.is_kernel || f.irreducible || std::ranges::none_of(f.operations, is_barrier) || news_reaches_a_barrier(f))
    return;
  for (ir::Operation& operation : f.operations) {
    if (is_barrier(operation)) operation.effects.flags |= ir::Effects::kLetsLoadsRise;
  }
}

}  // namespace warpsmith::opt
