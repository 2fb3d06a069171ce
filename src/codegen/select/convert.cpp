// Conversions. Translation has already saturated floats, and flushed them where a 64-bit format is involved.
#include "codegen/select/math.h"

namespace warpsmith::codegen {
namespace {

using ir::Op;
using ir::Rounding;
using enum ir::Format;

Mod type_modifier(ir::Format type) {
  switch (type) {
    case U2: return Mod::U2;
    case S2: return Mod::S2;
    case U4: return Mod::U4;
    case S4: return Mod::S4;
    case U8: return Mod::U8;
    case S8: return Mod::S8;
    case U16: return Mod::U16;
    case S16: return Mod::S16;
    case U32: return Mod::U32;
    case S32: return Mod::S32;
    case U64: return Mod::U64;
    case S64: return Mod::S64;
    case F16:
    case F16x2: return Mod::F16;
    case Bf16:
    case Bf16x2: return Mod::BF16;
    case Tf32: return Mod::TF32;
    case E4m3x2: return Mod::E4M3;
    case E5m2x2: return Mod::E5M2;
    case F64: return Mod::F64;
    default: return Mod::F32;
  }
}

// F2I, I2F and FRND leave out the types that they assume.
Mod unless_assumed(ir::Format type) { return when(type != F32 && type != S32, type_modifier(type)); }

Mod whole_rounding(Rounding rounding) {
  return rounding == Rounding::Zero   ? Mod::TRUNC
         : rounding == Rounding::Down ? Mod::FLOOR
                                      : when(rounding == Rounding::Up, Mod::CEIL);
}

bool is_fp8(ir::Format type) { return type == E4m3x2 || type == E5m2x2; }

// The low bytes of an integer or a pair of fp8, read where they already lie.
Src narrow_source(Selector& s, Value value, unsigned bytes) {
  constexpr Mod kBytes[] = {Mod::None, Mod::B1, Mod::B2, Mod::B3};
  const Part part = part_of(s, value, bytes);
  if (s.f.is_constant(part.whole)) return s.word(value);
  return Src(s.word(part.whole)).with(bytes == 1 ? kBytes[part.index] : when(part.index == 1, Mod::H1));
}

// An instruction of the conversion unit: one source and one result, each of any width.
void emit_conversion(Selector& s, const Intrinsic& call, const isa::Opcode& opcode, Value input) {
  const ir::Format from = call.op == Op::FRound ? call.attributes.type : call.attributes.from;
  const unsigned bytes = ir::bits_of(from) / 8;
  Pair pair{};
  Src source;
  if (bytes == 8) {
    pair = s.pair(from == F64 ? s.strip_signs(input, ir::Format::F64, source.flags) : input);
  } else if (from == F32) {
    source = s.float_source(input, ir::Format::F32);
  } else if (ir::is_float(from)) {
    source = scalar_half_source(s, input, from);
  } else {
    source = bytes == 4 ? s.word(input) : narrow_source(s, input, bytes);
  }
  const Arg operand = bytes == 8                                    ? any(pair, source)
                      : bytes == 4 || !s.m.is_immediate(source.reg) ? any(source)
                                                                    : reg(source);
  if (ir::bits_of(call.attributes.type) == 64) {
    s.bind(call.value, s.compute_pair(opcode, {operand}));
  } else {
    s.bind(call.value, s.compute(opcode, {operand}));
  }
}

// Whether F2FP does it, which runs at the rate of ordinary arithmetic.
bool packs(const ir::Attributes& conversion) {
  const ir::Format to = conversion.type, from = conversion.from;
  if (is_fp8(to) || is_fp8(from)) return true;
  const bool flushes = to == Bf16 && conversion.has(Flag::Ftz);
  const bool rounds_simply = conversion.rounding == Rounding::Nearest || conversion.rounding == Rounding::Zero;
  return from == F32 && !is_f32_or_f64(to) && !flushes && rounds_simply;
}

isa::Opcode packing(const ir::Attributes& conversion) {
  return "F2FP"_op + when(conversion.has(Flag::Finite), Mod::SATFINITE) + when(conversion.has(Flag::Relu), Mod::RELU) +
         type_modifier(conversion.type) + type_modifier(conversion.from) + rounding_modifier(conversion.rounding);
}

void select_packing(Selector& s, const Intrinsic& call, ir::Format to, ir::Format from) {
  const isa::Opcode opcode = packing(call.attributes);
  const Arg result = def(s.result(call.value));
  if (is_fp8(from)) {
    s.emit(opcode + Mod::UNPACK_B, {result, reg(narrow_source(s, call[0], 2))});
    return;
  }
  const Arg low = any(s.word(call.operands.back()));
  const Arg high = call.given(1) ? reg(s.word(call[0])) : RZ;
  if (from == F16x2) {
    s.emit(opcode + Mod::UNPACK_B_MERGE_C, {result, reg(s.word(call[0])), RZ});
  } else if (is_fp8(to)) {
    s.emit(opcode + Mod::PACK_AB_MERGE_C, {result, high, low, RZ});
  } else if (to == Tf32) {
    s.emit(opcode + Mod::PACK_B, {result, low});
  } else {
    s.emit(opcode + Mod::PACK_AB, {result, high, low});
  }
}

void select_between_floats(Selector& s, const Intrinsic& call, ir::Format to, ir::Format from) {
  const Mod rounding = rounding_modifier(call.attributes.rounding);
  const bool ftz = call.has(Flag::Ftz) && (to == Bf16 || from == Bf16);  // ptxas ignores it with f16
  if (to == F32 && from == F16) {
    const Arg zero = literal({.flags = isa::Operand::kNegate});
    s.bind(call.value, s.compute("HADD2.F32"_op, {zero, reg(half_source(s, call[0], ir::Format::F16))}));
  } else if (packs(call.attributes)) {
    select_packing(s, call, to, from);
  } else {
    emit_conversion(s, call, "F2F"_op + when(ftz, Mod::FTZ) + type_modifier(to) + type_modifier(from) + rounding,
                    call[0]);
  }
}

// A number that was rounded to an integer just before is rounded that way here instead.
void select_to_integer(Selector& s, const Intrinsic& call, ir::Format to, ir::Format from) {
  const ir::Inst& before = s.f[call[0]];
  const bool narrow = ir::bits_of(to) < 64 && from != F64;
  const bool rounded = before.op == Op::FRound && is_f32_or_f64(from) && s.f.operation(before).type == from &&
                       (narrow || !s.f.operation(before).has(Flag::Ftz));
  const ir::Attributes& rounder = rounded ? s.f.operation(before) : call.attributes;
  emit_conversion(s, call,
                  "F2I"_op + when(narrow && rounder.has(Flag::Ftz), Mod::FTZ) + unless_assumed(to) +
                      unless_assumed(from) + whole_rounding(rounder.rounding) + when(narrow, Mod::NTZ),
                  rounded ? before.args[0] : call[0]);
}

void select_from_integer(Selector& s, const Intrinsic& call, ir::Format to, ir::Format from) {
  const Mod rounding = rounding_modifier(call.attributes.rounding);
  const bool fast = s.m.target.features.fast_int_to_float && to == F32 && ir::bits_of(from) == 32 &&
                    (rounding == Mod::None || rounding == Mod::RZ);
  const isa::Opcode opcode =
      fast ? "I2FP.F32"_op + type_modifier(from) : "I2F"_op + unless_assumed(to) + unless_assumed(from);
  emit_conversion(s, call, opcode + rounding, call[0]);
}

}  // namespace

void select_saturated_pack(Selector& s, const Intrinsic& call) {
  const ir::Format to = call.attributes.type;
  const unsigned bits = ir::bits_of(to);
  const Mod kept = bits == 4 ? Mod::N24 : when(bits == 2, Mod::N28);
  const Arg rest = call.given(2) ? reg(in_register(s, s.word(call[2])).with(kept)) : RZ;
  s.bind(call.value, s.compute("I2IP"_op + type_modifier(to) + Mod::S32 + Mod::SAT,
                               {reg(s.word(call[0])), any(s.word(call[1])), rest}));
}

Reg convert_together(Selector& s, Value low, Value high) {
  const ir::Attributes& conversion = s.f.operation(s.f[low]);
  if (conversion.from != F32 || ir::bits_of(conversion.type) != 16 || !packs(conversion)) return Reg::None;
  const auto in = [&s](Value of, size_t i) { return s.word(s.f[of].args[i]); };
  if (!is_fp8(conversion.type))
    return s.compute(packing(conversion) + Mod::PACK_AB, {reg(in(high, 0)), any(in(low, 0))});
  return s.compute(packing(conversion) + Mod::PACK_AB_MERGE_C, {reg(in(low, 0)), any(in(low, 1)), reg(s.word(high))});
}

void select_conversion(Selector& s, const Intrinsic& call) {
  const ir::Format to = call.attributes.type, from = call.attributes.from;
  switch (call.op) {
    case Op::FConvert: return select_between_floats(s, call, to, from);
    case Op::FToInt: return select_to_integer(s, call, to, from);
    case Op::IntToF: return select_from_integer(s, call, to, from);
    default:
      return emit_conversion(s, call,
                             "FRND"_op + when(call.has(Flag::Ftz), Mod::FTZ) + unless_assumed(to) +
                                 whole_rounding(call.attributes.rounding),
                             call[0]);
  }
}

}  // namespace warpsmith::codegen
