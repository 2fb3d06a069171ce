// Mutable variables while a function is being built, and their conversion to pruned SSA.
//
// Within a block a variable is simply its latest value. One that is read in another block is resolved on its own, by a
// walk over just the blocks where it is live. Those are visited in order, so no dominance frontiers are needed: a join
// gets a phi if its inputs differ, and a loop if it writes the variable.
#pragma once

#include "ir/builder.h"

namespace warpsmith::ir {

using VariableId = uint32_t;

class Variables {
 public:
  explicit Variables(Builder& builder) : builder_(builder) {}

  // Gives the first of `count` new variables.
  VariableId add(uint32_t count = 1);
  // In the builder's current block, which is never entered a second time.
  Value read(VariableId variable, Type type);
  void write(VariableId variable, Value value);

  // Orders the blocks, then replaces every Read.
  void build_ssa();

  struct Event {
    BlockId block;
    Value value;    // a Read, or the last value that the block wrote
    uint32_t list;  // twice its variable, and one more for a write
  };

 private:
  struct History {
    BlockId block = kNoBlock;  // where `value` holds
    Value value = Value::None;
    uint32_t last_write = 0;  // in events_
  };

  Builder& builder_;
  std::vector<History> histories_;
  std::vector<Event> events_{{kNoBlock}};
};

// Replaces each use of an Op::Read with what its first operand leads to.
void replace_reads(Function& f);

}  // namespace warpsmith::ir
