// One pass from the last instruction to the first. What a loop carries round always matters.
#include "instrument/demand.h"

#include <algorithm>

#include "ir/patterns.h"

namespace warpsmith::instrument {
namespace {

using ir::Op;
using ir::Value;

constexpr Demand kAlways{true};
constexpr int kMaxDepth = 3;

class Analysis {
 public:
  explicit Analysis(const ir::Function& function) : table(function.insts.size()), f_(function) {
    for (ir::BlockId id = 0; id < f_.blocks.size(); ++id) feed_phis(id, true);
    for (auto id = static_cast<ir::BlockId>(f_.blocks.size()); id-- > 0;) {
      const ir::Block& block = f_.blocks[id];
      need(block.condition, kAlways);
      const Demand here = block.predecessors.size() == 1 ? along(kAlways, block.predecessors[0], id) : kAlways;
      std::for_each(block.body.rbegin(), block.body.rend(), [&](Value value) { visit(value, here); });
      feed_phis(id, false);
    }
  }

  IdVector<Value, Demand> table;

 private:
  // With too many conditions the farthest is forgotten, which only makes a value matter more often.
  Demand given(Demand demand, Value predicate, bool holds, int depth = 0) const {
    if (predicate == Value::None || !demand.used) return demand;
    const ir::Inst& inst = f_[predicate];
    if (const Value inverse = match_invert(f_, predicate); inverse != Value::None && depth < kMaxDepth) {
      return given(demand, inverse, !holds, depth + 1);
    }
    if (inst.op == (holds ? Op::And : Op::Or) && depth < kMaxDepth) {
      return given(given(demand, inst.args[0], holds, depth + 1), inst.args[1], holds, depth + 1);
    }
    auto& list = demand.conditions;
    if (std::ranges::count(list, Condition{predicate, holds}) != 0) return demand;
    if (list.full()) {
      std::shift_left(list.begin(), list.end(), 1);
      list.pop_back();
    }
    list.push_back({predicate, holds});
    return demand;
  }

  Demand along(const Demand& demand, ir::BlockId from, ir::BlockId to) const {
    return given(demand, f_.blocks[from].condition, f_.blocks[from].successors[0] == to);
  }

  // Keeps the conditions that all uses share.
  static void merge(Demand& into, const Demand& use) {
    if (!use.used) return;
    Demand shared = kAlways;
    for (const Condition& condition : use.conditions) {
      if (!into.used || std::ranges::count(into.conditions, condition) != 0) shared.conditions.push_back(condition);
    }
    into = shared;
  }
  void need(Value value, const Demand& use) { merge(table[value], use); }

  void feed_phis(ir::BlockId id, bool backward) {
    const ir::Block& block = f_.blocks[id];
    for (const Value phi : block.phis) {
      for (size_t i = 0; i < block.predecessors.size(); ++i) {
        if ((block.predecessors[i] >= id) != backward) continue;
        const bool same_iteration = !backward && block.loop != id && !f_.irreducible;
        need(f_.operands(f_[phi])[i], same_iteration ? along(table[phi], block.predecessors[i], id) : kAlways);
      }
    }
  }

  void visit(Value value, const Demand& here) {
    const ir::Inst& inst = f_[value];
    if (inst.op == Op::Probe) return;
    Demand demand;
    for (uint32_t i = 0; i < inst.results; ++i) merge(demand, table[ir::result(value, i)]);
    // Other threads may use what this one gives to a collective instruction.
    if (const ir::Effects effects = f_.effects(inst); !effects.removable() || (demand.used && !effects.flags.empty()))
      demand = here;
    need(inst.guard, demand);
    const auto operands = f_.operands(inst);
    for (size_t i = 0; i < operands.size(); ++i) {
      const bool is_choice = inst.op == Op::Select && i != 0;
      need(operands[i], is_choice ? given(demand, operands[0], i == 1) : given(demand, inst.guard, true));
    }
  }

  const ir::Function& f_;
};

}  // namespace

IdVector<Value, Demand> find_demand(const ir::Function& f) { return std::move(Analysis(f).table); }

}  // namespace warpsmith::instrument
