// Arithmetic on f16 and bf16. The machine has only packed instructions, so a scalar is read through a swizzle.
#include "codegen/select/math.h"

namespace warpsmith::codegen {
namespace {

using ir::Format;
using ir::Op;

bool is_scalar(Format format) { return format == Format::F16 || format == Format::Bf16; }
Mod format_modifier(Format format) { return when(format == Format::Bf16 || format == Format::Bf16x2, Mod::BF16_V2); }

// One step of part_of(). It gives the same part back if it can look no further.
Part look_through(const Selector& s, Part part, unsigned bytes) {
  const ir::Inst& inst = s.f[part.whole];
  const unsigned bits = 8 * bytes, first = bits * part.index;
  const uint32_t mask = (1U << bits) - 1;
  if (inst.op == Op::SignExtend) return first + bits <= inst.attribute ? Part{inst.args[0], part.index} : part;
  if (inst.op != Op::And && inst.op != Op::ShrU && inst.op != Op::ShrS && inst.op != Op::Permute) return part;
  const auto constant = s.constant_of(inst.args[inst.op == Op::Permute ? 2 : 1]);
  if (!constant) return part;
  if (inst.op == Op::And) return (*constant >> first & mask) == mask ? Part{inst.args[0], part.index} : part;
  if (inst.op != Op::Permute) {
    const bool aligned = *constant % bits == 0 && *constant + first + bits <= 32;
    return aligned ? Part{inst.args[0], part.index + static_cast<unsigned>(*constant / bits)} : part;
  }
  const unsigned byte = *constant >> (first / 2) & 15, next = *constant >> (first / 2 + 4) & 15;
  if (byte > 7 || (bytes == 2 && (byte % 2 != 0 || next != byte + 1))) return part;
  return {inst.args[byte / 4], byte % 4 / bytes};
}

Part trace(const Selector& s, Part part, unsigned bytes) {
  constexpr int kDepth = 3;
  for (int i = 0; i < kDepth; ++i) part = look_through(s, part, bytes);
  return part;
}

// A constant has no modifiers, so they go into its bits.
Src with_signs(Selector& s, Src source, uint8_t flags) {
  const bool absolute = (flags & isa::Operand::kAbsolute) != 0, negated = (flags & isa::Operand::kNegate) != 0;
  if (s.m.is_immediate(source.reg)) {
    return s.constant((s.m[source.reg].value & (absolute ? 0x7fff7fff : ~0U)) ^ (negated ? 0x80008000 : 0));
  }
  if (absolute) source = source.abs();
  return negated ? -source : source;
}

// Whether one source can have these as its halves, with no permutation.
bool lie_together(const Selector& s, Part low, Part high) {
  return (s.f.is_constant(low.whole) && s.f.is_constant(high.whole)) ||
         (low.whole == high.whole && low.index <= high.index);
}

// The source whose halves are these two, or none if they lie in different words or crosswise.
Src swizzled(Selector& s, Part low, Part high) {
  if (!lie_together(s, low, high)) return {};
  if (s.f.is_constant(low.whole)) {
    const auto bits = [&s](Part part) { return s.f[part.whole].attribute >> (16 * part.index) & 0xffff; };
    return s.constant(bits(low) | bits(high) << 16);
  }
  const Src word = s.word(low.whole);
  if (low.index != high.index) return word;
  return in_register(s, word.reg).with(low.index == 0 ? Mod::H0_H0 : Mod::H1_H1);
}

Arg minus_zero() { return literal({.flags = isa::Operand::kNegate, .suffix = Mod::H0_H0}); }

isa::Opcode modified(const isa::Opcode& opcode, ir::FloatMode mode) {
  return opcode + format_modifier(mode.format) + when(mode.ftz, Mod::FTZ) + when(mode.saturate, Mod::SAT);
}

// FAdd, FMul, FFma, FMin or FMax.
Reg arithmetic(Selector& s, const ir::Inst& inst, Src a, Src b, Src c) {
  const auto mode = inst.as<ir::FloatMode>();
  if (s.belongs_second(a.reg, b.reg)) std::swap(a, b);
  if (inst.op == Op::FFma) return s.compute(modified("HFMA2"_op, mode), {reg(a), any(b), any(c)});
  if (inst.op == Op::FAdd) return s.compute(modified("HADD2"_op, mode), {reg(a), any(b)});
  if (inst.op == Op::FMul) return s.compute(modified("HMUL2"_op, mode), {reg(a), any(b)});
  return s.compute(modified("HMNMX2"_op, mode) + when(mode.keeps_nan, Mod::NaN),
                   {reg(a), any(b), inst.op == Op::FMin ? PT : NotPT});
}

Reg compute_together(Selector& s, Part low, Part high, unsigned depth);

// Two scalar operands as the halves of one source.
Src side_by_side(Selector& s, Value low_value, Value high_value, Format format, unsigned depth) {
  uint8_t flags = 0, high_flags = 0;
  const Value bare_low = s.strip_signs(low_value, format, flags),
              bare_high = s.strip_signs(high_value, format, high_flags);
  const bool alike = flags == high_flags;
  const Part low = part_of(s, alike ? bare_low : low_value, 2), high = part_of(s, alike ? bare_high : high_value, 2);
  Src source = swizzled(s, low, high);
  if (source.reg == Reg::None) source = compute_together(s, low, high, depth);
  if (source.reg == Reg::None) {
    const Reg low_word = s.word(low.whole);
    source = s.permute(low_word, s.word(high.whole), 0x5410 + 0x22 * low.index + 0x2200 * high.index);
  }
  return with_signs(s, source, alike ? flags : 0);
}

// Two like scalar operations as one packed instruction, or None. Gathering the operands takes at most two
// permutations, which is what the second operation and the gathering of the results would have cost.
Reg compute_together(Selector& s, Part low, Part high, unsigned depth) {
  constexpr unsigned kMaxDepth = 6;
  const ir::Inst &x = s.f[low.whole], &y = s.f[high.whole];
  if (low.index != 0 || high.index != 0 || x.op != y.op || x.attribute != y.attribute || x.block != s.block ||
      y.block != s.block || !s.used_once(low.whole) || !s.used_once(high.whole) || depth == kMaxDepth) {
    return Reg::None;
  }
  if (x.op == Op::FConvert || x.op == Op::IntToF) return convert_together(s, low.whole, high.whole);
  const bool binary = x.op == Op::FAdd || x.op == Op::FMul || x.op == Op::FMin || x.op == Op::FMax;
  const Format format = x.as<ir::FloatMode>().format;
  const auto is_gathered = [&](Value a, Value b) { return lie_together(s, part_of(s, a, 2), part_of(s, b, 2)); };
  const bool ternary = x.op == Op::FFma && (is_gathered(x.args[0], y.args[0]) || is_gathered(x.args[1], y.args[1]) ||
                                            is_gathered(x.args[2], y.args[2]));
  if (!(binary || ternary) || !is_scalar(format)) return Reg::None;
  const auto source = [&](size_t i) { return side_by_side(s, x.args[i], y.args[i], format, depth + 1); };
  const Src a = source(0), b = source(1);
  return arithmetic(s, x, a, b, ternary ? source(2) : Src());
}

void compare(Selector& s, const Intrinsic& call, Format format) {
  const bool sets_predicates = call.op == Op::PackedCompare;
  const ir::Reduction with = call.attributes.reduction;
  const Mod combine = with == ir::Reduction::Or ? Mod::OR : with == ir::Reduction::Xor ? Mod::XOR : Mod::AND;
  const isa::Opcode opcode = (sets_predicates ? "HSETP2"_op : "HSET2"_op) + format_modifier(format) +
                             when(is_float(call.attributes.type), Mod::BF) +
                             relation_modifier(call.attributes.relation, true) + when(call.has(Flag::Ftz), Mod::FTZ) +
                             combine;
  const Arg a = reg(half_source(s, call[0], format)), b = any(half_source(s, call[1], format));
  const Arg c = call.given(2) ? pred(s.predicate(call[2])) : PT;
  if (sets_predicates) {
    const Arg second = call.results == 2 ? def(s.result(call.result(1))) : PT;
    s.emit(opcode, {def(s.result(call.value)), second, a, b, c});
  } else {
    s.emit(opcode, {def(s.result(call.value)), a, b, c});
  }
}

}  // namespace

Part part_of(const Selector& s, Value value, unsigned bytes) { return trace(s, {value}, bytes); }

Src half_source(Selector& s, Value value, Format format) {
  uint8_t flags = 0;
  value = s.strip_signs(value, format, flags);
  const Part low = trace(s, {value, 0}, 2), high = is_scalar(format) ? low : trace(s, {value, 1}, 2);
  const Src source = swizzled(s, low, high);
  return with_signs(s, source.reg != Reg::None ? source : s.word(value), flags);
}

Src scalar_half_source(Selector& s, Value value, Format format) {
  const Src source = half_source(s, value, format);
  return source.with(when(source.suffix == Mod::H1_H1, Mod::H1));
}

void select_half(Selector& s, Value value) {
  const ir::Inst& inst = s.f[value];
  const auto mode = inst.as<ir::FloatMode>();
  const auto source = [&](size_t i) { return half_source(s, inst.args[i], mode.format); };
  const Src a = source(0);
  if (inst.op == Op::FNeg || inst.op == Op::FAbs) {
    const Src signed_a = with_signs(s, a, inst.op == Op::FAbs ? isa::Operand::kAbsolute : isa::Operand::kNegate);
    const Arg zero = literal({.suffix = Mod::H0_H0});
    s.bind(value, format_modifier(mode.format) == Mod::None || s.m.target.features.bfloat_arithmetic
                      ? s.compute(modified("HADD2"_op, mode), {reg(signed_a), minus_zero()})
                      : s.compute(modified("HFMA2"_op, mode), {minus_zero(), zero, reg(signed_a)}));
  } else if (inst.op == Op::FCompare) {
    const Src b = source(1);
    const bool swap = s.belongs_second(a.reg, b.reg);
    const Mod relation = relation_modifier(swap ? ir::relation::swapped(mode.relation) : mode.relation, true);
    s.emit(modified("HSETP2.AND"_op, mode) + relation,
           {def(s.result(value)), PT, reg(swap ? b : a), any(swap ? a : b), PT});
  } else {
    const Src b = source(1);
    s.bind(value, arithmetic(s, inst, a, b, inst.op == Op::FFma ? source(2) : Src()));
  }
}

bool select_half_pair(Selector& s, Value value) {
  const Reg both = compute_together(s, trace(s, {value, 0}, 2), trace(s, {value, 1}, 2), 0);
  if (both != Reg::None) s.bind(value, both);
  return both != Reg::None;
}

void select_half_intrinsic(Selector& s, const Intrinsic& call) {
  if (call.op == Op::PackedSet || call.op == Op::PackedCompare) return compare(s, call, call.attributes.from);

  const Format format = call.attributes.type;
  const Arg result = def(s.result(call.value));
  const Mod ftz = when(call.has(Flag::Ftz), Mod::FTZ);
  if (call.op == Op::HalfFma) {
    s.emit("HFMA2"_op + format_modifier(format) + ftz + when(call.has(Flag::Oob), Mod::OOB) +
               when(call.has(Flag::Saturate), Mod::SAT) + when(call.has(Flag::Relu), Mod::RELU),
           {result, reg(half_source(s, call[0], format)), any(half_source(s, call[1], format)),
            any(half_source(s, call[2], format))});
  } else {
    // .XORSIGN takes the signs from before the operands' modifiers, so nothing can be folded into them.
    const Src x = s.word(call[0]), y = s.word(call[1]);
    s.emit("HMNMX2.XORSIGN"_op + format_modifier(format) + ftz + when(call.has(Flag::KeepsNan), Mod::NaN),
           {result, reg(in_register(s, x.reg).abs()), reg(in_register(s, y.reg).abs()),
            call.op == Op::FMinXorSign ? PT : NotPT});
  }
}

}  // namespace warpsmith::codegen
