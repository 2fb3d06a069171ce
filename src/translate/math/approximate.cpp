// The approximate instructions. Each gives ptxas's bits, and exposes the multiply that ptxas may fuse into an add.
#include <algorithm>
#include <cmath>

#include "translate/math/math.h"

namespace warpsmith::translate {

using namespace ir::relation;

namespace {

float float_of(const ir::Inst& constant) { return std::bit_cast<float>(constant.attribute); }

// A sum with such a term is zero or normal, even if the other term is an unrounded product.
bool swamps_subnormals(const ir::Function& f, Value term) {
  return f.is_constant(term) && std::fabs(float_of(f[term])) >= 0x1p-70F;
}

Magnitudes of_intrinsic(const ptx::Spelling& spelling) {
  constexpr Magnitudes kModerate{.subnormal = false, .huge = false};
  if (spelling.type() != ptx::Type::F32) return {};
  switch (spelling.opcode) {
    case Opcode::Cvt:
      return ptx::is_integer(spelling.types[1]) || spelling.types[1] == ptx::Type::F16 ? kModerate : Magnitudes{};
    case Opcode::Sqrt:
    case Opcode::Rsqrt:
    case Opcode::Lg2: return kModerate;
    case Opcode::Ex2:
    case Opcode::Rcp: return {.subnormal = !spelling.has(Modifier::Ftz)};
    default: return {};
  }
}

const ptx::Spelling& flushing(Opcode opcode) {
  constexpr auto make = [](std::string_view text, Opcode of) {
    return spell(text, of, {ptx::Type::F32}, {Modifier::Approx, Modifier::Ftz});
  };
  static const ptx::Spelling kSpellings[] = {
      make("rcp.approx.ftz.f32", Opcode::Rcp), make("sqrt.approx.ftz.f32", Opcode::Sqrt),
      make("rsqrt.approx.ftz.f32", Opcode::Rsqrt), make("lg2.approx.ftz.f32", Opcode::Lg2),
      make("ex2.approx.ftz.f32", Opcode::Ex2)};
  return *std::find_if(std::begin(kSpellings), std::end(kSpellings),
                       [=](const auto& each) { return each.opcode == opcode; });
}

// The power of two that brings a divisor into the hardware reciprocal's range, or None if it is there already.
Value scale_for(Translator& t, Value divisor, Magnitudes possible) {
  if (!possible.subnormal && !possible.huge) return Value::None;
  if (t.f.is_constant(divisor)) return f32(t, possible.huge ? 0.25F : 0x1p24F);
  const Value size = t.floating(Op::FAbs, {}, divisor);
  Value scale = f32(t, 1);
  const auto choose = [&](uint8_t relation, float bound, float factor) {
    scale = t.select(t.floating(Op::FCompare, {.relation = relation}, size, f32(t, bound)), f32(t, factor), scale);
  };
  if (possible.subnormal) choose(kLess, 0x1p-126F, 0x1p24F);
  if (possible.huge) choose(kGreater, 0x1p126F, 0.25F);
  return scale;
}

// a * (1 / b), with both scaled alike. Unlike ptxas's guarded multiplies, a scale is shared by all that b divides.
Value quotient(Translator& t, Value a, Value b, bool ftz, bool full_range) {
  const Magnitudes of_b = magnitudes_of(t.f, b);
  const ir::FloatMode mode{.ftz = ftz};
  if (const Value scale = scale_for(t, b, {of_b.subnormal && !ftz, of_b.huge && full_range}); scale != Value::None) {
    b = t.f.is_constant(b) ? f32(t, float_of(t.f[b]) * float_of(t.f[scale])) : t.floating(Op::FMul, mode, b, scale);
    a = is_constant(t, a, std::bit_cast<uint32_t>(1.0F)) ? scale : t.floating(Op::FMul, mode, a, scale);
  }
  // ptxas never cancels the reciprocal of a division that keeps subnormals: see opt/reciprocals.cpp.
  static const ptx::Spelling kInRange =
      spell("rcp.full.ftz.f32", Opcode::Rcp, {ptx::Type::F32}, {Modifier::Approx, Modifier::Full, Modifier::Ftz});
  return t.floating(Op::FMul, {.ftz = ftz, .may_fuse = true}, a, apply(t, ftz ? flushing(Opcode::Rcp) : kInRange, {b}));
}

}  // namespace

Magnitudes magnitudes_of(const ir::Function& f, Value value) {
  const ir::Inst& inst = f[value];
  if (inst.op == Op::Const) {
    const float size = std::fabs(float_of(inst));
    return {.subnormal = size<0x1p-126F, .huge = size> 0x1p126F};
  }
  if (inst.op == Op::Intrinsic) return of_intrinsic(*f.operation(inst).spelling);
  if (inst.op != Op::FAdd && inst.op != Op::FMul && inst.op != Op::FFma) return {};
  const auto mode = inst.as<ir::FloatMode>();
  if (mode.format != ir::Format::F32) return {};
  const bool swamped = inst.op == Op::FAdd ? swamps_subnormals(f, inst.args[0]) || swamps_subnormals(f, inst.args[1])
                                           : inst.op == Op::FFma && swamps_subnormals(f, inst.args[2]);
  return {.subnormal = !mode.ftz && !swamped, .huge = !mode.saturate};
}

Value add_to_power(Translator& t, const Statement& s) {
  if (s.type() != ptx::Type::F32 || s[2].kind != ptx::OperandKind::Immediate) return Value::None;
  const ir::Inst power = t.f[t.read(s[1])];
  if (power.op != Op::Intrinsic || s.spelling.rounding > ptx::Rounding::Rn) return Value::None;
  const ptx::Spelling& spelling = *t.f.operation(power).spelling;
  if (spelling.opcode != Opcode::Ex2 || spelling.type() != ptx::Type::F32 || spelling.has(Modifier::Ftz))
    return Value::None;
  const Value term = t.read(s[2]);
  if (!swamps_subnormals(t.f, term)) return Value::None;
  return t.floating(Op::FAdd, float_mode(s.spelling, s.type()), apply(t, flushing(Opcode::Ex2), {power.args[0]}), term);
}

Value approximate(Translator& t, const Statement& s) {
  const bool ftz = s.has(Modifier::Ftz);
  const Value a = t.read(s[1]);
  switch (s.opcode()) {
    case Opcode::Div: return quotient(t, a, t.read(s[2]), ftz, s.has(Modifier::Full));
    case Opcode::Rcp: return ftz ? apply(t, flushing(Opcode::Rcp), {a}) : quotient(t, f32(t, 1), a, false, true);
    case Opcode::Sqrt:
    case Opcode::Rsqrt:
    case Opcode::Lg2: return apply(t, ftz || !magnitudes_of(t.f, a).subnormal ? flushing(s.opcode()) : s.spelling, {a});
    default: return apply(t, s.spelling, {a});
  }
}

}  // namespace warpsmith::translate
