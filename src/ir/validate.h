#pragma once

#include "ir/ir.h"
#include "support/error.h"

namespace warpsmith::ir {

// A broken invariant.
struct Invalid : Error {
  Invalid(const std::string& message, Value of, uint32_t at) : Error({}, message), value(of), origin(at) {}

  Value value;  // the instruction at fault, or None for a block's end
  uint32_t origin;
};

// Throws Invalid unless edges, phis and dominance are sound, and each instruction is as ops.def declares it.
// Blocks must be in order.
void validate(const Function& f);

}  // namespace warpsmith::ir
