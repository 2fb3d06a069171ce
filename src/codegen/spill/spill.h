// Taking values out of registers.
#pragma once

#include "codegen/allocation.h"

namespace warpsmith::codegen {

// Spills each file whose need is past its limit under the ceiling. Predicates and uniform values go to the next larger
// file, and vector registers to spill slots.
void spill_to_fit(Allocation& a);

// Brings the need of vector registers down to `values` by computing some again, if that suffices and adds at most this
// share to the work. Says whether it did.
bool rematerialise_to_fit(Allocation& a, int values, float share);

}  // namespace warpsmith::codegen
