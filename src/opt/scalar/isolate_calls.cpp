// Gives each call a block of its own, so that a reconvergence point can follow it. Code that runs in lockstep needs
// one there, since a callee may let its threads return at different times.
//
// Precondition: no pass that merges blocks runs between this and the planning of reconvergence.
#include <algorithm>
#include <utility>

#include "ir/cfg.h"
#include "opt/passes.h"

namespace warpsmith::opt {

void isolate_calls(ir::Function& f) {
  // The slow path of an expansion has its join right behind it.
  const auto is_call = [&f](ir::Value value) {
    return f[value].op == ir::Op::Call && !f[value].as<ir::Callee>().computes_only;
  };
  const size_t count = f.blocks.size();
  for (ir::BlockId id = 0; id < count; ++id) {
    if (f.blocks[id].doomed || std::ranges::none_of(f.blocks[id].body, is_call)) continue;
    ir::BlockId last = id;
    const auto start_block = [&] {
      const ir::BlockId next = f.add_block();
      ir::hand_over_successors(f, last, next);
      f.blocks[last].condition = ir::Value::None;
      f.add_edge(std::exchange(last, next), next);
    };
    for (const ir::Value value : std::exchange(f.blocks[id].body, {})) {
      if (is_call(value)) start_block();
      f.place(value, last);
      f.blocks[last].body.push_back(value);
      if (is_call(value)) start_block();
    }
  }
  if (f.blocks.size() != count) ir::order_blocks(f);
}

}  // namespace warpsmith::opt
