// One pass over the blocks in order, so that operands are simplified before their users. An earlier instruction
// replaces an equal one that it dominates.
//
// Precondition: two loads are equal only if no join and no write to their state lies between them, a callee's included.
// An instruction that writes, polls or communicates is never merged. In an irreducible graph every block counts as
// reachable until the pass is over.
#include <algorithm>
#include <utility>

#include "ir/cfg.h"
#include "opt/passes.h"
#include "opt/simplifier.h"
#include "ptx/evaluate.h"

namespace warpsmith::opt {
namespace {

constexpr unsigned kMaxRuleDepth = 12;

constexpr bool kCommutes[] = {
#define OP(name, commutes) commutes,
#include "ir/ops.def"
#undef OP
};

// The low word of its result needs only the low words of its operands.
bool works_upward(Op op) {
  return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::And || op == Op::Or || op == Op::Xor ||
         op == Op::Shl || op == Op::Select;
}

}  // namespace

Simplifier::Simplifier(ir::Function& function)
    : Builder(function), reachable_(f.blocks.size()), versions_(f.blocks.size()) {
  facts_.reserve(f.insts.size() + f.insts.size() / 2);
  known_.reserve(f.insts.size() + f.insts.size() / 2);
  facts_.resize(f.insts.size(), {.high_unused = true});
  known_.resize(f.insts.size());
}

void Simplifier::survey() {
  size_t instructions = 0;
  const auto count = [this](Value value, bool needs_high) {
    Facts& facts = facts_[value];
    facts.uses += facts.uses < 100 ? 1 : 0;
    facts.high_unused &= !needs_high;
  };
  for (const ir::Block& each : f.blocks) {
    for (const Value phi : each.phis) {
      for (const Value input : f.operands(f[phi])) count(input, true);
    }
    count(each.condition, true);
    instructions += each.body.size();
  }
  for (auto each = f.blocks.rbegin(); each != f.blocks.rend(); ++each) {
    for (auto value = each->body.rbegin(); value != each->body.rend(); ++value) {
      const Inst& inst = f[*value];
      const bool needs_high = inst.op != Op::Low && !(works_upward(inst.op) && facts_[*value].high_unused);
      for (const Value operand : f.operands(inst)) count(operand, needs_high);
      count(inst.guard, true);
      ever_written_ |= f.effects(inst).writes;
    }
  }
  table_.resize(std::bit_ceil(2 * instructions + 16));
}

Value Simplifier::resolve(Value value) const {
  while (index_of(value) < facts_.size() && facts_[value].replacement != Value::None) value = facts_[value].replacement;
  return value;
}

void Simplifier::replace(Value value, Value with) {
  facts_[value].replacement = with;
  if (index_of(with) < facts_.size()) facts_[with].uses = std::min(100, facts_[with].uses + facts_[value].uses);
}

// The slot of the table that holds an equal instruction, or that would.
Value& Simplifier::numbered(const Inst& inst, uint32_t version) {
  const auto operands = f.operands(inst);
  uint64_t hash = (uint64_t{inst.attribute} << 8 | static_cast<uint8_t>(inst.op)) + (uint64_t{version} << 40);
  for (const Value operand : operands) hash = (hash ^ index_of(operand)) * 0x9e3779b97f4a7c15;
  for (size_t i = (hash * 0x9e3779b97f4a7c15) >> 36;; ++i) {
    Value& slot = table_[i & (table_.size() - 1)];
    if (slot == Value::None) return slot;
    const Inst& held = f[slot];
    if (held.op != inst.op || held.attribute != inst.attribute || held.type != inst.type || held.guard != inst.guard)
      continue;
    if (inst.pooled ? std::ranges::equal(operands, f.operands(held)) : held.args == inst.args && !held.pooled) {
      if (facts_[slot].version == version) return slot;
    }
  }
}

void Simplifier::keep(Value value) {
  f.blocks[block].body.push_back(value);
  if (4 * ++numbered_ < 3 * table_.size()) return;
  for (const Value held : std::exchange(table_, std::vector<Value>(2 * table_.size()))) {
    if (held != Value::None) numbered(f[held], facts_[held].version) = held;
  }
}

Value Simplifier::simplify_pure(Inst inst, Value existing) {
  auto& [a, b, c] = inst.args;
  if (kCommutes[static_cast<size_t>(inst.op)]) {
    // Floats keep their order, which decides what fuses and whose NaN survives.
    const bool by_id = inst.op < Op::FAdd && !f.is_constant(b) && b < a;
    if ((f.is_constant(a) && !f.is_constant(b)) || by_id) std::swap(a, b);
  }
  if (depth_ < kMaxRuleDepth) {
    ++depth_;
    const Value folded = fold(inst);
    --depth_;
    if (folded != Value::None) return folded;
  }
  const KnownBits bits = known_bits(f, known_, inst);
  if ((bits.zeros | bits.ones) == ir::mask_of(inst.type)) return f.constant(inst.type, bits.ones);
  Value& slot = numbered(inst, 0);
  if (slot != Value::None && f.dominates(f[slot].block, block)) {
    if (inst.op != Op::FMul || !inst.as<ir::FloatMode>().may_fuse) return slot;
    f.twin_products = true;
  }
  if (existing == Value::None) {
    existing = f.insts.add(inst);
    while (facts_.size() < f.insts.size()) {
      facts_.add({});
      known_.add({});
    }
  } else {
    f[existing].args = inst.args;
  }
  slot = existing;
  known_[existing] = bits;
  keep(existing);
  return existing;
}

Value Simplifier::make(Op op, Type type, uint32_t attribute, Value a, Value b, Value c) {
  return simplify_pure(
      {.op = op, .type = type, .attribute = attribute, .args = {a, b, c}, .block = block, .origin = origin},
      Value::None);
}

// Gives true if the instruction is gone.
bool Simplifier::simplify_access(Value value) {
  const ir::Operation& operation = f.operation(f[value]);
  const auto rewrite = [&](size_t index, auto how) {
    const Value better = how(f.operands(f[value])[index]);
    f.operands(f[value])[index] = better;
  };
  const auto expose = [this](Value address) { return expose_offset(address); };
  if (f[value].op == Op::Intrinsic) {
    if (const auto inputs = f.operands(f[value]); inputs.size() == 1 && f.is_constant(inputs[0])) {
      if (const auto bits = ptx::evaluate(*operation.spelling, f[inputs[0]].bits())) {
        replace(value, f.constant(type(value), *bits));
        return true;
      }
    }
    for (size_t group = 0, index = 0; (operation.addresses >> group) != 0; index += operation.inputs[group++]) {
      if ((operation.addresses >> group & 1) != 0) rewrite(index, expose);
    }
    return false;
  }
  rewrite(0, expose);
  if (f[value].op == Op::Store && operation.bytes < 4) {
    rewrite(1, [&](Value word) { return narrow(word, (1U << 8 * operation.bytes) - 1); });
  }
  const Value address = f.operands(f[value])[0];
  const bool in_bank = operation.space == ir::Space::Const || operation.space == ir::Space::Param;
  if (!in_bank || !f.is_constant(address) || operation.bytes < 4 || f[address].bits() % 4 != 0 ||
      f[address].bits() + operation.bytes > 0x10000) {
    return false;
  }
  const uint16_t bank = operation.space == ir::Space::Const ? 3 : 0;
  for (uint32_t i = 0; i < f[value].results; ++i) {
    replace(ir::result(value, i), f.bank({static_cast<uint16_t>(f[address].bits() + 4 * i), bank}));
  }
  return true;
}

void Simplifier::visit_operation(Value value) {
  const uint32_t results = f[value].results;
  if (const Value guard = f[value].guard = resolve(f[value].guard); f.is_constant(guard)) {
    f[value].guard = Value::None;
    if (f[guard].bits() == 0) {
      for (uint32_t i = 0; i < results; ++i) replace(ir::result(value, i), f.undefined(type(ir::result(value, i))));
      return;
    }
  }
  if (f[value].op >= Op::Load && f[value].op <= Op::Intrinsic && simplify_access(value)) return;
  const ir::Effects effects = f.effects(f[value]);
  Versions& versions = versions_[block];
  uint32_t version = 0;
  clock_ += effects.writes != 0 ? 1 : 0;
  for (size_t i = 0; i < versions.size(); ++i) {
    if ((effects.reads >> i & 1) != 0) version = std::max(version, versions[i]);
    if ((effects.writes >> i & 1) != 0) versions[i] = clock_;
  }
  if (effects.writes == 0 && effects.flags == 0 && f[value].op != Op::Arguments) {
    Value& slot = numbered(f[value], version);
    if (slot != Value::None && f.dominates(f[slot].block, block) && f[slot].results == results) {
      for (uint32_t i = 0; i < results; ++i) replace(ir::result(value, i), ir::result(slot, i));
      return;
    }
    slot = value;
    facts_[value].version = version;
  }
  known_[value] = known_bits(f, known_, f[value]);
  keep(value);
}

void Simplifier::visit(Value value) {
  for (Value& operand : f.operands(f[value])) operand = resolve(operand);
  const Inst inst = f[value];
  origin = inst.origin;
  if (inst.op >= Op::Load || inst.op == Op::Sample || inst.op == Op::Arguments) return visit_operation(value);
  const bool only_low = inst.type == Type::B64 && facts_[value].high_unused && works_upward(inst.op);
  const Value better = only_low ? pack(low_word_of(inst), f.undefined(Type::B32)) : simplify_pure(inst, value);
  if (better != value) replace(value, better);
}

void Simplifier::visit_phis() {
  const std::vector<ir::BlockId>& predecessors = f.blocks[block].predecessors;
  std::erase_if(f.blocks[block].phis, [&](Value phi) {
    Value only = Value::None;
    bool several = false;
    bool undefined = false;
    const auto inputs = f.operands(f[phi]);
    for (size_t i = 0; i < inputs.size(); ++i) {
      inputs[i] = resolve(inputs[i]);
      if (inputs[i] == phi || (predecessors[i] < block && !reachable_[predecessors[i]])) continue;
      if (f[inputs[i]].op == Op::Undef) {
        undefined = true;
      } else {
        several |= only != Value::None && only != inputs[i];
        only = inputs[i];
      }
    }
    const ir::BlockId home = f[only].block;
    const bool available = home == ir::kNoBlock || (home < block && (!undefined || f.dominates(home, block)));
    if (several || !available) {
      known_[phi] = known_bits(f, known_, f[phi]);
      return false;
    }
    replace(phi, only == Value::None ? f.undefined(type(phi)) : only);
    return true;
  });
}

void Simplifier::visit_block() {
  ir::Block& current = f.blocks[block];
  if (current.predecessors.size() == 1 && current.predecessors[0] < block) {
    versions_[block] = versions_[current.predecessors[0]];
  } else {
    ++clock_;
    for (size_t i = 0; i < versions_[block].size(); ++i)
      versions_[block][i] = (ever_written_ >> i & 1) != 0 ? clock_ : 0;
  }
  visit_phis();
  old_body_.assign(current.body.begin(), current.body.end());
  current.body.clear();
  for (const Value value : old_body_) visit(value);
  current.condition = resolve(current.condition);
  if (current.condition != Value::None && f[current.condition].op <= Op::Undef) {
    ir::remove_edge(f, block, current.successors[f[current.condition].bits() != 0 ? 1 : 0]);
    edges_changed_ = true;
  }
}

void Simplifier::run() {
  survey();
  for (block = 0; block < f.blocks.size(); ++block) {
    const auto& from = f.blocks[block].predecessors;
    reachable_[block] = block == 0 || f.irreducible ||
                        std::any_of(from.begin(), from.end(), [this](ir::BlockId id) { return reachable_[id]; });
    if (reachable_[block]) visit_block();
  }
  for (const ir::Block& each : f.blocks) {
    for (const Value phi : each.phis) {
      for (Value& input : f.operands(f[phi])) input = resolve(input);
    }
  }
  if (edges_changed_) ir::order_blocks(f);
  ir::merge_blocks(f);
}

void simplify(ir::Function& f) { Simplifier(f).run(); }

}  // namespace warpsmith::opt
