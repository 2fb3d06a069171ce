// An opcode with its modifiers, such as "ld.global.nc.v4.f32". A module holds each distinct one once.
#pragma once

#include <bitset>
#include <string_view>

#include "ptx/keywords.h"
#include "support/inplace_vector.h"

namespace warpsmith::ptx {

struct Shape {
  uint16_t m = 0, n = 0, k = 0;  // k is 0 in .m8n8
};

// The small enums say what was written: None stands for an instruction's default. For Opcode::Sass, only `opcode`
// and `text` are set.
struct Spelling {
  std::string_view text;
  Opcode opcode{};
  InplaceVector<Type, 4> types;           // in written order: cvt.f32.s32 has {F32, S32}
  InplaceVector<Space, 2> spaces;         // in written order: a copy has {destination, source}
  InplaceVector<Modifier, 16> modifiers;  // all of them, in written order
  uint8_t vector = 1;                     // N of .vN or .xN
  uint8_t dimensions = 0;                 // N of .Nd, .aNd or .Ndms; 3 for cubes
  Shape shape;
  Rounding rounding = Rounding::None;
  Comparison comparison = Comparison::None;  // set, setp and vset only
  BooleanOp boolean = BooleanOp::None;
  Scope scope = Scope::None;
  Semantics semantics = Semantics::None;
  std::bitset<kModifierCount> present;

  bool has(Modifier modifier) const { return present[static_cast<size_t>(modifier)]; }
  Type type() const { return types[0]; }     // None if there is none
  Space space() const { return spaces[0]; }  // Generic if there is none
};

}  // namespace warpsmith::ptx
