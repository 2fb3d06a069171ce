// What the selection of halves, conversions and the other computing intrinsics shares.
#pragma once

#include "codegen/select/selector.h"

namespace warpsmith::codegen {

// Where the low `bytes` bytes of a value also lie: element `index` of `whole`.
struct Part {
  Value whole;
  unsigned index = 0;
};
Part part_of(const Selector& s, Value value, unsigned bytes);

// A source of the packed-half instructions, with its signs and its swizzle folded in.
Src half_source(Selector& s, Value value, ir::Format format);
// A 16-bit float as the scalar units read it: R or R.H1.
Src scalar_half_source(Selector& s, Value value, ir::Format format);

inline Mod when(bool condition, Mod mod) { return condition ? mod : Mod::None; }
// A source that can take modifiers, as a constant cannot.
inline Src in_register(Selector& s, Reg word) {
  return s.m.is_immediate(word) ? s.compute("MOV"_op, {any(word)}) : word;
}

// Two 16-bit results of one intrinsic as the halves of a word, or None if that is no conversion that packs.
Reg convert_together(Selector& s, Value low, Value high);
// Takes a Permute that joins the results of two like scalar operations.
bool select_half_pair(Selector& s, Value value);

Reg select_extreme(Selector& s, const ir::Inst& inst);       // a minimum or maximum of words
void select_conversion(Selector& s, const Intrinsic& call);  // FConvert, FRound, FToInt and IntToF
void select_half_intrinsic(Selector& s, const Intrinsic& call);
void select_saturated_pack(Selector& s, const Intrinsic& call);
void select_carry(Selector& s, const Intrinsic& call);

}  // namespace warpsmith::codegen
