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

// An integer that a conversion reads, where it is a byte that has been extended.
struct Byte {
  Part part;
  bool is_signed;
};

// Whether the low `bits` of a word are its low byte, with that byte's sign above it.
bool extends_sign_of_byte(const Selector& s, const ir::Inst& inst, unsigned bits) {
  if (inst.op == Op::SignExtend) return inst.attribute <= 8;
  if (inst.op == Op::ShrS) return s.constant_of(inst.args[1]) == 24;
  if (inst.op == Op::Load)
    return inst.guard == Value::None && s.f.operation(inst).bytes == 1 && s.f.operation(inst).has(Flag::SignExtend);
  const auto selector = inst.op == Op::Permute ? s.constant_of(inst.args[2]) : std::nullopt;
  return selector && ((*selector ^ ((*selector & 7) * 0x1111 | 0x8880)) & ((1U << bits / 2) - 1)) == 0;
}

std::optional<Byte> match_byte(const Selector& s, Value value, ir::Format type) {
  const unsigned bits = ir::bits_of(type);
  if (bits == 64) return std::nullopt;
  const bool is_signed = ir::is_signed(type);
  if (bits == 8 || (is_signed && extends_sign_of_byte(s, s.f[value], bits)))
    return Byte{part_of(s, value, 1), is_signed};
  const uint64_t above = s.known(value).highest(ir::Type::B32) & ((uint64_t{1} << bits) - 0x100);
  return above == 0 ? std::optional(Byte{part_of(s, value, 1), false}) : std::nullopt;
}

// The f16 with bits 0x6400 + n is 1024 + n, so a byte is converted by putting it there and taking 1024 away. A signed
// one is first raised by 128, which flips its top bit. That is exact, and far faster than two conversions.
// Precondition: both integers are bytes, so that no rounding mode matters.
Reg bytes_to_halves(Selector& s, Value low, Value high) {
  const ir::Attributes& conversion = s.f.operation(s.f[low]);
  if (conversion.type != F16) return Reg::None;
  const auto a = match_byte(s, s.f[low].args[0], conversion.from),
             b = match_byte(s, s.f[high].args[0], conversion.from);
  if (!a || !b) return Reg::None;
  const uint32_t bias = 0x64006400 | (a->is_signed ? 0x80 : 0) | (b->is_signed ? 0x800000 : 0);
  const Reg first = s.word(a->part.whole);
  const Reg bytes = s.permute(first, s.word(b->part.whole), 0x4400 + 0x11 * a->part.index + 0x1100 * b->part.index);
  const Reg biased = s.logic((0xf0 & 0xcc) ^ 0xaa, bytes, s.constant(0x00ff00ff), s.constant(bias));
  return s.compute("HADD2"_op, {reg(biased), any(s.constant(bias ^ 0x80008000))});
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
  if (s.f[low].op == Op::IntToF) return bytes_to_halves(s, low, high);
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
