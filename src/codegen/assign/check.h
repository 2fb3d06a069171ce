// Checks an allocation against the code as it was before scheduling and spilling. Private to this folder.
#pragma once

#include "codegen/allocation.h"
#include "codegen/assign/assign.h"

namespace warpsmith::codegen {

// Throws a located Error if an instruction could see another value than it did in the snapshot.
void check_allocation(const Allocation& a, const Locations& locations);

}  // namespace warpsmith::codegen
