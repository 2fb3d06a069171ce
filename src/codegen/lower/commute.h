#pragma once

#include "codegen/mir.h"

namespace warpsmith::codegen {

// Only the second source can be a uniform register. If another is one and the second is not, exchanges the two where
// the operation allows. `uses` stands for the instruction's own.
void commute_uniform_source(Function& m, Inst& inst, std::span<Ref> uses);

}  // namespace warpsmith::codegen
