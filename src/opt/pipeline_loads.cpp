// Makes a loop of one block load each pass's data during the pass before, so that its work hides the wait.
//
// The first loads go before the loop. The others go at the end of the body, guarded by its own test, so no load runs
// that would not have. From there the scheduler lifts them as soon as the old data has been read.
//
// Precondition: edges are normalised, and the loop has no call and no poll. Nothing in it writes what the loads read,
// and a barrier in it counts as a write unless mark_local_barriers() has cleared it.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ir/builder.h"
#include "ir/cfg.h"
#include "opt/counted_loop.h"
#include "opt/passes.h"

namespace warpsmith::opt {
namespace {

using ir::BlockId;
using ir::Op;
using ir::Value;

constexpr size_t kLeastBody = 48;  // besides those. A shorter one hides too little, and unrolling has served it
constexpr size_t kMaxSlice = 48;   // instructions that the loads take with them
constexpr int64_t kLeastPasses = 3;

class Pipeliner : ir::Builder {
 public:
  Pipeliner(ir::Function& function, BlockId header) : Builder(function), header_(header) {}

  bool run(uint32_t most_loads) {
    const ir::Block& loop = f.blocks[header_];
    if (!choose_loads(most_loads) || !std::ranges::all_of(loads_, [this](Value load) { return find_slice(load, 0); }))
      return false;
    if (loop.body.size() < slice_.size() + kLeastBody) return false;
    const size_t back = ir::edge_index(f, header_ + 1, header_);
    block = loop.dominator;
    const std::vector<Value> first = copy_loads(1 - back, Value::None);
    block = header_;
    const std::vector<Value> next =
        copy_loads(back, loop.successors[0] == header_ + 1 ? loop.condition : invert(loop.condition));
    carry(first, next, back);
    return true;
  }

 private:
  bool choose_loads(uint32_t most_loads) {
    uint8_t read = 0, written = 0;

    for (const Value value : f.blocks[header_].body) {
      const ir::Inst& inst = f[value];
      const ir::Effects effects = f.effects(inst);
      if (effects.has(ir::Effects::kBoundary | ir::Effects::kUnbounded | ir::Effects::kPolls)) return false;
      written |= effects.writes_before_loads();
      if (inst.op != Op::Load || f.operation(inst).space > ir::Space::Global) continue;
      loads_.push_back(value);

      read |= effects.reads;
    }
    return !loads_.empty() && loads_.size() <= most_loads && (read & written) == 0;
  }

  // Adds a load and what it needs, operands first. Says whether that can be worked out from the phis alone.
  bool find_slice(Value value, size_t depth) {
    value = f.producer(value);
    const ir::Inst& inst = f[value];
    if (inst.block != header_ || inst.op == Op::Phi) return true;
    if (depth > kMaxSlice || (depth != 0 && (inst.op == Op::Load || !f.effects(inst).pure()))) return false;
    if (std::ranges::find(slice_, value) != slice_.end()) return true;
    const auto found = [&](Value operand) { return find_slice(operand, depth + 1); };
    if (!std::ranges::all_of(f.operands(inst), found) || !found(inst.guard)) return false;
    slice_.push_back(value);
    return slice_.size() <= kMaxSlice;
  }

  // Appends the loads of the pass that an edge leads to, and gives their results.
  std::vector<Value> copy_loads(size_t edge, Value taken) {
    std::unordered_map<Value, Value> copies;
    for (const Value phi : f.blocks[header_].phis) copies[phi] = f[phi].args[edge];
    const auto copy_of = [&copies](Value value) { return copies.contains(value) ? copies[value] : value; };
    std::vector<Value> loaded;
    for (const Value value : slice_) {
      const bool loads = f[value].op == Op::Load;
      Value guard = copy_of(f[value].guard);
      if (loads && taken != Value::None) guard = guard == Value::None ? taken : binary(Op::And, guard, taken);
      const Value made = append_copy(value, copy_of, guard);
      for (uint32_t i = 0; i < f[value].results; ++i) {
        copies[ir::result(value, i)] = ir::result(made, i);
        if (loads) loaded.push_back(ir::result(made, i));
      }
    }
    return loaded;
  }

  // Each old load's results become phis.
  void carry(std::span<const Value> first, std::span<const Value> next, size_t back) {
    std::vector<Value> rest = std::exchange(f.blocks[header_].body, {});
    std::erase_if(rest, [this](Value value) { return std::ranges::find(loads_, value) != loads_.end(); });
    size_t word = 0;
    for (const Value load : loads_) {
      for (uint32_t i = 0, results = f[load].results; i < results; ++i, ++word) {
        std::array inputs{first[word], first[word]};
        inputs[back] = next[word];
        forward(ir::result(load, i), f.add_phi(header_, ir::Type::B32, inputs));
      }
    }
    f.blocks[header_].body.insert(f.blocks[header_].body.end(), rest.begin(), rest.end());
  }

  BlockId header_;
  std::vector<Value> loads_, slice_;
};

}  // namespace

bool pipeline_loads(ir::Function& f, uint32_t most_loads) {
  bool changed = false;
  for (BlockId id = 0; id < f.blocks.size(); ++id) {
    const ir::Block& loop = f.blocks[id];
    if (!is_simple_loop(f, id) || loop.no_unroll || loop.body.size() < kLeastBody) continue;
    if (count_passes(f, id).value_or(kLeastPasses) >= kLeastPasses) changed |= Pipeliner(f, id).run(most_loads);
  }
  return changed;
}

}  // namespace warpsmith::opt
