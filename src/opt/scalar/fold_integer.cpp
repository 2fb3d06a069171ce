// Rules for arithmetic, logic, shifts and bytes.
//
// Precondition: a rule gives the same bits for every value that known bits allow its operands.
#include <algorithm>

#include "ir/evaluate.h"
#include "opt/scalar/simplifier.h"

namespace warpsmith::opt {
namespace {

// Where a byte of a word comes from. No value means that it is zero.
struct Byte {
  Value value = Value::None;
  unsigned index = 0;
};

Byte trace_byte(const ir::Function& f, Byte byte) {
  const Inst& inst = f[byte.value];
  if (inst.op == Op::Const) return (inst.bits() >> 8 * byte.index & 0xff) == 0 ? Byte{} : byte;
  if (!is_arithmetic(inst.op)) return byte;
  const Value last = inst.args[inst.op == Op::Permute ? 2 : 1];
  if (!f.is_constant(last)) return byte;
  const uint64_t constant = f[last].bits();
  if (inst.op == Op::Permute && (constant >> 4 * byte.index & 8) == 0) {
    const unsigned choice = constant >> 4 * byte.index & 7;
    return {inst.args[choice / 4], choice % 4};
  }
  if (inst.op == Op::And && (constant >> 8 * byte.index & 0xff) == 0xff) return {inst.args[0], byte.index};
  if ((inst.op != Op::Shl && inst.op != Op::ShrU) || constant % 8 != 0 || constant >= 32) return byte;
  const auto index = static_cast<unsigned>(inst.op == Op::Shl ? byte.index - constant / 8 : byte.index + constant / 8);
  return index < 4 ? Byte{inst.args[0], index} : Byte{};
}

}  // namespace

Value Simplifier::narrow(Value value, uint64_t demanded) {
  demanded &= ir::mask_of(type(value));
  for (int steps = 0; steps < 4; ++steps) {
    const Inst& inst = f[value];
    const auto [a, b, c] = inst.args;
    const auto idle = [&](Value other) {
      return (demanded & ~(inst.op == Op::And ? known(other).ones : known(other).zeros)) == 0;
    };
    if (has(inst.op, ir::Property::Bitwise) && (idle(a) || idle(b))) {
      value = idle(b) ? a : b;
    } else if (inst.op == Op::SignExtend && (demanded >> inst.attribute) == 0) {
      value = a;
    } else if (inst.op == Op::Permute && f.is_constant(c) && demanded <= 0xffff && (f[c].bits() & 0xbb) == 0x10 &&
               (f[c].bits() >> 4 & 4) == (f[c].bits() & 4)) {
      value = (f[c].bits() & 4) == 0 ? a : b;
    } else {
      break;
    }
  }
  return value;
}

// How many of the top bits of a word are known to equal its sign, that one included.
unsigned Simplifier::sign_copies(Value value) const {
  const Inst& inst = f[value];
  if (inst.op == Op::SignExtend) return 33 - inst.attribute;
  if (inst.op == Op::Load && inst.guard == Value::None && f.operation(inst).has(ir::Flag::SignExtend))
    return 33 - 8 * f.operation(inst).bytes;
  if (const auto shift = match(f, value, Op::ShrS))
    return static_cast<unsigned>(std::min<uint64_t>(32, shift->constant + 1));
  const KnownBits bits = known(value);
  return std::max(
      {1, std::countl_one(static_cast<uint32_t>(bits.zeros)), std::countl_one(static_cast<uint32_t>(bits.ones))});
}

Value Simplifier::fold_sum(Inst inst) {
  const auto [a, b, c] = inst.args;
  if (is_bits(f, b, 0)) return a;
  if (inst.op == Op::Sub) {
    if (a == b) return like(a, 0);
    if (f.is_constant(b)) return binary(Op::Add, a, -f[b].bits());
    if (const Value negated = match_negate(f, b); negated != Value::None) return add(a, negated);
    if (f[a].op == Op::Add && (f[a].args[0] == b || f[a].args[1] == b)) return f[a].args[f[a].args[0] == b ? 1 : 0];
    return f[a].op == Op::Low ? cancel_low_term(f[a].args[0], b) : Value::None;
  }
  if (const auto inner = match(f, a, Op::Add); inner && f.is_constant(b)) {
    return binary(Op::Add, inner->value, inner->constant + f[b].bits());
  }
  if (const Value negated = match_negate(f, b); negated != Value::None) return binary(Op::Sub, a, negated);
  if (const Value negated = match_negate(f, a); negated != Value::None) return binary(Op::Sub, b, negated);
  return Value::None;
}

Value Simplifier::fold_product(Inst inst) {
  const auto [a, b, c] = inst.args;
  if (!f.is_constant(b)) return Value::None;
  const uint64_t factor = f[b].bits();
  if (factor == 0) return b;
  if (std::has_single_bit(factor)) return binary(Op::Shl, a, std::countr_zero(factor));
  if (factor == ir::mask_of(inst.type)) return negate(a);
  if (const auto inner = match(f, a, Op::Mul); inner && inst.type == Type::B32) {
    return binary(Op::Mul, inner->value, inner->constant * factor);
  }
  return Value::None;
}

Value Simplifier::fold_logic(Inst inst) {
  const auto [a, b, c] = inst.args;
  if (a == b) return inst.op == Op::Xor ? like(a, 0) : a;
  const uint64_t all = ir::mask_of(inst.type);
  const auto absorbs = [&](Value x, Value y) {
    if (inst.op == Op::And) return (known(x).zeros | known(y).ones) == all;
    return (known(y).zeros | (inst.op == Op::Or ? known(x).ones : 0)) == all;
  };
  if (absorbs(a, b)) return a;
  if (absorbs(b, a)) return b;
  if (!f.is_constant(b)) return Value::None;
  const uint64_t bits = f[b].bits();
  if (const auto inner = match(f, a, inst.op)) {
    return binary(inst.op, inner->value, binary(inst.op, like(a, inner->constant), b));
  }
  if (inst.op != Op::And || inst.type != Type::B32) return Value::None;
  if (const Value simpler = narrow(a, bits); simpler != a) return binary(Op::And, simpler, b);
  // The high half of a pair that was only just packed.
  if (bits == 0xffff0000 && f[a].op == Op::Permute && is_bits(f, f[a].args[2], 0x5410))
    return binary(Op::Shl, f[a].args[1], 16);
  if (const auto shift = match(f, a, Op::ShrS);
      shift && shift->constant < 32 && (bits & ~(all >> shift->constant)) == 0 && used_once(a)) {
    return binary(Op::And, binary(Op::ShrU, shift->value, shift->constant), b);
  }
  return Value::None;
}

Value Simplifier::fold_shift(Inst inst) {
  const auto [a, b, c] = inst.args;
  const unsigned width = ir::bits_of(inst.type);
  const uint64_t all = ir::mask_of(inst.type);
  if (inst.op == Op::ShrS && known(a).non_negative(inst.type)) return binary(Op::ShrU, a, b);
  if (!f.is_constant(b)) return Value::None;
  const uint64_t by = f[b].bits();
  if (by == 0) return a;
  if (by >= width) return inst.op == Op::ShrS ? binary(Op::ShrS, a, width - 1) : like(a, 0);
  // The sign of a word stays as it was written, so that Pack(x, ShrS(x, 31)) remains recognisable.
  if (inst.op == Op::ShrS && by == 31 && width == 32) return sign_copies(a) == 32 ? a : Value::None;
  if (const auto inner = match(f, a, inst.op)) return binary(inst.op, inner->value, inner->constant + by);
  if (inst.type != Type::B32) return Value::None;
  const bool left = inst.op == Op::Shl;
  if (const Value simpler = narrow(a, left ? all >> by : all << by); simpler != a) return binary(inst.op, simpler, b);
  if (const auto inner = match(f, a, left ? Op::ShrU : Op::Shl); inner && inner->constant == by) {
    if (inst.op == Op::ShrS) return make(Op::SignExtend, Type::B32, 32 - by, inner->value);
    return binary(Op::And, inner->value, left ? all << by : all >> by);
  }
  if (const auto inner = match(f, a, Op::ShrS); inner && inst.op == Op::ShrU && by == 31)
    return binary(Op::ShrU, inner->value, b);
  if (!left || !used_once(a)) return Value::None;
  if (const auto inner = match(f, a, Op::Mul)) return binary(Op::Mul, inner->value, inner->constant << by);
  // A bit field that is moved takes one shift and one mask.
  if (const auto mask = match(f, a, Op::And); mask && used_once(mask->value)) {
    if (const auto down = match(f, mask->value, Op::ShrU)) {
      const uint64_t from = down->constant;
      const Value moved =
          from > by ? binary(Op::ShrU, down->value, from - by) : binary(Op::Shl, down->value, by - from);
      return binary(Op::And, moved, (mask->constant & all >> from) << by);
    }
  }
  return Value::None;
}

Value Simplifier::fold_extreme(Inst inst) {
  const auto [a, b, c] = inst.args;
  const bool least = inst.op == Op::MinU || inst.op == Op::MinS;
  const uint8_t outcomes = possible_outcomes(a, b, inst.op == Op::MinS || inst.op == Op::MaxS);
  if ((outcomes & ir::relation::kGreater) == 0) return least ? a : b;
  if ((outcomes & ir::relation::kLess) == 0) return least ? b : a;
  return Value::None;
}

Value Simplifier::fold_sign_extend(Inst inst) {
  const Value a = inst.args[0];
  const unsigned bits = inst.attribute;
  if (sign_copies(a) > 32 - bits) return a;
  if ((known(a).zeros >> (bits - 1) & 1) != 0) return extend(a, bits, false);
  if (const auto shift = match(f, a, Op::ShrU); shift && shift->constant + bits == 32)
    return binary(Op::ShrS, shift->value, shift->constant);
  const Value simpler = narrow(a, (uint64_t{1} << bits) - 1);
  return simpler == a ? Value::None : extend(simpler, bits, true);
}

// Takes bytes from behind shifts, masks and other permutations, if two sources still suffice.
Value Simplifier::fold_permute(Inst inst) {
  if (!f.is_constant(inst.args[2])) return Value::None;
  const uint64_t selector = f[inst.args[2]].bits() & 0xffff;
  if (selector == 0x3210 || selector == 0x7654) return inst.args[selector == 0x3210 ? 0 : 1];
  InplaceVector<Value, 4> sources;
  uint32_t traced = 0;
  bool progress = false;
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned choice = selector >> 4 * i & 15;
    const Byte direct{inst.args[choice >> 2 & 1], choice & 3};
    Byte byte = trace_byte(f, direct);
    if (byte.value == Value::None) byte = {b32(0), 0};
    progress |= byte.value != direct.value;
    const Value* known_source = std::find(sources.begin(), sources.end(), byte.value);
    traced |= ((choice & 8) | static_cast<unsigned>(known_source - sources.begin()) % 2 << 2 | byte.index) << 4 * i;
    if (known_source == sources.end()) sources.push_back(byte.value);
  }
  if (sources.size() == 1 && traced == 0x3210) return sources[0];
  if (!progress || sources.size() > 2) return Value::None;
  return permute(sources[0], sources.size() == 2 ? sources[1] : b32(0), traced);
}

