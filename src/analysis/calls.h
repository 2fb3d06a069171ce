// The call graph of a kernel, and the summary of each function in it.
//
// Functions are compiled callees first, and each is summarised once, when its optimisation is over. Until then it
// counts as unseen, so every function on a cycle of calls, or above one, gets the worst summary.
#pragma once

#include "ir/ir.h"

namespace warpsmith::analysis {

// The functions that the first one reaches: callees before their callers, but for cycles.
std::vector<uint32_t> bottom_up(const ir::Functions& functions);

// What a call to `f` may do, given the summaries of its own callees.
ir::Summary summarise(const ir::Function& f);

// Whether threads may go on working in `f`, on a path that never returns, after others have returned.
bool leaves_threads_behind(const ir::Function& f);

}  // namespace warpsmith::analysis
