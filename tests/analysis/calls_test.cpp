// A callee's summary, and what its callers make of it.
#include "analysis/calls.h"

#include <gtest/gtest.h>

#include "ir/builder.h"
#include "ir/cfg.h"

namespace warpsmith::analysis {
namespace {

using ir::Effects;
using ir::Op;

// One block that does `operation`, and then ends with `end`.
ir::Summary summary_of(const ir::Operation& operation, Op end = Op::Return) {
  ir::Function f;
  ir::Builder b(f);
  f.add_block();
  f.operations.push_back(operation);
  b.append(Op::Intrinsic, 0, {}, {});
  b.append(end, 0, {}, {});
  return summarise(f);
}

ir::Function caller_of(ir::Callee callee, std::span<const ir::Summary> callees, Op end) {
  ir::Function f;
  ir::Builder b(f);
  f.add_block();
  f.callees = callees;
  b.append(Op::Call, ir::to_attribute(callee), {}, {});
  b.append(end, 0, {}, {});
  ir::order_blocks(f);
  return f;
}

bool is_doomed_after(const ir::Summary& callee) { return caller_of({}, {&callee, 1}, Op::Trap).blocks[0].doomed; }

TEST(Summary, HasOnlyWhatTheCalleeTouches) {
  const ir::Summary summary = summary_of({.effects = {ir::state::kGlobal, ir::state::kShared}});
  EXPECT_EQ(summary.effects.reads, ir::state::kGlobal);
  EXPECT_EQ(summary.effects.writes, ir::state::kShared | ir::state::kOrder);
  EXPECT_TRUE(summary.returns);
  EXPECT_FALSE(summary.waits || summary.exits || summary.traps);
}

TEST(Summary, ACallIsNeverRemovedOrTakenAsAligned) {
  EXPECT_FALSE(summary_of({}).effects.removable());
  const Effects effects = summary_of({.effects = {.flags = Effects::kAligned}}).effects;
  EXPECT_FALSE(effects.has(Effects::kAligned));
  EXPECT_TRUE(effects.has(Effects::kBlocks));
}

TEST(Summary, PassesUpThroughACaller) {
  const ir::Summary leaf =
      summary_of({.effects = {.flags = Effects::kPolls}, .sync = ir::sync::kBlockBarrier}, Op::Exit);
  EXPECT_FALSE(leaf.returns);
  const ir::Summary above = summarise(caller_of({}, {&leaf, 1}, Op::Return));
  EXPECT_EQ(above.sync, ir::sync::kBlockBarrier);
  EXPECT_TRUE(above.waits && above.exits && above.effects.has(Effects::kYields));
}

TEST(Summary, IsTheWorstForACalleeThatIsNotSeen) {
  const ir::Summary harmless = summary_of({});
  for (const ir::Callee callee : {ir::Callee{.index = 1}, {.external = 1}, {.external = 1, .indirect = 1}}) {
    const ir::Summary summary = summarise(caller_of(callee, {&harmless, 1}, Op::Return));
    EXPECT_EQ(summary.sync, ir::sync::kAll);
    EXPECT_EQ(summary.effects.writes, ir::state::kAll);
    EXPECT_TRUE(summary.waits && summary.exits);
  }
}

TEST(Summary, AThreadIsDoomedOnlyIfItGetsToTheTrapByItself) {
  EXPECT_TRUE(is_doomed_after(summary_of({})));
  EXPECT_TRUE(is_doomed_after(summary_of({}, Op::Trap)));
  EXPECT_TRUE(caller_of({.external = 1, .of_driver = 1}, {}, Op::Trap).blocks[0].doomed);
  EXPECT_FALSE(is_doomed_after(summary_of({}, Op::Exit)));
  EXPECT_FALSE(is_doomed_after(summary_of({.effects = {.flags = Effects::kYields}})));
  EXPECT_FALSE(is_doomed_after(summary_of({.effects = {.flags = Effects::kPolls}})));
  EXPECT_FALSE(is_doomed_after({}));  // it loops for ever
  EXPECT_FALSE(is_doomed_after(ir::kUnseenCallee));
}

}  // namespace
}  // namespace warpsmith::analysis
