// Carry chains. Translation gives a word at a time: (a, b, carry) to (sum, carry), where a may be half of a product.
#include "codegen/select/math.h"

namespace warpsmith::codegen {
namespace {

using ir::Op;

// The step that a carry came out of, if it is an addition in this block.
const ir::Inst* addition_before(const Selector& s, Value carry) {
  const ir::Inst& step = s.f[s.f.producer(carry)];
  return step.op == Op::AddCarry && step.block == s.block ? &step : nullptr;
}

bool same_factors(const ir::Inst& x, const ir::Inst& y) {
  return (x.args[0] == y.args[0] && x.args[1] == y.args[1]) || (x.args[0] == y.args[1] && x.args[1] == y.args[0]);
}

std::pair<Reg, Reg> factors(Selector& s, const ir::Inst& product) {
  const Reg a = s.word(product.args[0]), b = s.word(product.args[1]);
  return s.belongs_second(a, b) ? std::pair(b, a) : std::pair(a, b);
}

// Two steps that add the low and the high half of one product are one IMAD.WIDE.
bool select_wide_step(Selector& s, const Intrinsic& call, const Arg& carry_out) {
  const ir::Inst& high = s.f[call[0]];
  const ir::Inst* before = high.op == Op::MulHiU ? addition_before(s, call[2]) : nullptr;
  if (before == nullptr) return false;
  const auto earlier = s.f.operands(*before);
  if (s.f[earlier[0]].op != Op::Mul || !same_factors(s.f[earlier[0]], high)) return false;

  const auto [a, b] = factors(s, high);
  const Pair addend{s.word(earlier[1]), s.word(call[1])}, sum = s.new_pair();
  if (s.constant_of(earlier[2]) == 0) {
    s.emit("IMAD.WIDE.U32"_op, {def(sum), carry_out, reg(a), any(b), reg(addend)});
  } else {
    s.emit("IMAD.WIDE.U32.X"_op, {def(sum), carry_out, reg(a), any(b), reg(addend), pred(s.predicate(earlier[2]))});
  }
  s.bind(s.f.producer(call[2]), sum[0]);  // for later users, so that the earlier step dies
  s.bind(call.value, sum[1]);
  return true;
}

}  // namespace

void select_carry(Selector& s, const Intrinsic& call) {
  const bool subtracts = call.op == Op::SubCarry;
  const bool carries = s.used(call.result(1));
  const Arg carry_out = carries ? def(s.result(call.result(1))) : PT;
  if (!subtracts && select_wide_step(s, call, carry_out)) return;

  const Arg sum = def(s.result(call.value));
  const ir::Inst& product = s.f[call[0]];
  Src a = s.word(call[0]), b = s.word(call[1]);
  if (!subtracts && !carries && product.op == Op::Mul && s.used_once(call[0])) {
    const auto [x, y] = factors(s, product);
    s.emit("IMAD.X"_op, {sum, reg(x), any(y), any(b), pred(s.predicate(call[2]))});
    return;
  }
  // Negation is two's complement in a first step and inversion in the others. A constant is inverted here.
  bool first = s.constant_of(call[2]) == (subtracts ? 1 : 0);
  if (subtracts && s.m.is_immediate(b.reg)) {
    const uint32_t bits = s.m[b.reg].value;
    first = first && bits != 0;
    b = s.constant(first ? -bits : ~bits);
  } else if (subtracts) {
    b = -b;
  }
  if (s.belongs_second(a.reg, b.reg)) std::swap(a, b);
  if (first) {
    s.emit("IADD3"_op, {sum, carry_out, PT, reg(a), any(b), RZ});
  } else {
    s.emit("IADD3.X"_op, {sum, carry_out, PT, reg(a), any(b), RZ, pred(s.predicate(call[2])), NotPT});
  }
}

}  // namespace warpsmith::codegen
