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

// Registers that a block could put to use, if they were free.
struct Wish {
  int registers = 0;
  float worth = 0;  // of each, in instructions weighted by how often they run
};

// Leaves each block the room that it wishes for in a file, with `declared` registers, as far as values can be evicted
// for less than that is worth. Says whether it evicted any.
bool grant_wishes(Allocation& a, File file, uint32_t declared, std::span<const Wish> wishes, bool may_store);

}  // namespace warpsmith::codegen
