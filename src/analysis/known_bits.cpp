// A forward analysis in the domain of LLVM's KnownBits: each bit is known to be 0, known to be 1, or unknown. Sums
// follow Vishwanathan et al., "Sound, Precise, and Fast Abstract Interpretation with Tristate Numbers" (2022).
//
//   %t = special %tid.x     0...0 ??????????
//   %row = shl %t, 4        0...0 ?????????? 0000     so an access at %row is aligned to 16 bytes
//
// It takes one pass, and assumes that blocks are in order. A value that comes round a cycle is unknown, unless it is an
// induction variable.
#include "analysis/known_bits.h"

#include <algorithm>

#include "analysis/cycles.h"
#include "analysis/induction.h"

namespace warpsmith::analysis {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

constexpr uint64_t low_bits(unsigned count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }
KnownBits at_most(uint64_t limit) { return {~low_bits(std::bit_width(limit))}; }
KnownBits either(KnownBits a, KnownBits b) { return {a.zeros & b.zeros, a.ones & b.ones}; }

// A carry is known where the least and the greatest sum agree on it.
KnownBits sum(KnownBits a, KnownBits b, uint64_t carry) {
  const uint64_t greatest = ~a.zeros + ~b.zeros + carry;
  const uint64_t least = a.ones + b.ones + carry;
  const uint64_t carries = ~(greatest ^ a.zeros ^ b.zeros) | (least ^ a.ones ^ b.ones);
  const uint64_t known = (a.zeros | a.ones) & (b.zeros | b.ones) & carries;
  return {~greatest & known, least & known};
}

KnownBits product(KnownBits a, KnownBits b, Type type) {
  uint64_t greatest = 0;
  const bool overflows = __builtin_mul_overflow(a.highest(type), b.highest(type), &greatest);
  return {low_bits(a.alignment_log2() + b.alignment_log2()) | (overflows ? 0 : at_most(greatest).zeros)};
}

KnownBits shifted(Op op, KnownBits a, KnownBits amount, Type type) {
  const unsigned width = ir::bits_of(type);
  if ((amount.zeros | amount.ones) != 0xffffffff || amount.ones >= width) {
    if (op == Op::Shl) return {low_bits(a.alignment_log2())};
    return op == Op::ShrU || a.non_negative(type) ? at_most(a.highest(type)) : KnownBits{};
  }
  const auto by = static_cast<unsigned>(amount.ones);
  if (op == Op::Shl) return {a.zeros << by | low_bits(by), a.ones << by};
  const uint64_t vacated = op == Op::ShrU || a.non_negative(type) ? ~low_bits(width - by) : 0;
  return {a.zeros >> by | vacated, a.ones >> by};
}

KnownBits permuted(KnownBits a, KnownBits b, KnownBits selector) {
  KnownBits bits;
  if (((selector.zeros | selector.ones) & 0xffff) != 0xffff) return bits;
  for (unsigned i = 0; i < 4; ++i) {
    const uint64_t choice = selector.ones >> 4 * i & 15;
    if (choice < 8) bits.zeros |= ((a.zeros | b.zeros << 32) >> 8 * choice & 0xff) << 8 * i;
  }
  return bits;
}

KnownBits special(const ir::Function& f, ir::SpecialId id) {
  switch (id.special) {
    case ir::Special::Tid: return at_most(f.max_block[id.component] - 1);
    case ir::Special::Ctaid: return at_most(id.component == 0 ? 0x7fffffff : 0xffff);
    case ir::Special::Laneid: return at_most(31);
    default: return {};
  }
}

// A loop's counter keeps the alignment that its start and its step share, and stays within the loop's count.
KnownBits phi(const ir::Function& f, const KnownBitsTable& table, const ir::Inst& inst) {
  KnownBits bits{~uint64_t{0}, ~uint64_t{0}};
  Value counter = Value::None;
  const auto inputs = f.operands(inst);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ir::Inst& input = f[inputs[i]];
    if (!is_retreating(f.blocks[inst.block].predecessors[i], inst.block)) {
      bits = either(bits, known_of(f, table, inputs[i]));
    } else if (input.op == Op::Add && &f[input.args[0]] == &inst && f.is_constant(input.args[1])) {
      const unsigned step = std::countr_zero(f[input.args[1]].bits());
      bits = either(bits, {low_bits(step), low_bits(step)});
      counter = input.args[0];
    } else {
      return {};
    }
  }
  const auto steps = match_induction(f, counter);
  const auto count = steps ? find_trip_count(f, inst.block) : std::nullopt;
  if (!count) return bits;
  const auto [least, greatest] = std::minmax({steps->start, steps->start + (count->iterations - 1) * steps->step});
  if (least >= 0) bits.zeros |= at_most(greatest).zeros;
  return bits;
}

