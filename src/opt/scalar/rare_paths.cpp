// Marks the blocks that only unusual numbers reach as cold, with all that they dominate.
//
// Precondition: none. A cold block is only laid out and optimised as if it were rare.

#include "analysis/frequency.h"
#include "opt/passes.h"

namespace warpsmith::opt {

void mark_rare_paths(ir::Function& f) {
  for (ir::BlockId id = 0; id < f.blocks.size(); ++id) {
    ir::Block& block = f.blocks[id];
    block.cold |= id != 0 && f.blocks[block.dominator].cold;
    const ir::BlockId rare = analysis::rare_successor(f, block);
    if (rare != ir::kNoBlock && f.blocks[rare].predecessors.size() == 1 && f.blocks[rare].loop == block.loop)
      f.blocks[rare].cold = true;
  }
}

}  // namespace warpsmith::opt
