// Finds phis that are always equal, such as a pointer that a producer advances in two address spaces:
//
//   %i = phi [0, b0], [%i + 4, b2]
//   %j = phi [0, b0], [%j + 4, b2]     is %i, though neither input says so alone
//
// It supposes that all of a block's phis are equal, and splits the classes until nothing contradicts them (Alpern,
// Wegman and Zadeck, "Detecting Equality of Variables in Programs", 1988). It looks only at phis, and at constants
// added to them.
//
// Precondition: the classes have settled, or nothing is merged. Only phis of one block are compared, so the graph may
// be irreducible.
#include <algorithm>
#include <map>

#include "analysis/cycles.h"
#include "ir/builder.h"
#include "ir/patterns.h"
#include "opt/passes.h"

namespace warpsmith::opt {
namespace {

using ir::Op;
using ir::Value;

constexpr int kMaxRounds = 8;
constexpr size_t kMaxPhis = 2000;

bool is_stepped(const ir::Function& f, Value value) { return f[value].op == Op::Phi || match(f, value, Op::Add); }

// Two phis of a cycle's head that start alike and move by constants.
bool has_candidates(const ir::Function& f) {
  std::vector<Value> starts;
  for (ir::BlockId id = 0; id < f.blocks.size(); ++id) {
    const auto& from = f.blocks[id].predecessors;
    if (f.blocks[id].phis.size() < 2) continue;
    const auto [first, last] = std::ranges::minmax_element(from);
    starts.clear();
    for (const Value phi : f.blocks[id].phis) {
      const auto inputs = f.operands(f[phi]);
      if (analysis::is_retreating(*last, id) && is_stepped(f, inputs[last - from.begin()]))
        starts.push_back(inputs[first - from.begin()]);
    }
    std::ranges::sort(starts);
    if (std::ranges::adjacent_find(starts) != starts.end()) return true;
  }
  return false;
}

// Gives each phi the first of its block that is equal under the last round's classes. Says whether any moved.
bool refine(const ir::Function& f, IdVector<Value, Value>& leaders) {
  bool moved = false;
  const IdVector<Value, Value> before = leaders;
  for (const ir::Block& block : f.blocks) {
    std::map<std::vector<uint64_t>, Value> classes;
    for (const Value phi : block.phis) {
      std::vector<uint64_t> key{index_of(before[phi]), static_cast<uint64_t>(f[phi].type)};
      for (const Value input : f.operands(f[phi])) {
        const auto [base, step] = as_sum(f, input);
        key.push_back(index_of(f[base].op == Op::Phi ? before[base] : base));
        key.push_back(step);
      }
      leaders[phi] = classes.try_emplace(std::move(key), phi).first->second;
      moved |= leaders[phi] != before[phi];
    }
  }
  return moved;
}

}  // namespace

bool merge_equal_phis(ir::Function& f) {
  if (!has_candidates(f)) return false;
  IdVector<Value, Value> leaders(f.insts.size());
  size_t count = 0;
  for (const ir::Block& block : f.blocks) {
    for (const Value phi : block.phis) leaders[phi] = block.phis[0];
    count += block.phis.size();
  }
  for (int round = 0; count > kMaxPhis || refine(f, leaders); ++round) {
    if (round == kMaxRounds) return false;
  }
  ir::Builder builder(f);
  bool merged = false;
  for (builder.block = 0; builder.block < f.blocks.size(); ++builder.block) {
    ir::Block& block = f.blocks[builder.block];
    const auto end = std::ssize(block.body);
    merged |= 0 != std::erase_if(block.phis, [&](Value phi) {
                return leaders[phi] != phi && (builder.forward(phi, leaders[phi]), true);
              });
    std::rotate(block.body.begin(), block.body.begin() + end, block.body.end());
  }
  return merged;
}

}  // namespace warpsmith::opt
