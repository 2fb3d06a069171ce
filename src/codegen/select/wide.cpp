// 64-bit integer arithmetic, in pairs of words.
#include <utility>

#include "codegen/select/selector.h"
#include "ir/evaluate.h"
#include "ir/patterns.h"

namespace warpsmith::codegen {
namespace {

using ir::Op;
using ir::Type;

Pair zero(Selector& s) { return {s.constant(0), s.constant(0)}; }

bool fits_word(const Selector& s, Value value, bool is_signed) {
  if (s.known(value).highest(Type::B64) <= (is_signed ? 0x7fffffff : 0xffffffff)) return true;
  if (const auto bits = s.constant_of(value))
    return is_signed && ir::sign_extend(*bits, 32) == static_cast<int64_t>(*bits);
  return is_signed && ir::match_sign_extension(s.f, value) != Value::None;
}

Reg low_word(Selector& s, Value value) {
  return s.f[value].op == Op::Pack ? s.word(s.f[value].args[0]) : s.pair(value)[0];
}

Pair wide_multiply(Selector& s, bool is_signed, Reg a, Reg b, Pair addend) {
  if (s.belongs_second(a, b)) std::swap(a, b);
  return s.compute_pair("IMAD.WIDE"_op + (is_signed ? Mod::None : Mod::U32), {reg(a), any(b), any(addend)});
}

Pair multiply_add(Selector& s, Value x, Value y, Pair addend) {
  for (const bool is_signed : {false, true}) {
    if (!fits_word(s, x, is_signed) || !fits_word(s, y, is_signed)) continue;
    const Reg a = low_word(s, x);
    return wide_multiply(s, is_signed, a, low_word(s, y), addend);
  }
  const Pair a = s.pair(x);
  const Pair b = s.pair(y);
  Pair product = wide_multiply(s, false, a[0], b[0], addend);
  const auto cross = [&](Reg high, Reg low) {
    if (s.belongs_second(high, low)) std::swap(high, low);
    product[1] = s.compute("IMAD"_op, {reg(high), any(low), reg(product[1])});
  };
  if (!fits_word(s, x, false)) cross(a[1], b[0]);
  if (!fits_word(s, y, false)) cross(b[1], a[0]);
  return product;
}

// (x << by) + addend, for a shift of under a word.
Pair shift_add(Selector& s, Value x, uint32_t by, Pair addend) {
  const bool is_signed = !fits_word(s, x, false) && fits_word(s, x, true);
  if ((is_signed || fits_word(s, x, false)) && by < 31) {
    return wide_multiply(s, is_signed, low_word(s, x), s.constant(1U << by), addend);
  }
  const Pair a = s.pair(x);
  const Reg carry = s.new_reg(File::P);
  const Reg low = s.compute("LEA"_op, {def(carry), reg(a[0]), any(addend[0]), imm(by)});
  return {low, s.compute("LEA.HI.X"_op, {reg(a[0]), any(addend[1]), reg(a[1]), imm(by), pred(carry)})};
}

Pair subtract(Selector& s, Pair a, Pair b) {
  const Reg carry = s.new_reg(File::P);
  if (s.belongs_second(a[0], b[0])) {
    const Reg low = s.compute("IADD3"_op, {def(carry), reg(-Src(b[0])), any(a[0]), RZ});
    return {low, s.compute("IADD3.X"_op, {reg(-Src(b[1])), any(a[1]), RZ, pred(carry), NotPT})};
  }
  const Reg low = s.compute("IADD3"_op, {def(carry), reg(a[0]), any(-Src(b[0])), RZ});
  return {low, s.compute("IADD3.X"_op, {reg(a[1]), any(-Src(b[1])), RZ, pred(carry), NotPT})};
}

Pair select_sum(Selector& s, const ir::Inst& inst) {
  for (const size_t i : {1, 0}) {
    const Value term = inst.args[i];
    const Value other = inst.args[1 - i];
    const ir::Inst& source = s.f[term];
    const auto shift = ir::match(s.f, term, Op::Shl);
    const auto is_word = [&](Value of) { return fits_word(s, of, false) || fits_word(s, of, true); };
    // Scaling a word again costs less than a 64-bit addition, however many others share the product.
    const bool cheap = (shift && is_word(shift->value)) ||
                       (source.op == Op::Mul && s.f.is_constant(source.args[1]) && is_word(source.args[0]) &&
                        fits_word(s, source.args[1], false) && fits_word(s, source.args[1], true));
    if (source.op == Op::Mul && (cheap || s.absorbable(term)))
      return multiply_add(s, source.args[0], source.args[1], s.pair(other));
    if (shift && shift->constant < 32 && (cheap || source.block == s.block))
      return shift_add(s, shift->value, shift->constant, s.pair(other));
  }
  for (const size_t i : {1, 0}) {
    const Value word = ir::match_sign_extension(s.f, inst.args[i]);
    if (word == Value::None || s.f.is_constant(inst.args[1 - i])) continue;
    const Pair base = s.pair(inst.args[1 - i]);
    const Reg a = s.word(word);
    const Reg carry = s.new_reg(File::P);
    const Reg low = s.compute("IADD3"_op, {def(carry), reg(a), any(base[0]), RZ});
    return {low, s.compute("LEA.HI.X.SX32"_op, {reg(a), any(base[1]), imm(1), pred(carry)})};
  }
  const Pair a = s.pair(inst.args[0]);
  return s.add(a, s.pair(inst.args[1]));
}

Pair multiply_high(Selector& s, Pair a, Pair b, bool is_signed) {
  const Pair lowest = wide_multiply(s, false, a[0], b[0], zero(s));
  const Reg carry = s.new_reg(File::P);
  const Pair middle = s.compute_pair(
      "IMAD.WIDE.U32"_op, {def(carry), reg(a[0]), any(b[1]), reg(wide_multiply(s, false, a[1], b[0], zero(s)))});
  const Pair upper{middle[1], s.compute("IADD3.X"_op, {RZ, RZ, RZ, pred(carry), NotPT})};
  const Reg from_below = s.new_reg(File::P);
  s.emit("IADD3"_op, {RZ, def(from_below), reg(lowest[1]), reg(middle[0]), RZ});
  Pair high = s.compute_pair("IMAD.WIDE.U32.X"_op, {reg(a[1]), any(b[1]), reg(upper), pred(from_below)});
  if (!is_signed) return high;
  // Read without sign, a negative factor is 2^64 too large.
  for (const auto& [factor, other] : {std::pair(a, b), std::pair(b, a)}) {
    if (s.m.is_immediate(factor[1]) && (s.m[factor[1]].value >> 31) == 0) continue;
    const Reg negative = s.compare(ir::relation::kLess | ir::relation::kSigned, factor[1], s.constant(0));
    high =
        subtract(s, high, {s.choose(negative, other[0], s.constant(0)), s.choose(negative, other[1], s.constant(0))});
  }
  return high;
}

Pair select_shift(Selector& s, const ir::Inst& inst) {
  const Pair a = s.pair(inst.args[0]);
  const Reg by = s.word(inst.args[1]);
  if (inst.op == Op::Shl) {
    return {s.compute("SHF.L.U32"_op, {reg(a[0]), any(by), RZ}),
            s.compute("SHF.L.U64.HI"_op, {reg(a[0]), any(by), any(a[1])})};
  }
  const bool is_signed = inst.op == Op::ShrS;
  return {s.compute("SHF.R"_op + (is_signed ? Mod::S64 : Mod::U64), {reg(a[0]), any(by), any(a[1])}),
          s.compute("SHF.R.HI"_op + (is_signed ? Mod::S32 : Mod::U32), {RZ, any(by), any(a[1])})};
}

Pair choose(Selector& s, Src condition, Pair yes, Pair no) {
  return {s.choose(condition, yes[0], no[0]), s.choose(condition, yes[1], no[1])};
}

Pair select_pair(Selector& s, const ir::Inst& inst) {
  const auto [x, y, z] = inst.args;
  switch (inst.op) {
    case Op::Pack: return {s.word(x), s.word(y)};
    case Op::Add: return select_sum(s, inst);
    case Op::Mul: return multiply_add(s, x, y, zero(s));
    case Op::Shl:
      if (const auto by = s.constant_of(y); by && *by < 31 && (fits_word(s, x, true) || fits_word(s, x, false))) {
        return shift_add(s, x, *by, zero(s));
      }
      [[fallthrough]];
    case Op::ShrU:
    case Op::ShrS: return select_shift(s, inst);
    case Op::Select: {
      const Pair yes = s.pair(y);
      const Pair no = s.pair(z);
      return choose(s, s.predicate(x), yes, no);
    }
    default: break;
  }
  const Pair a = s.pair(x);
  if (inst.op == Op::Abs) {
    const Reg negative = s.compare(ir::relation::kLess | ir::relation::kSigned, a[1], s.constant(0));
    return choose(s, negative, subtract(s, zero(s), a), a);
  }
  const Pair b = s.pair(y);
  const auto bitwise = [&](uint8_t table) {
    return Pair{s.logic(table, a[0], b[0], s.constant(0)), s.logic(table, a[1], b[1], s.constant(0))};
  };
  switch (inst.op) {
    case Op::Sub: return subtract(s, a, b);
    case Op::MulHiU:
    case Op::MulHiS: return multiply_high(s, a, b, inst.op == Op::MulHiS);
    case Op::And: return bitwise(0xc0);
    case Op::Or: return bitwise(0xfc);
    case Op::Xor: return bitwise(0x3c);
    default: {
      const uint8_t order = inst.op == Op::MinU || inst.op == Op::MinS ? ir::relation::kLess : ir::relation::kGreater;
      return choose(
          s, s.compare(order | (inst.op == Op::MinS || inst.op == Op::MaxS ? ir::relation::kSigned : 0), a, b), a, b);
    }
  }
}

}  // namespace

Pair Selector::add(Pair a, Pair b) {
  if (belongs_second(a[0], b[0])) std::swap(a[0], b[0]);
  if (belongs_second(a[1], b[1])) std::swap(a[1], b[1]);
  if (m.is_zero(a[0]) || m.is_zero(b[0])) return {m.is_zero(a[0]) ? b[0] : a[0], add(a[1], b[1])};
  const Reg carry = new_reg(File::P);
  const Reg low = compute("IADD3"_op, {def(carry), reg(a[0]), any(b[0]), RZ});
  return {low, compute("IADD3.X"_op, {reg(a[1]), any(b[1]), RZ, pred(carry), NotPT})};
}

void select_wide(Selector& s, Value value) { s.bind(value, select_pair(s, s.f[value])); }

}  // namespace warpsmith::codegen
