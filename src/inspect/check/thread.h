// Follows one thread through a function, as far as its number and the constants decide. Private to this folder.
#pragma once

#include "inspect/check/subject.h"

namespace warpsmith::inspect {

enum class Reach : uint8_t {
  No,
  Maybe,
  Yes,  // unless something that the whole block agrees on, such as a parameter, says otherwise
};

class Thread {
 public:
  static constexpr uint32_t kAny = UINT32_MAX;

  struct Cell {
    uint64_t bits = 0;  // for a rooted value, its distance from the root
    bool known = false;
    bool varies = true;  // between the threads of a block
  };

  // Starts as kAny, the thread of which nothing is known.
  // A cautious one does not take Reach::Yes past any condition that it cannot work out, even one that the block agrees
  // on.
  explicit Thread(const Subject& subject, bool cautious = false);

  // `number` counts through the block with x fastest. Where the shape is unknown, blocks are taken to be one row.
  void become(uint32_t number);
  // From now on, become() works out only what these values need, and the others keep their cells. Gives its cost.
  size_t focus(std::vector<Value> wanted);

  const Cell& operator[](Value value) const { return cells_[value]; }
  Reach reach(const Step& step) const { return past(reach_[step.block], step.guard, true); }
  Reach reach(BlockId block) const { return reach_[block]; }

 private:
  Reach past(Reach before, Value condition, bool sense) const;
  Reach along(BlockId from, BlockId to) const;
  Cell compute(Value value);
  Cell join(const ir::Inst& phi) const;
  Cell special(ir::SpecialId id) const;
  Cell space_test(const ir::Inst& inst) const;
  Cell arithmetic(Value value);

  const Subject& s_;
  const ir::Function& f_;
  bool cautious_;
  uint32_t number_ = kAny;
  bool one_row_ = true;
  IdVector<Value, Cell> cells_;
  std::vector<Reach> reach_;
  std::vector<Value> work_;  // in order
  ir::Function constants_;   // the operands of the instruction at hand
};

}  // namespace warpsmith::inspect
