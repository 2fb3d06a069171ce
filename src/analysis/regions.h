// Parts of the control-flow graph that can be reasoned about as a whole. Blocks must be in order.
#pragma once

#include "ir/ir.h"

namespace warpsmith::analysis {

// Whether the blocks from `start` to `join` are entered only through `start` and left only through `join`, and neither
// end is reached again from inside or, for `join`, from beyond. The blocks inside are then just
// those that are numbered between the two. Takes time in proportion to the region.
bool is_single_entry_single_exit(const ir::Function& f, ir::BlockId start, ir::BlockId join);

// A branch whose two ways meet again after at most one block each: an if-then or an if-then-else.
struct Diamond {
  ir::BlockId join = ir::kNoBlock;     // kNoBlock if the branch is no such thing
  InplaceVector<ir::BlockId, 2> arms;  // each is warm, has no phi, and is entered only from the branch
};
Diamond diamond_at(const ir::Function& f, ir::BlockId branch);

// For each block, whether a path with no retreating edge leads to it from `start`.
std::vector<bool> reached_forward(const ir::Function& f, ir::BlockId start);

}  // namespace warpsmith::analysis
