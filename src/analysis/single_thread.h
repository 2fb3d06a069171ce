// Where at most one thread of a warp can be. There, an instruction that the warp issues once needs no waterfall loop.
#pragma once

#include "ir/ir.h"

namespace warpsmith::analysis {

// Whether `predicate` can equal `sense` in at most one thread of a warp.
bool picks_one_thread(const ir::Function& f, ir::Value predicate, bool sense = true);

// Whether at most one thread of a warp runs a block at a time. Blocks must be in order.
bool runs_alone(const ir::Function& f, ir::BlockId block);

}  // namespace warpsmith::analysis
