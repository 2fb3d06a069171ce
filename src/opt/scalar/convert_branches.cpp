// If-conversion (Allen et al., "Conversion of Control Dependence to Data Dependence", 1983). Pure instructions run
// whichever way the branch would have gone, the others get a guard, and phis become selections:
//
//   branch %p, b1, b2                              %a = add %x, 1
//   b1: %a = add %x, 1; store %q, %a     gives     store %q, %a if %p
//   b2: %v = phi [%x, b0], [%a, b1]                %v = select %p, %a, %x
//
// Precondition: only the branch enters an arm, and the arm has no call and nothing that waits for or communicates with
// other threads. A pure instruction cannot fault, so it may run where the program would not have run it. A load never
// does.
#include <algorithm>

#include "analysis/aliasing.h"
#include "analysis/regions.h"
#include "ir/builder.h"
#include "ir/cfg.h"
#include "ir/patterns.h"
#include "opt/passes.h"

namespace warpsmith::opt {
namespace {

using ir::BlockId;
using ir::kNoBlock;
using ir::Op;
using ir::Value;

// A divergent branch costs about as much as this many instructions. One around a load also keeps it from being issued
// together with its neighbours.
constexpr unsigned kBudget = 10;
constexpr unsigned kBudgetWithLoad = 24;
// The arm that starts a pipeline's next copies runs in nearly every iteration, and its branch cuts the arithmetic in
// two.
constexpr unsigned kBudgetWithCopy = 64;
// Where threads diverge, a warp often runs both arms anyway.
constexpr unsigned kBudgetIfDivergent = 20;
constexpr int kMaxNesting = 3;

class Converter : ir::Builder {
 public:
  Converter(ir::Function& function, unsigned percent) : Builder(function), percent_(percent) {}

  bool run() {
    bool changed = false;
    for (block = 0; block < f.blocks.size(); ++block) changed |= convert();
    if (changed) {
      ir::order_blocks(f);
      ir::merge_blocks(f);
    }
    return changed;
  }

 private:
  // Floats are data, which differs between threads. Integers may well be sizes and counters, which do not.
  bool tests_data(Value condition) const {
    const Value inverse = match_invert(f, condition);
    return f[inverse == Value::None ? condition : inverse].op == Op::FCompare;
  }

  bool can_take_guard(const ir::Inst& inst) const {
    return f.effects(inst).flags.without(ir::Effects::kPolls).empty() &&
           !ir::is_kind<ir::Kind::Marker, ir::Kind::Call, ir::Kind::Terminator>(inst.op);
  }

  // A sign rides on its user's operand.
  static unsigned cost_of(Op op) {
    return has(op, ir::Property::Free) || op == Op::FNeg || op == Op::FAbs ? 0 : is_intrinsic(op) ? 2 : 1;
  }

  bool affordable(std::span<const BlockId> arms) const {
    unsigned cost = 0;
    const bool both_work = arms.size() == 2 && !f.blocks[arms[0]].body.empty() && !f.blocks[arms[1]].body.empty();
    unsigned budget = both_work && tests_data(f.blocks[block].condition) ? kBudgetIfDivergent : kBudget;
    for (const BlockId arm : arms) {
      for (const Value value : f.blocks[arm].body) {
        const ir::Inst& inst = f[value];
        if (!can_take_guard(inst)) return false;
        if (analysis::is_global_load(f, inst)) budget = std::max(budget, kBudgetWithLoad);
        if (inst.op == Op::AsyncCopy) budget = kBudgetWithCopy;
        cost += cost_of(inst.op);
        if (100 * cost > percent_ * kBudgetWithCopy) return false;
      }
    }
    return 100 * cost <= percent_ * budget;
  }

  void absorb(BlockId arm, bool taken) {
    Value guard = Value::None;
    for (const Value value : f.blocks[arm].body) {
      if (!analysis::is_speculatable(f, f[value])) {
        if (guard == Value::None) guard = taken ? f.blocks[block].condition : invert(f.blocks[block].condition);
        const Value both = f[value].guard == Value::None ? guard : binary(Op::And, guard, f[value].guard);
        f[value].guard = both;
      }
      f.place(value, block);
      f.blocks[block].body.push_back(value);
    }
  }

  bool convert() {
    const auto [join, arms] = analysis::diamond_at(f, block);
    if (join == kNoBlock || ir::is_wide_join(f.blocks[join]) || !affordable(arms)) return false;
    const BlockId yes = f.blocks[block].successors[0], no = f.blocks[block].successors[1];
    const size_t from_yes = ir::edge_index(f, yes == join ? block : yes, join);
    const size_t from_no = ir::edge_index(f, no == join ? block : no, join);
    const auto differs = [&](Value phi) { return f.operands(f[phi])[from_yes] != f.operands(f[phi])[from_no]; };
    if (std::ranges::count_if(f.blocks[join].phis, differs) > kBudget) return false;
    origin = f.blocks[block].origin;
    for (const BlockId arm : arms) absorb(arm, arm == yes);
    merge_inputs(join, from_yes, from_no);
    for (const BlockId arm : arms) f.blocks[arm] = {};
    f.blocks[block].successors = {join};
    f.blocks[block].condition = Value::None;
    return true;
  }

  // The edge from this block takes the place of the first, and the second goes.
  void merge_inputs(BlockId join, size_t from_yes, size_t from_no) {
    const Value condition = f.blocks[block].condition;
    ir::Block& target = f.blocks[join];
    for (const Value phi : target.phis) {
      std::vector<Value> inputs(f.operands(f[phi]).begin(), f.operands(f[phi]).end());
      if (inputs.size() == 2) {
        f[phi] = {.op = Op::Select,
                  .type = type(phi),
                  .args = {condition, inputs[from_yes], inputs[from_no]},
                  .block = block,
                  .origin = origin};
        f.blocks[block].body.push_back(phi);
        continue;
      }
      inputs[from_yes] = select(condition, inputs[from_yes], inputs[from_no]);
      inputs.erase(inputs.begin() + static_cast<ptrdiff_t>(from_no));
      f.set_operands(f[phi], inputs);
    }
    if (target.predecessors.size() == 2) target.phis.clear();
    target.predecessors[from_yes] = block;
    target.predecessors.erase(target.predecessors.begin() + static_cast<ptrdiff_t>(from_no));
  }

  unsigned percent_;
};

}  // namespace

bool convert_branches(ir::Function& f, unsigned percent) {
  int rounds = 0;
  while (rounds < kMaxNesting && Converter(f, percent).run()) ++rounds;
  return rounds > 0;
}

}  // namespace warpsmith::opt
