// Natural loops. order_blocks() finds them, and this says what they look like. An irreducible cycle is no loop here:
// cycles.h knows those.
#pragma once

#include <optional>

#include "ir/ir.h"

namespace warpsmith::analysis {

inline bool heads_loop(const ir::Function& f, ir::BlockId block) { return f.blocks[block].loop == block; }

// With normalised edges a header has two predecessors: the preheader, and the latch, whose edge is the back edge.
struct Loop {
  Loop(const ir::Function& f, ir::BlockId header);

  ir::BlockId header, preheader, latch;
  size_t entry_edge, back_edge;  // among the header's predecessors, and so among each phi's inputs
};

// A warm loop whose header is its whole body and ends in its only test, with an empty latch after it:
//
//   header: ...
//           branch %more, latch, exit
//   latch:  jump header
struct SimpleLoop : Loop {
  ir::BlockId exit;
  bool repeats_if;  // the value of the header's condition for which it goes round again
};
std::optional<SimpleLoop> simple_loop_at(const ir::Function& f, ir::BlockId header);

// What one iteration of a simple loop does.
struct LoopBody {
  LoopBody(const ir::Function& f, const SimpleLoop& loop);

  int64_t size = 1;              // in instructions that make code, with the branch
  std::vector<ir::Value> loads;  // that may go to global memory
  int64_t words = 0;             // that those give
  bool loads_overlap = false;    // there are some, and they may start before the iteration before has ended
  ir::Behaviours behaviours;
};

}  // namespace warpsmith::analysis
