// A callee's summary, and what its callers make of it.
#include "analysis/calls.h"

#include <gtest/gtest.h>

#include "ir/builder.h"
#include "ir/cfg.h"
#include "ir/text.h"

namespace warpsmith::analysis {
namespace {

using ir::Effects;
using ir::Op;

// Of a function that has just this instruction, and then ends with `end`.
ir::Summary summary_of(std::string_view instruction, std::string_view end = "return") {
  const ir::Module module = ir::parse(fmt::format("export @f {{\nb0:\n{}\n{}\n}}", instruction, end));
  return summarise(*module.kernels[0].functions[0]);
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
  const ir::Summary summary = summary_of("async_copy<bytes=4> 0, 0L");
  EXPECT_EQ(summary.effects.reads, ir::state::kGlobal);
  EXPECT_EQ(summary.effects.writes, ir::state::kShared | ir::state::kOrder);
  EXPECT_TRUE(summary.returns);
  EXPECT_FALSE(summary.waits || summary.exits || summary.traps);
}

TEST(Summary, ACallIsNeverRemovedOrTakenAsAligned) {
  EXPECT_FALSE(summary_of("").effects.removable());
  const Effects effects = summary_of("%t:b32 = transpose_matrix 0").effects;
  EXPECT_FALSE(effects.has(Effects::kAligned));
  EXPECT_TRUE(effects.has(Effects::kBlocks));
}

TEST(Summary, PassesUpThroughACaller) {
  const ir::Summary leaf = summary_of("%v:b32 = polled 0\n barrier 0", "exit");
  EXPECT_FALSE(leaf.returns);
  const ir::Summary above = summarise(caller_of({}, {&leaf, 1}, Op::Return));
  EXPECT_EQ(above.sync, ir::sync::kBlockBarrier);
  EXPECT_TRUE(above.waits && above.exits && above.effects.has(Effects::kYields));
}

TEST(Summary, IsTheWorstForACalleeThatIsNotSeen) {
  const ir::Summary harmless = summary_of("");
  for (const ir::Callee callee : {ir::Callee{.index = 1}, {.external = 1}, {.external = 1, .indirect = 1}}) {
    const ir::Summary summary = summarise(caller_of(callee, {&harmless, 1}, Op::Return));
    EXPECT_EQ(summary.sync, ir::sync::kAll);
    EXPECT_EQ(summary.effects.writes, ir::state::kAll);
    EXPECT_TRUE(summary.waits && summary.exits);
  }
}

TEST(Summary, AThreadIsDoomedOnlyIfItGetsToTheTrapByItself) {
  EXPECT_TRUE(is_doomed_after(summary_of("")));
  EXPECT_TRUE(is_doomed_after(summary_of("", "trap")));
  EXPECT_TRUE(caller_of({.external = 1, .of_driver = 1}, {}, Op::Trap).blocks[0].doomed);
  EXPECT_FALSE(is_doomed_after(summary_of("", "exit")));
  EXPECT_FALSE(is_doomed_after(summary_of("sleep 1")));
  EXPECT_FALSE(is_doomed_after(summary_of("%v:b32 = polled 0")));
  EXPECT_FALSE(is_doomed_after({}));  // it loops for ever
  EXPECT_FALSE(is_doomed_after(ir::kUnseenCallee));
}

}  // namespace
}  // namespace warpsmith::analysis
