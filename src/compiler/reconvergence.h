// Shares the convergence barriers among a kernel's functions, by the rules of codegen/convention.h. Private to this
// folder.
#pragma once

#include "codegen/passes.h"

namespace warpsmith::compiler {

// Plans a function's reconvergence points within the barriers that its callees have left, and notes in `footprint`
// which it takes. Its callees must have been planned, but for those on a cycle of calls.
analysis::Uniformity plan_reconvergence(ir::Function& f, const codegen::Plan& plan, codegen::Footprint& footprint);

}  // namespace warpsmith::compiler
