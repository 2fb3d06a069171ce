// Infers address spaces, as in Wu et al., "gpucc: An Open-Source GPGPU Compiler" (2016). It is an optimistic forward
// analysis: phis only ever lose knowledge, and a function that does not settle soon has none.
//
//   %p = pointer<to_generic, shared> ...     a generic pointer to shared memory
//   %q = add %p, 64L                         still one
//   %r = select %c, %q, %parameter           unknown
//
// Assumes: an offset keeps a generic pointer in its space, unless it was worked out from another generic pointer. In a
// cluster only a small constant does, since the shared memory of the other blocks lies a mere 16 MiB away.
#include "analysis/provenance.h"

#include <algorithm>
#include <utility>

#include "ir/patterns.h"
#include "target/target.h"

namespace warpsmith::analysis {
namespace {

using ir::Op;
using ir::Space;
using ir::Type;
using ir::Value;
using Kind = Provenance::Kind;

constexpr int kMaxSweeps = 16;
constexpr uint64_t kLargestMask = 0xffff;  // the bits that rounding or swizzling an address may change
constexpr uint64_t kNearBytes = 1 << 23;   // half of a window

Provenance opaque(Type type) { return {type == Type::B64 ? Kind::Unknown : Kind::Offset}; }
bool is_global(const Provenance& p) {
  return p.kind == Kind::Parameter || (p.is_pointer() && p.space == Space::Global);
}

// Whether a number that is made from this may be the distance between two windows.
bool carries_distance(const Provenance& p) { return p.is_pointer() ? p.generic : p.far; }

Provenance either(Provenance a, const Provenance& b, Type type) {
  if (a.kind == Kind::Unset || b.kind == Kind::Unset) return a.kind == Kind::Unset ? b : a;
  if (a.kind != b.kind && is_global(a) && is_global(b)) {
    a.kind = Kind::Parameter;
  } else if (a.kind != b.kind || a.space != b.space || a.generic != b.generic) {
    return {.kind = opaque(type).kind, .far = carries_distance(a) || carries_distance(b)};
  }
  a.certain &= b.certain;
  a.exact &= b.exact;
  a.remote &= b.remote;
  a.far |= b.far;
  if (a.root != b.root) a.root = Value::None;
  return a;
}

Provenance moved(Provenance base, const Provenance& by, Type type) {
  if (by.kind == Kind::Offset) return base;
  if (!base.is_pointer() || by.is_pointer()) return opaque(type);
  base.certain = false;
  return base;
}

class Analysis {
 public:
  explicit Analysis(const ir::Function& function) : table(function.insts.size()), f_(function) {
    for (uint32_t i = 1; i < f_.insts.size(); ++i) {
      const ir::Inst& inst = f_[Value{i}];
      const bool small = inst.op == Op::Const && inst.bits() + (uint64_t{1} << 31) < uint64_t{3} << 31;
      if (is_leaf(inst.op) || inst.op == Op::Result) table[Value{i}] = opaque(small ? Type::B32 : inst.type);
    }
    for (int sweeps = 1; sweep(); ++sweeps) {
      if (sweeps < kMaxSweeps) continue;
      table.assign(f_.insts.size(), {Kind::Unknown});
      break;
    }
  }

  IdVector<Value, Provenance> table;

 private:
  bool sweep() {
    bool changed = false;
    for (const ir::Block& block : f_.blocks) {
      for (const Value phi : block.phis) {
        Provenance all = table[phi];
        for (const Value input : f_.operands(f_[phi])) all = either(all, choice(input), f_[phi].type);
        if (all.kind == Kind::Unset) all = opaque(f_[phi].type);
        changed |= std::exchange(table[phi], all) != all;
      }
      for (const Value value : block.body) table[value] = with_distance(f_[value], compute(value));
    }
    return changed;
  }

  // An undefined alternative may be taken for anything.
  Provenance choice(Value value) const { return f_[value].op == Op::Undef ? Provenance{} : table[value]; }

  Provenance with_distance(const ir::Inst& inst, Provenance made) const {
    if (is_opaque(inst.op) || inst.op == Op::Pointer) return made;
    if (made.is_pointer() || made.kind == Kind::Parameter) {
      if (inst.op != Op::Add && inst.op != Op::Sub) return made;
      for (const Value operand : f_.operands(inst)) made.far |= may_carry_away(operand, made);
      return made;
    }
    const bool is_small = inst.op == Op::And && f_.is_constant(inst.args[1]) && f_[inst.args[1]].bits() <= kLargestMask;
    const auto carries = [this](Value operand) { return carries_distance(table[operand]); };
    made.far = !is_small && inst.type != Type::Pred && std::ranges::any_of(f_.operands(inst), carries);
    return made;
  }

