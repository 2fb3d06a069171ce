// A wait for an mbarrier is a loop, but a pipeline that keeps up passes its first test. Peeled off, that test can start
// among the work before it, and the loop moves out of the way:
//
//   wait: %p = mbarrier_test %a, %phase, %limit            %q = mbarrier_test %a, %phase
//         branch %p, done, wait                            branch %q, done, wait
//                                                    wait: as before, but cold
//
// The peeled test has no time limit, since failing early only leads to the loop.
//
// Precondition: edges are normalised. The loop carries no value and does nothing but test, and only its own branch
// reads the result, so nothing after it can tell which copy passed.
#include "analysis/loops.h"
#include "analysis/uses.h"
#include "ir/builder.h"
#include "ir/cfg.h"
#include "ir/patterns.h"
#include "opt/passes.h"

namespace warpsmith::opt {
namespace {

using ir::Value;

// The test that the loop repeats until it passes, or None if the loop does anything else.
Value only_test(const ir::Function& f, const analysis::SimpleLoop& loop) {
  const ir::Block& header = f.blocks[loop.header];
  const Value inverse = ir::match_invert(f, header.condition);
  const bool is_inverted = inverse != Value::None;
  const Value test = is_inverted ? inverse : header.condition;
  const bool is_wait = f[test].op == ir::Op::MbarrierTest && f[test].block == loop.header &&
                       f[test].guard == Value::None && loop.repeats_if == is_inverted;
  return is_wait && header.phis.empty() && header.body.size() == (is_inverted ? 2 : 1) ? test : Value::None;
}

void peel(ir::Function& f, const analysis::SimpleLoop& loop, Value test) {
  ir::Builder builder(f);
  builder.block = loop.preheader;
  builder.origin = f[test].origin;
  const ir::Attributes attributes = f.operation(f[test]);
  const auto [address, phase, limit] = f[test].args;
  const Value first = builder.emit(ir::Op::MbarrierTest, attributes, {address, phase}, {ir::Type::Pred});
  ir::Block& before = f.blocks[loop.preheader];
  before.condition = first;
  before.origin = f.blocks[loop.header].origin;
  before.successors = {loop.exit, loop.header};
  f.blocks[loop.exit].predecessors.push_back(loop.preheader);
  f.blocks[loop.header].cold = true;
}

}  // namespace

bool peel_waits(ir::Function& f) {
  if (!f.has_mbarriers) return false;
  const auto uses = analysis::count_uses(f);
  bool changed = false;
  for (ir::BlockId id = 0; id < f.blocks.size(); ++id) {
    const auto loop = analysis::simple_loop_at(f, id);
    const Value test = loop ? only_test(f, *loop) : Value::None;
    if (test == Value::None || uses[test] != 1 || uses[f.blocks[id].condition] != 1 ||
        !f.blocks[loop->exit].phis.empty())
      continue;
    peel(f, *loop, test);
    changed = true;
  }
  if (changed) ir::order_blocks(f);
  return changed;
}

}  // namespace warpsmith::opt
