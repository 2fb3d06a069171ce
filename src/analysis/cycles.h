// Where control can go round again, in reducible and irreducible graphs alike. Passes ask this, and do not reason from
// block numbers themselves.
//
// Blocks must be in order, so that every cycle has a retreating edge: one that leads to a block that is not later. Each
// such edge spans a run of blocks, and a path can get back past a block only along an edge that spans it. The answers
// are exact for natural loops, and err towards more cycles in an irreducible graph.
#pragma once

#include "ir/ir.h"

namespace warpsmith::analysis {

constexpr bool is_retreating(ir::BlockId from, ir::BlockId to) { return from >= to; }
// Whether a retreating edge leads to the block.
bool heads_cycle(const ir::Function& f, ir::BlockId block);

class Cycles {
 public:
  explicit Cycles(const ir::Function& f);

  // Whether a thread may run the block twice in one call of the function.
  bool may_repeat(ir::BlockId block) const { return blocks_[block].may_repeat; }
  // No path from `block` leads to a block before this one.
  ir::BlockId first_reached(ir::BlockId block) const { return blocks_[block].first_reached; }
  // Whether an edge from `end` or later leads to a block strictly between the two.
  bool is_reentered(ir::BlockId start, ir::BlockId end) const { return blocks_[end].last_reentry > start; }

 private:
  struct Facts {
    bool may_repeat = false;
    ir::BlockId first_reached = 0;
    ir::BlockId last_reentry = 0;  // the latest earlier block that an edge from here or later leads to
  };
  std::vector<Facts> blocks_;
};

}  // namespace warpsmith::analysis
