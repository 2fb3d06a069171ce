// Starts a load before a short branching region instead of after it, so that the region hides its latency. The
// scheduler cannot, since it works within blocks.
//
// Precondition: every thread that enters the region gets to the load, once, and no other thread does. So the region has
// one entry and one exit, and holds no call that may exit and no loop that may wait. Nothing in it writes what the load
// reads, and the load is weak.
#include <algorithm>

#include "analysis/aliasing.h"
#include "analysis/cycles.h"
#include "analysis/regions.h"
#include "opt/passes.h"

namespace warpsmith::opt {
namespace {

using ir::BlockId;
using ir::Value;

constexpr BlockId kMaxRegionBlocks = 16;
constexpr size_t kMaxSlice = 8;     // instructions that a load takes with it
constexpr uint32_t kMaxWords = 20;  // that wait in registers across one region

class Advancer {
 public:
  explicit Advancer(ir::Function& function) : f_(function) {}

  void advance(BlockId join) {
    join_ = join;
    start_ = f_.blocks[join].dominator;
    if (f_.blocks[join].cold || !is_closed_region()) return;
    uint32_t words = 0;
    for (const Value value : f_.blocks[join].body) {
      const ir::Inst& inst = f_[value];
      const ir::Effects effects = f_.effects(inst);
      note(effects);
      if (!analysis::is_global_load(f_, inst) || !effects.repeatable() || effects.reads.has(written_) ||
          words + inst.results > kMaxWords)
        continue;
      slice_.clear();
      if (!gather(value, 0)) continue;
      words += inst.results;
      for (const Value part : slice_) {
        f_.place(part, start_);
        f_.blocks[start_].body.push_back(part);
      }
    }
    if (words != 0) std::erase_if(f_.blocks[join].body, [&](Value value) { return f_[value].block != join; });
  }

 private:
  void note(ir::Effects effects) { written_ |= analysis::clobbered_by(effects); }

  bool is_closed_region() {
    if (join_ - start_ > kMaxRegionBlocks || f_.blocks[join_].predecessors.size() < 2 ||
        !analysis::is_single_entry_single_exit(f_, start_, join_))
      return false;
    written_ = {};
    bool loops = false, polls = false;
    for (BlockId id = start_ + 1; id < join_; ++id) {
      const ir::Block& block = f_.blocks[id];
      const bool heads_cycle = analysis::heads_cycle(f_, id);
      if (heads_cycle && !block.cold) return false;
      loops |= heads_cycle;
      for (const Value value : block.body) {
        note(f_.effects(f_[value]));
        polls |= f_.effects(f_[value]).has(ir::Effects::kPolls);
      }
    }
    return !loops || !polls;
  }

  // Adds what must move for `value` to be computed before the region, operands first.
  bool gather(Value value, size_t depth) {
    value = f_.producer(value);
    const ir::Inst& inst = f_[value];
    if (inst.block != join_ || std::ranges::find(slice_, value) != slice_.end()) return true;
    if (inst.op == ir::Op::Phi || depth > kMaxSlice || (depth != 0 && !f_.effects(inst).pure())) return false;
    const auto movable = [&](Value operand) { return gather(operand, depth + 1); };
    if (!std::ranges::all_of(f_.operands(inst), movable) || !movable(inst.guard)) return false;
    slice_.push_back(value);
    return slice_.size() <= kMaxSlice;
  }

  ir::Function& f_;
  BlockId start_ = 0, join_ = 0;
  ir::States written_;
  std::vector<Value> slice_;
};

}  // namespace

// Last first, so that a load can pass several regions.
void advance_loads(ir::Function& f) {
  Advancer advancer(f);
  for (auto id = static_cast<BlockId>(f.blocks.size()); id-- > 1;) advancer.advance(id);
}

}  // namespace warpsmith::opt
