// Seeded random control flow, irreducible graphs included.
#pragma once

#include <random>

#include "ir/builder.h"
#include "ir/cfg.h"

namespace warpsmith::ir {

constexpr unsigned kGraphs = 400;

// Mostly forward edges, with enough backward ones to make nests and loops with two ways in.
inline Function random_graph(std::mt19937& rng) {
  Function f;
  const uint32_t size = 2 + rng() % 14;
  for (uint32_t i = 0; i < size; ++i) f.add_block();
  for (BlockId from = 0; from + 1 < size; ++from) {
    const BlockId ahead = from + 1 + rng() % std::min(2U, size - from - 1);
    const BlockId anywhere = 1 + rng() % (size - 1);
    f.add_edge(from, ahead);
    if (rng() % 2 == 0 && anywhere != ahead) f.add_edge(from, anywhere);
  }
  return f;
}

// Ends each block, after `fill` has written its body.
template <typename Fill>
void finish(Builder& b, Fill fill) {
  for (b.block = 0; b.block < b.f.blocks.size(); ++b.block) {
    const Value last = fill();
    if (b.f.blocks[b.block].successors.empty()) b.append(Op::Return, 0, {&last, 1}, {});
    if (b.f.blocks[b.block].successors.size() == 2)
      b.f.blocks[b.block].condition = b.compare(relation::kEqual, b.binary(Op::And, last, 4), b.b32(0));
  }
}

inline Function ordered_graph(unsigned seed) {
  std::mt19937 rng(seed);
  Function f = random_graph(rng);
  Builder b(f);
  finish(b, [&] { return f.bank({}); });
  order_blocks(f);
  return f;
}

inline bool reaches(const Function& f, BlockId from, BlockId to, BlockId avoided) {
  std::vector<bool> seen(f.blocks.size());
  for (std::vector<BlockId> stack{from}; !stack.empty();) {
    const BlockId block = stack.back();
    stack.pop_back();
    if (block == avoided || seen[block]) continue;
    seen[block] = true;
    stack.insert(stack.end(), f.blocks[block].successors.begin(), f.blocks[block].successors.end());
  }
  return seen[to];
}

}  // namespace warpsmith::ir
