// Brings the constant part of an address to the outside, where it costs nothing and lets neighbours share the rest:
//
//   %p + ((%i + 2) << 4)     becomes     (%p + (%i << 4)) + 32
//
// Precondition: the sum is the same modulo its width. A constant leaves an extension only where known bits rule out a
// carry.
#include <utility>

#include "ir/evaluate.h"
#include "opt/scalar/simplifier.h"

namespace warpsmith::opt {
namespace {

constexpr unsigned kMaxDepth = 6;
constexpr int64_t kMaxOffset = 1 << 23;

}  // namespace

// A constant leaves the low word of a pair only if adding it cannot have carried.
Simplifier::Sum Simplifier::split_extension(Value value, unsigned depth) {
  const auto [word, upper, none] = f[value].args;
  const bool is_signed = match_sign_extension(f, value) != Value::None;
  const Sum sum = split_offset(word, depth + 1);
  if (sum.base == Value::None || sum.offset == 0 || sum.offset >= kMaxOffset) return {value, 0};
  const uint64_t highest = known(sum.base).highest(Type::B32);
  const uint64_t limit = is_signed ? 0x7fffffff : 0xffffffff;
  if ((highest & limit) + sum.offset > limit) return {value, 0};
  return {is_signed ? widen(sum.base, true) : pack(sum.base, upper), sum.offset};
}

Simplifier::Sum Simplifier::split_offset(Value value, unsigned depth) {
  const Inst inst = f[value];
  const auto [a, b, c] = inst.args;
  const uint64_t all = ir::mask_of(inst.type);
  if (inst.op == Op::Const) return {Value::None, inst.bits()};
  if (depth > kMaxDepth) return {value, 0};
  if (inst.op == Op::Pack) return split_extension(value, depth);
  if (inst.op == Op::Add || ((inst.op == Op::Or || inst.op == Op::Xor) && disjoint(known(a), known(b), inst.type))) {
    const Sum left = split_offset(a, depth + 1);
    const Sum right = split_offset(b, depth + 1);
    const uint64_t offset = (left.offset + right.offset) & all;
    if (left.offset == 0 && right.offset == 0) return {value, 0};
    if (left.base == Value::None || right.base == Value::None)
      return {left.base == Value::None ? right.base : left.base, offset};
    const bool still_disjoint = inst.op != Op::Add && disjoint(known(left.base), known(right.base), inst.type);
    return {binary(still_disjoint ? inst.op : Op::Add, left.base, right.base), offset};
  }
  if ((inst.op == Op::Shl || inst.op == Op::Mul) && f.is_constant(b)) {
    const Sum inner = split_offset(a, depth + 1);
    if (inner.offset == 0 || inner.base == Value::None) return {value, 0};
    const Value scaled = binary(inst.op, like(a, inner.offset), b);
    if (!f.is_constant(scaled)) return {value, 0};
    return {binary(inst.op, inner.base, b), f[scaled].bits()};
  }
  return {value, 0};
}

Value Simplifier::expose_offset(Value address) {
  const Sum sum = split_offset(address, 0);
  const int64_t bytes = ir::sign_extend(sum.offset, ir::bits_of(type(address)));
  if (sum.base == Value::None || bytes < -kMaxOffset || bytes >= kMaxOffset) return address;
  // Built directly: the rules would put a small offset back inside a narrowed sum.
  const unsigned depth = std::exchange(depth_, 1000);
  const Value exposed = offset(sum.base, bytes);
  depth_ = depth;
  return exposed;
}

}  // namespace warpsmith::opt