// An operation that flushes its sources need not have them flushed first, and can then absorb the sign.
Value Simplifier::fold_float(Inst inst) {
  const auto mode = inst.as<ir::FloatMode>();
  if (!mode.ftz) return Value::None;
  bool changed = false;
  for (Value& operand : inst.args) {
    const Inst sign = f[operand];
    if ((sign.op != Op::FNeg && sign.op != Op::FAbs) || !sign.as<ir::FloatMode>().ftz ||
        sign.as<ir::FloatMode>().format != mode.format)
      continue;
    operand = floating(sign.op, {mode.format}, sign.args[0]);
    changed = true;
  }
  return changed ? floating(inst.op, mode, inst.args[0], inst.args[1], inst.args[2]) : Value::None;
}

Value Simplifier::fold(const Inst& inst) {
  if (!is_arithmetic(inst.op)) return Value::None;
  if (f.is_constant(inst.args[0])) {
    if (const auto bits = evaluate(f, inst)) return f.constant(inst.type, *bits);
  }
  if (inst.type == Type::B64 && kind_of(inst.op) == ir::Kind::Integer) {
    if (const Value narrower = fold_wide(inst); narrower != Value::None) return narrower;
  }
  switch (inst.op) {
    case Op::Add:
    case Op::Sub: return fold_sum(inst);
    case Op::Mul: return fold_product(inst);
    case Op::MinU:
    case Op::MinS:
    case Op::MaxU:
    case Op::MaxS: return fold_extreme(inst);
    case Op::Abs: return known(inst.args[0]).non_negative(inst.type) ? inst.args[0] : Value::None;
    case Op::And:
    case Op::Or:
    case Op::Xor: return fold_logic(inst);
    case Op::Shl:
    case Op::ShrU:
    case Op::ShrS: return fold_shift(inst);
    case Op::Permute: return fold_permute(inst);
    case Op::SignExtend: return fold_sign_extend(inst);
    case Op::Low:
    case Op::High: return fold_half(inst);
    case Op::Compare: return fold_compare(inst);
    case Op::Select: return fold_select(inst);
    default: return kind_of(inst.op) == ir::Kind::Float ? fold_float(inst) : Value::None;
  }
}

}  // namespace warpsmith::opt