KnownBits compute(const ir::Function& f, const KnownBitsTable& table, const ir::Inst& inst) {
  const auto arg = [&](size_t i) { return known_of(f, table, inst.args[i]); };
  const Type type = inst.type;
  switch (inst.op) {
    case Op::Const: return {~inst.bits(), inst.bits()};
    case Op::Phi: return phi(f, table, inst);
    case Op::Special: return special(f, inst.as<ir::SpecialId>());
    case Op::SharedBase: return {0xffffff};
    case Op::Frame: return {f.stack_alignment - 1};
    case Op::Add: return sum(arg(0), arg(1), 0);
    case Op::Sub: return sum(arg(0), {arg(1).ones, arg(1).zeros}, 1);
    case Op::Mul: return product(arg(0), arg(1), type);
    case Op::MulHiU:
      return type == Type::B32 ? at_most(arg(0).highest(type) * arg(1).highest(type) >> 32) : KnownBits{};
    case Op::MinU: return at_most(std::min(arg(0).highest(type), arg(1).highest(type)));
    case Op::MaxS:
      if (arg(0).non_negative(type) != arg(1).non_negative(type)) return at_most(ir::mask_of(type) >> 1);
      [[fallthrough]];
    case Op::MinS:
    case Op::MaxU: return either(arg(0), arg(1));
    case Op::And: return {arg(0).zeros | arg(1).zeros, arg(0).ones & arg(1).ones};
    case Op::Or: return {arg(0).zeros & arg(1).zeros, arg(0).ones | arg(1).ones};
    case Op::Xor: {
      const KnownBits a = arg(0);
      const KnownBits b = arg(1);
      return {(a.zeros & b.zeros) | (a.ones & b.ones), (a.zeros & b.ones) | (a.ones & b.zeros)};
    }
    case Op::Shl:
    case Op::ShrU:
    case Op::ShrS: return shifted(inst.op, arg(0), arg(1), type);
    case Op::Permute: return permuted(arg(0), arg(1), arg(2));
    case Op::SignExtend: return {arg(0).zeros & low_bits(inst.attribute), arg(0).ones & low_bits(inst.attribute)};
    case Op::Pack: return {arg(0).zeros | arg(1).zeros << 32, arg(0).ones | arg(1).ones << 32};
    case Op::Low: return arg(0);
    case Op::High: return {arg(0).zeros >> 32, arg(0).ones >> 32};
    case Op::Select: return either(arg(1), arg(2));
    case Op::Load: {
      // Where a guard fails the result may be anything, so this holds only for a load that has none.
      const ir::Operation& access = f.operation(inst);
      const bool extends = access.bytes < 4 && !access.has(ir::Flag::SignExtend) && inst.guard == Value::None;
      return extends ? at_most(low_bits(8 * access.bytes)) : KnownBits{};
    }
    default: return {};
  }
}

}  // namespace

KnownBits known_bits(const ir::Function& f, const KnownBitsTable& table, const ir::Inst& inst) {
  const KnownBits bits = compute(f, table, inst);
  return {bits.zeros & ir::mask_of(inst.type), bits.ones & ir::mask_of(inst.type)};
}

KnownBitsTable find_known_bits(const ir::Function& f) {
  KnownBitsTable table(f.insts.size());
  for (const ir::Block& block : f.blocks) {
    for (const Value value : block.phis) table[value] = known_bits(f, table, f[value]);
    for (const Value value : block.body) table[value] = known_bits(f, table, f[value]);
  }
  return table;
}

}  // namespace warpsmith::analysis
