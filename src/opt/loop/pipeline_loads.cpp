// Software pipelining in two stages (Lam, "Software Pipelining", 1988), of loads alone. A loop of one block loads each
// iteration's data during the one before, so that its work hides the wait:
//
//   loop: x = load p[i]                  x = load p[0]
//         work(x)              gives     loop: work(x)
//         again if ++i < n                     x = load p[i + 1] if i + 1 < n;  again if ++i < n
//
// The first loads go before the loop. The others go at the end of the body, guarded by its own test, so no load runs
// that would not have. From there the scheduler lifts them as soon as the old data has been read.
//
// Precondition: edges are normalised, and the loop has no call and no poll. Nothing in it writes what the loads read,
// and a barrier in it counts as a write unless mark_local_barriers() has cleared it.
#include <algorithm>
#include <utility>

#include "analysis/aliasing.h"
#include "analysis/induction.h"
#include "analysis/loops.h"
#include "ir/builder.h"
#include "opt/passes.h"
#include "support/hash_map.h"

namespace warpsmith::opt {
namespace {

using ir::BlockId;
using ir::Op;
using ir::Value;

constexpr size_t kLeastBody =
    48;  // instructions besides the loads'. A shorter one hides too little, and unrolling has served it
constexpr size_t kMaxSlice = 48;  // instructions that the loads take with them
constexpr int64_t kLeastIterations = 3;

class Pipeliner : ir::Builder {
 public:
  Pipeliner(ir::Function& function, const analysis::SimpleLoop& loop)
      : Builder(function), loop_(loop), header_(loop.header) {}

  bool run(uint32_t most_loads) {
    analysis::LoopBody body(f, loop_);
    if (body.behaviours.has(ir::Effects::kBoundary | ir::Effects::kUnbounded | ir::Effects::kPolls) ||
        !body.loads_overlap || body.loads.size() > most_loads)
      return false;
    loads_ = std::move(body.loads);
    if (!std::ranges::all_of(loads_, [this](Value load) { return find_slice(load, 0); }) ||
        f.blocks[header_].body.size() < slice_.size() + kLeastBody)
      return false;
    block = loop_.preheader;
    const std::vector<Value> first = copy_loads(loop_.entry_edge, Value::None);
    block = header_;
    const Value condition = f.blocks[header_].condition;
    carry(first, copy_loads(loop_.back_edge, loop_.repeats_if ? condition : invert(condition)));
    return true;
  }

 private:
  // Adds a load and what it needs, operands first. Says whether that can be worked out from the phis alone.
  bool find_slice(Value value, size_t depth) {
    value = f.producer(value);
    const ir::Inst& inst = f[value];
    if (inst.block != header_ || inst.op == Op::Phi) return true;
    if (depth > kMaxSlice || (depth != 0 && !analysis::is_speculatable(f, inst))) return false;
    if (std::ranges::find(slice_, value) != slice_.end()) return true;
    const auto found = [&](Value operand) { return find_slice(operand, depth + 1); };
    if (!std::ranges::all_of(f.operands(inst), found) || !found(inst.guard)) return false;
    slice_.push_back(value);
    return slice_.size() <= kMaxSlice;
  }

  // Appends the loads of the iteration that an edge leads to, and gives their results.
  std::vector<Value> copy_loads(size_t edge, Value taken) {
    HashMap<Value, Value> copies;
    for (const Value phi : f.blocks[header_].phis) copies[phi] = f[phi].args[edge];
    const auto copy_of = [&copies](Value value) { return copies.contains(value) ? copies.at(value) : value; };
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
  void carry(std::span<const Value> first, std::span<const Value> next) {
    std::vector<Value> rest = std::exchange(f.blocks[header_].body, {});
    std::erase_if(rest, [this](Value value) { return std::ranges::find(loads_, value) != loads_.end(); });
    size_t word = 0;
    for (const Value load : loads_) {
      for (uint32_t i = 0, results = f[load].results; i < results; ++i, ++word) {
        std::array inputs{first[word], first[word]};
        inputs[loop_.back_edge] = next[word];
        forward(ir::result(load, i), f.add_phi(header_, ir::Type::B32, inputs));
      }
    }
    f.blocks[header_].body.insert(f.blocks[header_].body.end(), rest.begin(), rest.end());
  }

  const analysis::SimpleLoop& loop_;
  BlockId header_;
  std::vector<Value> loads_, slice_;
};

}  // namespace

bool pipeline_loads(ir::Function& f, uint32_t most_loads) {
  bool changed = false;
  for (BlockId id = 0; id < f.blocks.size(); ++id) {
    const auto loop = analysis::simple_loop_at(f, id);
    if (!loop || f.blocks[id].no_unroll || f.blocks[id].body.size() < kLeastBody) continue;
    const auto count = analysis::find_trip_count(f, id);
    if (!count || count->iterations >= kLeastIterations) changed |= Pipeliner(f, *loop).run(most_loads);
  }
  return changed;
}

}  // namespace warpsmith::opt
