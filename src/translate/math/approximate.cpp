// The approximate instructions. Each gives ptxas's bits, and exposes the multiply that ptxas may fuse into an add.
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

Magnitudes of_intrinsic(const ir::Operation& operation) {
  constexpr Magnitudes kModerate{.subnormal = false, .huge = false};
  if (operation.type != Format::F32) return {};
  switch (operation.op) {
    case Op::FConvert: return operation.from == Format::F16 ? kModerate : Magnitudes{};
    case Op::IntToF:
    case Op::Sqrt:
    case Op::Rsqrt:
    case Op::Log2: return kModerate;
    case Op::Exp2:
    case Op::Rcp: return {.subnormal = !operation.has(Flag::Ftz)};
    default: return {};
  }
}

constexpr ir::Attributes kFlushing{.type = Format::F32, .flags = Flag::Ftz};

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
  // ptxas never cancels the reciprocal of a division that keeps subnormals: see opt/scalar/reciprocals.cpp.
  const Value reciprocal =
      apply(t, Op::Rcp, {.type = Format::F32, .flags = Flag::Ftz | flag_if(!ftz, Flag::Scaled)}, {b});
  return t.floating(Op::FMul, {.ftz = ftz, .may_fuse = true}, a, reciprocal);
}

}  // namespace

Magnitudes magnitudes_of(const ir::Function& f, Value value) {
  const ir::Inst& inst = f[value];
  if (inst.op == Op::Const) {
    const float size = std::fabs(float_of(inst));
    return {.subnormal = size<0x1p-126F, .huge = size> 0x1p126F};
  }
  if (is_intrinsic(inst.op)) return of_intrinsic(f.operation(inst));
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
  if (power.op != Op::Exp2 || rounding_of(s.spelling) != ir::Rounding::Nearest) return Value::None;
  if (t.f.operation(power).type != Format::F32 || t.f.operation(power).has(Flag::Ftz)) return Value::None;
  const Value term = t.read(s[2]);
  if (!swamps_subnormals(t.f, term)) return Value::None;
  return t.floating(Op::FAdd, float_mode(s.spelling, s.type()), apply(t, Op::Exp2, kFlushing, {power.args[0]}), term);
}

Value approximate(Translator& t, const Statement& s) {
  const bool ftz = s.has(Modifier::Ftz);
  const Value a = t.read(s[1]);
  ir::Attributes written = float_attributes(s);
  const auto flushing_if_harmless = [&](Op op) {
    return apply(t, op, magnitudes_of(t.f, a).subnormal ? written : kFlushing, {a});
  };
  switch (s.opcode()) {
    case Opcode::Div: return quotient(t, a, t.read(s[2]), ftz, s.has(Modifier::Full));
    case Opcode::Rcp: return ftz ? apply(t, Op::Rcp, kFlushing, {a}) : quotient(t, f32(t, 1), a, false, true);
    case Opcode::Sqrt: return flushing_if_harmless(Op::Sqrt);
    case Opcode::Rsqrt: return flushing_if_harmless(Op::Rsqrt);
    case Opcode::Lg2: return flushing_if_harmless(Op::Log2);
    case Opcode::Ex2: return apply(t, Op::Exp2, written, {a});
    case Opcode::Tanh: return apply(t, Op::Tanh, written, {a});
    default:
      written.flags |= flag_if(s.has(Modifier::Turns), Flag::Turns);
      return apply(t, s.opcode() == Opcode::Sin ? Op::Sin : Op::Cos, written, {a});
  }
}

}  // namespace warpsmith::translate
