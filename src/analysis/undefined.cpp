#include "analysis/undefined.h"

#include <algorithm>

namespace warpsmith::analysis {

using ir::Value;

// A search that finds a source takes all that it has passed for doubtful, so that no value is visited twice.
bool UndefinedValues::may_be_undefined(Value value) {
  states_.resize(f_.insts.size());
  std::vector<Value> passed;
  bool found = false;
  const auto reach = [&](Value operand) {
    const Value producer = f_.producer(operand);
    found |= states_[producer] == State::Doubtful;
    if (states_[producer] != State::Unseen) return;
    states_[producer] = State::Defined;
    passed.push_back(producer);
  };
  reach(value);
  for (size_t next = 0; next < passed.size() && !found; ++next) {
    const ir::Inst& inst = f_[passed[next]];
    found |= inst.op == ir::Op::Undef || inst.guard != Value::None;
    const auto operands = f_.operands(inst);
    for (size_t i = 0; i < operands.size(); ++i) {
      const ir::Inst& source = f_[f_.producer(operands[i])];
      // A selection by the same condition takes a guarded result only where it was made.
      const bool is_covered = inst.op == ir::Op::Select && i == 1 && source.guard == operands[0];
      is_covered ? void(std::ranges::for_each(f_.operands(source), reach)) : reach(operands[i]);
    }
  }
  for (const Value each : passed) states_[each] = found ? State::Doubtful : State::Defined;
  return found;
}

}  // namespace warpsmith::analysis
