// Loop-invariant code motion. Producers have hoisted what they could see, so this is for what expansions add, such as
// a divisor's reciprocal.
//
// Precondition: edges are normalised, so each natural loop has a preheader. Only pure instructions move, and no load
// does, so it does not matter what the loop calls, polls or writes. An irreducible cycle is no loop here.
#include <algorithm>

#include "analysis/aliasing.h"
#include "analysis/loops.h"
#include "opt/passes.h"

namespace warpsmith::opt {
namespace {

using ir::BlockId;
using ir::kNoBlock;
using ir::Value;

constexpr int kMaxLevels = 4;

// Leaves only loops that would have run it on every iteration.
BlockId outermost_place(const ir::Function& f, const ir::Inst& inst) {
  BlockId place = inst.block;
  for (int level = 0; level < kMaxLevels && f.blocks[place].loop != kNoBlock; ++level) {
    const analysis::Loop loop(f, f.blocks[place].loop);
    const auto inside = [&](Value operand) { return f.in_loop(f[operand].block, loop.header); };
    if (std::ranges::any_of(f.operands(inst), inside) || !f.dominates(place, loop.latch)) break;
    place = loop.preheader;
  }
  return place;
}

}  // namespace

void hoist_invariants(ir::Function& f) {
  for (BlockId id = 0; id < f.blocks.size(); ++id) {
    if (f.blocks[id].loop == kNoBlock) continue;
    std::erase_if(f.blocks[id].body, [&](Value value) {
      if (!analysis::is_speculatable(f, f[value])) return false;
      const BlockId place = outermost_place(f, f[value]);
      if (place == id) return false;
      f.place(value, place);
      f.blocks[place].body.push_back(value);
      return true;
    });
  }
}

}  // namespace warpsmith::opt
