// What the analysis says of random graphs, against a search of their paths.
#include "analysis/cycles.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "analysis/regions.h"
#include "ir/random_graphs.h"

namespace warpsmith::analysis {
namespace {

using ir::BlockId;

bool leads_to(const ir::Function& f, BlockId from, BlockId to, BlockId avoided = ir::kNoBlock) {
  return std::ranges::any_of(f.blocks[from].successors, [&](BlockId next) { return reaches(f, next, to, avoided); });
}

TEST(Cycles, NoCycleIsMissedAndNoneIsAddedToNaturalLoops) {
  for (unsigned seed = 0; seed < ir::kGraphs; ++seed) {
    const ir::Function f = ir::ordered_graph(seed);
    const Cycles cycles(f);
    for (BlockId id = 0; id < f.blocks.size(); ++id) {
      const bool repeats = leads_to(f, id, id);
      EXPECT_TRUE(cycles.may_repeat(id) == repeats || (f.irreducible && !repeats)) << seed;
      for (BlockId before = 0; before < cycles.first_reached(id); ++before)
        EXPECT_FALSE(leads_to(f, id, before)) << seed;
    }
  }
}

TEST(Cycles, EveryEdgeBackIntoARegionIsFound) {
  for (unsigned seed = 0; seed < ir::kGraphs; ++seed) {
    const ir::Function f = ir::ordered_graph(seed);
    const Cycles cycles(f);
    for (BlockId end = 1; end < f.blocks.size(); ++end) {
      bool reentered = false;
      for (BlockId start = end; start-- > 0;) {
        EXPECT_EQ(cycles.is_reentered(start, end), reentered) << seed;
        reentered |= std::ranges::any_of(f.blocks[start].predecessors, [end](BlockId from) { return from >= end; });
      }
    }
  }
}

TEST(Cycles, TheEndsOfASingleEntrySingleExitRegionRunInTurn) {
  unsigned regions = 0;
  for (unsigned seed = 0; seed < ir::kGraphs; ++seed) {
    const ir::Function f = ir::ordered_graph(seed);
    for (BlockId join = 1; join < f.blocks.size(); ++join) {
      const BlockId start = f.blocks[join].dominator;
      if (!is_single_entry_single_exit(f, start, join)) continue;
      ++regions;
      EXPECT_FALSE(leads_to(f, join, join, start)) << seed;
      EXPECT_FALSE(leads_to(f, start, start, join)) << seed;
    }
  }
  EXPECT_GT(regions, ir::kGraphs);
}

}  // namespace
}  // namespace warpsmith::analysis
