// The instruction that brings a value into a register of any file.
#pragma once

#include "codegen/builder.h"

namespace warpsmith::codegen {

// `from` may be a constant, or a register of the same kind (word or predicate) in either datapath.
InstId emit_copy(Builder& b, Reg to, Reg from);

// Between a vector register and a spill slot. The slot's offset in the frame may be filled in later.
InstId emit_spill(Builder& b, Reg slot, Reg from, uint32_t offset = 0);
InstId emit_reload(Builder& b, Reg to, Reg slot, uint32_t offset = 0);

// Whether it turns a predicate into 0 or 1.
bool makes_flag(const Function& m, const Inst& inst);

}  // namespace warpsmith::codegen
