#include "ir/ir.h"

#include <algorithm>
#include <utility>

namespace warpsmith::ir {
namespace {

size_t leaf_hash(const Inst& leaf) {
  const uint64_t kind = uint64_t{static_cast<uint8_t>(leaf.op)} << 2 | static_cast<uint8_t>(leaf.type);
  return ((leaf.bits() + (kind << 24)) * 0x9e3779b97f4a7c15) >> 37;
}

}  // namespace

void Function::set_operands(Inst& inst, std::span<const Value> values) {
  if (values.size() <= inst.args.size()) {
    const auto at = [values](size_t i) { return i < values.size() ? values[i] : Value::None; };
    inst.args = {at(0), at(1), at(2)};
    inst.pooled = false;
    return;
  }
  inst.args = {Value(pool.size()), Value(values.size())};
  inst.pooled = true;
  pool.insert(pool.end(), values.begin(), values.end());
}

Effects Function::declared_effects(const Inst& inst) const {
  switch (inst.op) {
    case Op::Probe: return {.writes = state::kOrder};
    case Op::Sample:
      if (inst.as<SpecialId>().passive) return {state::kAll, state::kOrder, Effects::kBoundary, Agreement::Never};
      return {state::kAll, state::kOrder, Effects::kBoundary | Effects::kPolls, Agreement::Never};
    case Op::Polled: return {.flags = Effects::kPolls};
    case Op::Call: return summary(inst.as<Callee>()).effects;
    case Op::Return:
    case Op::Exit:
    case Op::Trap: return {state::kAll, state::kAll, Effects::kBoundary};
    default: return operation(inst).effects;
  }
}

Summary Function::summary(Callee callee) const {
  if (callee.computes_only) return {.effects = {0, 0, Effects::kUnbounded, Agreement::Never}, .returns = true};
  if (callee.of_driver) return {.effects = kUnseenCallee.effects, .traps = true, .returns = !callee.never_returns};
  return callee.external || callee.index >= callees.size() ? kUnseenCallee : callees[callee.index];
}

Summary Function::summary(const Inst& inst) const {
  if (inst.op == Op::Call) return summary(inst.as<Callee>());
  const Effects own = effects(inst);
  const bool has_operation = inst.op == Op::Load || inst.op == Op::Intrinsic;
  return {.effects = own,
          .sync = has_operation ? operation(inst).sync : uint8_t{0},
          .waits = own.has(Effects::kAligned | Effects::kBlocks | Effects::kYields | Effects::kPolls),
          .exits = inst.op == Op::Exit,
          .traps = inst.op == Op::Trap,
          .returns = inst.op != Op::Exit && inst.op != Op::Trap};
}

Value Function::intern(const Inst& leaf) {
  const auto slot_of = [this](const Inst& wanted) -> Value& {
    for (size_t i = leaf_hash(wanted);; ++i) {
      Value& slot = leaves_[i & (leaves_.size() - 1)];
      const Inst& held = insts[slot];
      if (slot == Value::None || (held.bits() == wanted.bits() && held.op == wanted.op && held.type == wanted.type)) {
        return slot;
      }
    }
  };
  if (2 * leaf_count_ >= leaves_.size()) {
    const std::vector<Value> old =
        std::exchange(leaves_, std::vector<Value>(std::max<size_t>(128, 4 * leaves_.size())));
    for (const Value value : old) {
      if (value != Value::None) slot_of(insts[value]) = value;
    }
  }
  Value& slot = slot_of(leaf);
  if (slot == Value::None) {
    slot = insts.add(leaf);
    ++leaf_count_;
  }
  return slot;
}

Value Function::constant(Type type, uint64_t bits) {
  bits &= mask_of(type);
  return intern({.op = Op::Const,
                 .type = type,
                 .attribute = static_cast<uint32_t>(bits),
                 .args = {Value::None, Value::None, Value(bits >> 32)}});
}

Value Function::bank(BankAddress address) {
  return intern({.op = Op::Bank, .type = Type::B32, .attribute = to_attribute(address)});
}

Value Function::undefined(Type type) { return intern({.op = Op::Undef, .type = type}); }

Value Function::add_phi(BlockId block, Type type, std::span<const Value> inputs) {
  const Value phi = insts.add({.op = Op::Phi, .type = type, .block = block});
  set_operands(insts[phi], inputs);
  blocks[block].phis.push_back(phi);
  return phi;
}

void Function::place(Value instruction, BlockId block) {
  for (uint32_t i = 0; i < std::max<uint32_t>(1, insts[instruction].results); ++i) {
    insts[result(instruction, i)].block = block;
  }
}

BlockId Function::add_block() {
  blocks.emplace_back();
  return static_cast<BlockId>(blocks.size() - 1);
}

void Function::add_edge(BlockId from, BlockId to) {
  blocks[from].successors.push_back(to);
  blocks[to].predecessors.push_back(from);
}

}  // namespace warpsmith::ir
