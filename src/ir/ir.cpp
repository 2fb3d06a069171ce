#include "ir/ir.h"
#include "support/hash_map.h"

#include <algorithm>
#include <utility>

namespace warpsmith::ir {
namespace {

struct LeafKey {
  uint64_t bits;
  Op op;
  Type type;

  friend bool operator==(const LeafKey&, const LeafKey&) = default;
};

struct OperationKey {
  Op op;
  GroupSizes groups;
  Attributes attributes;

  friend bool operator==(const OperationKey&, const OperationKey&) = default;
};

struct KeyHash {
  size_t operator()(const LeafKey& key) const {
    return hash_of(key.bits + (uint64_t{index_of(key.type)} << 60), key.op);
  }
  // Of the fields that tell most operations apart.
  size_t operator()(const OperationKey& key) const {
    const Attributes& a = key.attributes;
    const auto byte = [](auto field) { return static_cast<uint8_t>(field); };
    const std::array fields{byte(key.op), byte(a.space), a.bytes,           byte(a.type),
                            byte(a.from), byte(a.scope), byte(a.reduction), byte(a.shape.n)};
    return hash_of(std::bit_cast<uint64_t>(fields), a.flags.bits());
  }
};

}  // namespace

struct Function::Tables {
  HashMap<LeafKey, Value, KeyHash> leaves{128};
  HashMap<OperationKey, uint32_t, KeyHash> operations{16};
};

Function::Function() : tables_(std::make_unique<Tables>()) {}
Function::Function(Function&&) noexcept = default;
Function& Function::operator=(Function&&) noexcept = default;
Function::~Function() = default;

uint32_t Function::intern(Op op, const Attributes& attributes, GroupSizes groups) {
  assert(has_attributes(op));
  const auto [entry, added] = tables_->operations.try_emplace({op, groups, attributes}, operations.size());
  if (!added) return entry->second;
  const auto [effects, sync] = effects_of(op, attributes);
  uint8_t addresses = 0;
  const std::span<const Slot> slots = operand_slots(op);
  for (size_t i = 0; i < slots.size(); ++i) addresses |= slots[i].is_address() ? 1U << i : 0;
  operations.push_back({attributes, op, groups, effects, sync, addresses});
  return entry->second;
}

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

Effects Function::core_effects(const Inst& inst) const {
  if (inst.op == Op::Call) return summary(inst.as<Callee>()).effects;
  Effects effects = declared_effects(inst.op).effects;
  if (inst.op == Op::Sample && inst.as<SpecialId>().passive) effects.flags = effects.flags.without(Effects::kPolls);
  return effects;
}

Summary Function::summary(Callee callee) const {
  if (callee.computes_only) return {.effects = {{}, {}, Effects::kUnbounded, Agreement::Never}, .returns = true};
  if (callee.of_driver) return {.effects = kUnseenCallee.effects, .traps = true, .returns = !callee.never_returns};
  return callee.external || callee.index >= callees.size() ? kUnseenCallee : callees[callee.index];
}

Summary Function::summary(const Inst& inst) const {
  if (inst.op == Op::Call) return summary(inst.as<Callee>());
  const Effects own = effects(inst);
  return {.effects = own,
          .sync = has_attributes(inst.op) ? operation(inst).sync : Syncs(),
          .waits = own.has(Effects::kAligned | Effects::kBlocks | Effects::kYields | Effects::kPolls),
          .exits = inst.op == Op::Exit,
          .traps = inst.op == Op::Trap,
          .returns = inst.op != Op::Exit && inst.op != Op::Trap};
}

Value Function::intern(const Inst& leaf) {
  const auto [entry, added] = tables_->leaves.try_emplace({leaf.bits(), leaf.op, leaf.type}, Value{insts.size()});
  return added ? insts.add(leaf) : entry->second;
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
  assert(to != 0 && "the entry has no predecessor");
  blocks[from].successors.push_back(to);
  blocks[to].predecessors.push_back(from);
}

}  // namespace warpsmith::ir
