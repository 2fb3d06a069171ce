// Ways round faults that only the hardware has shown.
#pragma once

#include "codegen/passes.h"

namespace warpsmith::codegen {

// Keeps a kernel from starting on an instruction of the whole warpgroup. The kernel's listing comes first.
void delay_warpgroup_start(std::span<Listing> listings, cubin::Function& image);

}  // namespace warpsmith::codegen
