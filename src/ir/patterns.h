// Shapes of IR that analyses, passes and selection all look for.
#pragma once

#include <optional>

#include "ir/ir.h"

namespace warpsmith::ir {

// `value op constant`
struct WithConstant {
  Value value;
  uint64_t constant;
};

inline std::optional<WithConstant> match(const Function& f, Value value, Op op) {
  const Inst& inst = f[value];
  if (inst.op != op || !f.is_constant(inst.args[1])) return std::nullopt;
  return WithConstant{inst.args[0], f[inst.args[1]].bits()};
}

// Any value, as a sum with a constant.
inline WithConstant as_sum(const Function& f, Value value) {
  return match(f, value, Op::Add).value_or(WithConstant{value, 0});
}

// A constant, or an undefined value, which may be taken for zero.
inline bool is_decided(const Function& f, Value value) { return f[value].op == Op::Const || f[value].op == Op::Undef; }

inline bool is_bits(const Function& f, Value value, uint64_t bits) {
  return f.is_constant(value) && f[value].bits() == (bits & mask_of(f[value].type));
}

// Each of these gives the operand, or None.
inline Value match_invert(const Function& f, Value value) {
  return f[value].op == Op::Xor && is_bits(f, f[value].args[1], ~uint64_t{0}) ? f[value].args[0] : Value::None;
}

inline Value match_negate(const Function& f, Value value) {
  return f[value].op == Op::Sub && is_bits(f, f[value].args[0], 0) ? f[value].args[1] : Value::None;
}

inline Value match_sign_extension(const Function& f, Value value) {
  if (f[value].op != Op::Pack) return Value::None;
  const auto sign = match(f, f[value].args[1], Op::ShrS);
  const auto [low, high, none] = f[value].args;
  return sign && sign->constant == 31 && (sign->value == low || high == low) ? low : Value::None;
}

}  // namespace warpsmith::ir