  bool may_carry_away(Value offset, const Provenance& pointer) const {
    if (table[offset].kind != Kind::Offset) return false;
    if (table[offset].far) return true;
    if (is_global(pointer)) return false;
    if (!f_.is_constant(offset)) return f_.in_cluster && pointer.space == Space::Shared;
    return ((f_[offset].bits() + kNearBytes) & ir::mask_of(f_[offset].type)) >= 2 * kNearBytes;
  }

  Provenance compute(Value value) const {
    const ir::Inst& inst = f_[value];
    if (is_opaque(inst.op) || inst.pooled) return opaque(inst.type);
    const Provenance& a = table[inst.args[0]];
    const Provenance& b = table[inst.args[1]];
    switch (inst.op) {
      case Op::Pointer: return marked(value, b);
      case Op::Select: return either(b, choice(inst.args[2]), inst.type);
      case Op::Add: return b.is_pointer() || a.kind == Kind::Offset ? moved(b, a, inst.type) : moved(a, b, inst.type);
      case Op::Sub: return moved(a, b, inst.type);
      case Op::And:
      case Op::Or:
      case Op::Xor: return masked(inst, a);
      case Op::Low: return a.is_pointer() && !a.generic && !is_global(a) ? a : opaque(inst.type);
      case Op::Pack: return packed(inst, a);
      case Op::Shl:
        if (!f_.is_constant(inst.args[1]) || f_[inst.args[1]].bits() > 16) return opaque(inst.type);
        [[fallthrough]];
      case Op::Mul: return a.kind == Kind::Offset && b.kind == Kind::Offset ? a : opaque(inst.type);
      default: return opaque(inst.type);
    }
  }

  Provenance masked(const ir::Inst& inst, Provenance a) const {
    if (!f_.is_constant(inst.args[1])) return opaque(inst.type);
    const uint64_t bits = f_[inst.args[1]].bits();
    const uint64_t changed = (inst.op == Op::And ? ~bits : bits) & ir::mask_of(inst.type);
    if (changed > kLargestMask) return opaque(inst.op == Op::And && bits <= UINT32_MAX ? Type::B32 : inst.type);
    a.exact &= a.kind == Kind::Offset || a.kind == Kind::Unknown;
    return a;
  }

  Provenance packed(const ir::Inst& inst, const Provenance& low) const {
    const ir::Inst& first = f_[inst.args[0]];
    const ir::Inst& second = f_[inst.args[1]];
    if (first.op == Op::Low && second.op == Op::High && first.args[0] == second.args[0]) return table[first.args[0]];
    if (is_bits(f_, inst.args[1], 0) || (second.op == Op::ShrS && second.args[0] == inst.args[0])) return low;
    const auto at = first.as<ir::BankAddress>();
    const bool is_parameter = first.op == Op::Bank && second.op == Op::Bank &&
                              second.attribute == first.attribute + 4 && at.bank == 0 &&
                              at.offset >= f_.target->bank0.parameters;
    return is_parameter ? Provenance{.kind = Kind::Parameter, .root = inst.args[0]} : opaque(inst.type);
  }

  Provenance marked(Value value, const Provenance& source) const {
    const auto mark = f_[value].as<ir::PointerMark>();
    const auto space = static_cast<Space>(mark.space);
    if (mark.how == ir::PointerMark::kVariable) return {.kind = Kind::Pointer, .space = space, .root = value};
    if (mark.how == ir::PointerMark::kRemote) {
      return {Kind::Pointer, Space::SharedCluster, space == Space::Generic, true, source.exact, true,
              false,         source.root};
    }
    const bool to_generic = mark.how == ir::PointerMark::kToGeneric;
    const bool agrees =
        space == Space::Global ? is_global(source) : source.is_pointer() && ir::same_memory(source.space, space);
    // Leaving the generic space does not move an object: the access that follows is in the wrong place.
    const bool keeps = agrees || (source.is_pointer() && !to_generic);
    Provenance made = keeps ? source : Provenance{.space = space};
    made.kind = Kind::Pointer;
    made.generic = to_generic && space != Space::Global;
    if (agrees && to_generic && space == Space::SharedCluster) made.space = space;
    made.certain = agrees || !keeps;
    made.far |= to_generic && space == Space::Shared && !source.is_pointer() && f_.in_cluster;
    return made;
  }

  const ir::Function& f_;
};

}  // namespace

IdVector<Value, Provenance> find_provenance(const ir::Function& f) { return std::move(Analysis(f).table); }

}  // namespace warpsmith::analysis
