// The instruction that brings a value into a register of any file.
#pragma once

#include "codegen/builder.h"

namespace warpsmith::codegen {

// `from` may be a constant, or a register of the same kind (word or predicate) in either datapath.
InstId emit_copy(Builder& b, Reg to, Reg from);

// Copies each word of a result that has a few to a register of its own, so that none outlives the others in its run.
void copy_out_of_runs(Function& m);

}  // namespace warpsmith::codegen
