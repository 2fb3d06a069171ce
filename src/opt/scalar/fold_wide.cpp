// Rules that do 64-bit work in words. Sums, products and short shifts stay whole, for selection's wide instructions.
//
// Precondition: a rule gives the same bits for every value that known bits allow its operands.
#include "ir/evaluate.h"
#include "opt/scalar/simplifier.h"

namespace warpsmith::opt {

bool Simplifier::fits_word(Value wide, bool is_signed) const {
  if (!is_signed) return known(wide).highest(Type::B64) <= 0xffffffff;
  if (f.is_constant(wide)) return ir::sign_extend(f[wide].bits(), 32) == static_cast<int64_t>(f[wide].bits());
  return known(wide).highest(Type::B64) <= 0x7fffffff || match_sign_extension(f, wide) != Value::None;
}

Value Simplifier::low_word_of(Inst inst) {
  for (Value& operand : inst.args) {
    if (type(operand) == Type::B64) operand = low(operand);
  }
  return make(inst.op, Type::B32, 0, inst.args[0], inst.args[1], inst.args[2]);
}

// `low(x + pack(word, _) + constant) - word`, as when an address is made generic and then local or shared again. The
// generic one would otherwise hide where it points.
Value Simplifier::cancel_low_term(Value wide, Value word) {
  const auto [sum, constant] = as_sum(f, wide);
  const Inst terms = f[sum];
  if (terms.op != Op::Add) return Value::None;
  for (const int i : {0, 1}) {
    const Inst& term = f[terms.args[i]];
    if (term.op == Op::Pack && term.args[0] == word) return add(low(terms.args[1 - i]), b32(constant));
  }
  return Value::None;
}

Value Simplifier::fold_half(Inst inst) {
  const Value wide = inst.args[0];
  const Inst whole = f[wide];
  if (whole.op == Op::Undef) return f.undefined(Type::B32);
  if (whole.op == Op::Pack) return whole.args[inst.op == Op::Low ? 0 : 1];
  const bool scaled = (whole.op == Op::Shl || whole.op == Op::Mul) && f[whole.args[0]].op == Op::Pack;
  if (inst.op == Op::Low && scaled && fits_word(wide, false)) return low_word_of(whole);
  return Value::None;
}

Value Simplifier::fold_wide_shift(Inst inst) {
  const auto [a, b, c] = inst.args;
  const bool is_signed = inst.op == Op::ShrS;
  if (inst.op != Op::Shl && fits_word(a, is_signed)) return widen(binary(inst.op, low(a), b), is_signed);
  if (!f.is_constant(b) || f[b].bits() < 32) return Value::None;
  const uint64_t rest = f[b].bits() - 32;
  if (inst.op == Op::Shl) return pack(b32(0), binary(Op::Shl, low(a), rest));
  return widen(binary(inst.op, high(a), rest), is_signed);
}

// A rotation is written as a short shift one way, joined to a long one the other way that is in words already.
Value Simplifier::fold_rotation(Inst inst) {
  for (const size_t i : {0, 1}) {
    const Inst shift = f[inst.args[i]];
    const Inst rest = f[inst.args[1 - i]];
    const bool left = shift.op == Op::Shl;
    if ((!left && shift.op != Op::ShrU) || !f.is_constant(shift.args[1]) || rest.op != Op::Pack) continue;
    const uint64_t by = f[shift.args[1]].bits();
    const auto wrapped = match(f, rest.args[left ? 0 : 1], left ? Op::ShrU : Op::Shl);
    if (!wrapped || by >= 32 || wrapped->constant + by != 32 || !is_bits(f, rest.args[left ? 1 : 0], 0)) continue;
    const Value below = low(shift.args[0]);
    const Value above = high(shift.args[0]);
    const Op funnel = left ? Op::FunnelL : Op::FunnelR;
    const Value word = make(funnel, Type::B32, 0, left ? wrapped->value : below, left ? below : above, shift.args[1]);
    return pack(word, make(funnel, Type::B32, 0, left ? below : above, left ? above : wrapped->value, shift.args[1]));
  }
  return Value::None;
}

Value Simplifier::fold_wide(Inst inst) {
  const auto [a, b, c] = inst.args;
  if (inst.op == Op::Add || inst.op == Op::Or || inst.op == Op::Xor) {
    if (const Value rotated = fold_rotation(inst); rotated != Value::None) return rotated;
  }
  switch (inst.op) {
    case Op::Pack:
      return f[a].op == Op::Low && f[b].op == Op::High && f[a].args[0] == f[b].args[0] ? f[a].args[0] : Value::None;
    case Op::Add: {
      if (known_bits(f, known_, inst).highest(Type::B64) <= 0xffffffff) return widen(low_word_of(inst), false);
      // With a constant high word and no carry into it, only the low words are added.
      const bool carries = known(a).highest(Type::B32) + known(b).highest(Type::B32) > 0xffffffff;
      if (carries || f[a].op != Op::Pack || !f.is_constant(f[a].args[1]) || !f.is_constant(b)) return Value::None;
      const Value word = low_word_of(inst);
      return pack(word, add(high(a), high(b)));
    }
    case Op::MinU:
    case Op::MinS:
    case Op::MaxU:
    case Op::MaxS:
      if (fits_word(a, true) && fits_word(b, true)) return widen(low_word_of(inst), true);
      return Value::None;
    case Op::Shl:
    case Op::ShrU:
    case Op::ShrS: return fold_wide_shift(inst);
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Select: {
      const Value word = low_word_of(inst);
      const size_t first = inst.op == Op::Select ? 1 : 0;
      if (fits_word(inst.args[first], true) && fits_word(inst.args[first + 1], true)) return widen(word, true);
      for (const size_t i : {first, first + 1}) inst.args[i] = high(inst.args[i]);
      return pack(word, make(inst.op, Type::B32, 0, inst.args[0], inst.args[1], inst.args[2]));
    }
    default: return Value::None;
  }
}

}  // namespace warpsmith::opt
