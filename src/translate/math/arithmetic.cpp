// Integer arithmetic beyond the core: carry chains, saturation, 24-bit products and sums of differences.
#include "translate/math/math.h"

namespace warpsmith::translate {
namespace {

using namespace ir::relation;

// One word of a chain: (a, b, carry) gives (sum, carry). As in ptxas, the flag is the adder's own carry, so after a
// subtraction it is set when nothing was borrowed.
Value chain_word(Translator& t, bool subtracts, Value a, Value b, Value& carry) {
  const Value sum = t.emit(subtracts ? Op::SubCarry : Op::AddCarry, {}, {a, b, carry}, {Type::B32, Type::Pred});
  carry = ir::result(sum, 1);
  return sum;
}

Value saturating_sum(Translator& t, Op op, Value a, Value b) {
  const Value sum = t.binary(op, a, b);
  // It overflowed if it moved from a in the other direction than b's sign says.
  const Value crossed = t.binary(Op::Xor, a, sum);
  const Value pushed = op == Op::Add ? t.binary(Op::Xor, b, sum) : t.binary(Op::Xor, a, b);
  const Value overflowed = t.compare(kLess | kSigned, t.binary(Op::And, crossed, pushed), t.b32(0));
  return t.select(overflowed, t.binary(Op::Xor, t.binary(Op::ShrS, a, 31), 0x7fffffff), sum);
}

Value product_24(Translator& t, const Statement& s, Value a, Value b) {
  const bool is_signed = ptx::is_signed(s.type());
  if (s.has(Modifier::Lo)) {
    a = t.extend(a, 24, is_signed);
    return t.binary(Op::Mul, a, t.extend(b, 24, is_signed));
  }
  // Bits 16 to 47 of the product are the high word of that of the operands moved to the top.
  a = t.binary(Op::Shl, a, 8);
  return t.binary(is_signed ? Op::MulHiS : Op::MulHiU, a, t.binary(Op::Shl, b, 8));
}

Value add_difference(Translator& t, const Statement& s) {
  const Value a = t.read_extended(s[1]), b = t.read_extended(s[2]), c = t.read(s[3]);
  if (t.type(a) == Type::B32)
    return apply(t, Op::AbsDiff, {.type = ptx::is_signed(s.type()) ? Format::S32 : Format::U32}, {a, b, c});
  const Value difference = t.binary(Op::Sub, a, b);
  const Value less = t.compare(kLess | (ptx::is_signed(s.type()) ? kSigned : 0), a, b);
  return t.add(t.select(less, t.negate(difference), difference), c);
}

}  // namespace

Value add_with_carry(Translator& t, const Statement& s) {
  const Opcode opcode = s.opcode();
  const bool subtracts = opcode == Opcode::Sub || opcode == Opcode::Subc;
  const bool continues = opcode == Opcode::Addc || opcode == Opcode::Subc || opcode == Opcode::Madc;
  Value a = t.read(s[1]);
  if (s.operands.size() == 4) {
    const Op high = ptx::is_signed(s.type()) ? Op::MulHiS : Op::MulHiU;
    a = t.binary(s.has(Modifier::Hi) ? high : Op::Mul, a, t.read(s[2]));
  }
  const Value b = t.read(s.operands.back());
  Value carry = continues ? t.read_carry() : t.truth(subtracts);
  Value sum{};
  if (t.type(a) == Type::B32) {
    sum = chain_word(t, subtracts, a, b, carry);
  } else {
    const Value low_a = t.low(a), high_a = t.high(a);
    const Value low = chain_word(t, subtracts, low_a, t.low(b), carry);
    sum = t.pack(low, chain_word(t, subtracts, high_a, t.high(b), carry));
  }
  if (s.has(Modifier::Cc)) t.write_carry(carry);
  return sum;
}

Value unusual_integer(Translator& t, const Statement& s) {
  if (s.opcode() == Opcode::Sad) return add_difference(t, s);
  const Value a = t.read(s[1]), b = t.read(s[2]);
  if (s.opcode() == Opcode::Add) return saturating_sum(t, Op::Add, a, b);
  if (s.opcode() == Opcode::Sub) return saturating_sum(t, Op::Sub, a, b);
  const Value product = s.opcode() == Opcode::Mad ? t.binary(Op::MulHiS, a, b) : product_24(t, s, a, b);
  if (s.opcode() == Opcode::Mul24) return product;
  return s.has(Modifier::Sat) ? saturating_sum(t, Op::Add, product, t.read(s[3])) : t.add(product, t.read(s[3]));
}

}  // namespace warpsmith::translate
