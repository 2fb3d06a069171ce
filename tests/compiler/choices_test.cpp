// What the choices that only tuning makes leave in the code.
#include "compiler/choices.h"

#include <gmock/gmock.h>

#include <set>

#include "compiler/compiled.h"

namespace warpsmith::compiler {
namespace {

using testing::HasSubstr;
using testing::Not;

Compiled with(std::string_view choices, std::string_view body, std::string_view directives = "") {
  return Compiled(body, {.tuning = parse_choices(choices)}, directives);
}

// Each block has 256 words, and %d1 and %d2 point to this thread's.
const std::string kAddresses = R"(mov.u32 %r1, %ctaid.x; mad.lo.u32 %r1, %r1, 256, %t; mul.wide.s32 %d0, %r1, 4;
    add.u64 %d1, %in, %d0; add.u64 %d2, %out, %d0;)";
const std::string kAdd =
    kAddresses + "ld.global.u32 %r2, [%d1]; ld.global.u32 %r3, [%d2]; add.u32 %r2, %r2, %r3; st.global.u32 [%d2], %r2;";
const std::string kSum = kAddresses + R"(mov.u32 %r2, 0;
    more: .pragma "nounroll"; ld.global.u32 %r3, [%d1]; add.u32 %r2, %r2, %r3; add.u64 %d1, %d1, 4096;
    sub.u32 %n, %n, 1; setp.ne.u32 %p0, %n, 0; @%p0 bra more; st.global.u32 [%d2], %r2;)";

TEST(Choices, ReadBackAsTheyWereWritten) {
  for (const Knob& knob : knobs()) {
    Tuning tuning;
    tuning.*knob.member = knob.values.empty() ? knob.most : knob.values.back();
    EXPECT_EQ(parse_choices(format_choices(tuning)), tuning) << knob.name;
  }
}

TEST(Choices, PrefetchWhatALaterBlockLoadsIfThereIsOne) {
  EXPECT_EQ(with("default", kAdd).count("CCTL"), 0);
  const Compiled both = with("ahead-x=3", kAdd);
  EXPECT_EQ(both.count("+0xc00]"), 2);
  EXPECT_THAT(both.code[both.first("CCTL.E.PF2")], testing::StartsWith("@"));
  EXPECT_EQ(with("ahead-x=3,ahead-skips=2", kAdd).count("CCTL"), 1);
  EXPECT_EQ(with("ahead-y=3", kAdd).count("CCTL"), 0);
}

TEST(Choices, PrefetchLaterTrips) {
  const Compiled ahead = with("ahead-trips=4", kSum);
  EXPECT_THAT(ahead.code[ahead.first("CCTL")], HasSubstr("+0x4000]"));
  const Compiled early = with("early=4", kSum);
  EXPECT_EQ(early.count_between("CCTL", 0, early.first("LDG")), 4);
}

TEST(Choices, NeverLoadToFindAFutureAddress) {
  const Compiled gather = with("ahead-x=1,early=1", kAddresses + R"(ld.global.u64 %d3, [%d1]; bar.sync 0;
      ld.global.u32 %r2, [%d3]; st.global.u32 [%d2], %r2;)");
  EXPECT_EQ(gather.count("LDG"), 2);
  EXPECT_EQ(gather.count("CCTL"), 1);
}

TEST(Choices, EvictionReplacesHintsOnPlainAccessesOnly) {
  EXPECT_EQ(with("eviction=1", kAdd).count("LDG.E.EF"), 2);
  EXPECT_EQ(with("eviction=3,eviction-skips=1", kAdd).count("LDG.E.NA"), 1);
  EXPECT_EQ(with("store-eviction=1", kAdd).count("STG.E.EF"), 1);
  const std::string hinted = kAddresses + R"(createpolicy.fractional.L2::evict_last.b64 %d3, 1.0;
      ld.global.L1::evict_last.L2::cache_hint.u32 %r2, [%d1], %d3; ld.global.L1::evict_first.u32 %r3, [%d2];
      ld.volatile.global.u32 %r4, [%d2+4]; st.global.v4.u32 [%d2], {%r2, %r3, %r4, %r4};)";
  const Compiled not_last = with("eviction=2", hinted);
  EXPECT_THAT(not_last.text, testing::AllOf(Not(HasSubstr(".EL")), Not(HasSubstr("0x14f00000")), HasSubstr(".EF")));
  EXPECT_EQ(with("eviction=3", hinted).count(".NA"), 2);
}

TEST(Choices, BlocksThatCommunicateKeepTheirOrder) {
  EXPECT_NE(with("interleave=4", kAdd).text, with("default", kAdd).text);
  for (const char* more : {"atom.global.add.u32 %r9, [%in], 1;", "red.global.add.f32 [%in], 1.0;", "membar.gl;",
                           "ld.volatile.global.u32 %r9, [%in];", "barrier.cluster.arrive; barrier.cluster.wait;",
                           "mov.u32 %r9, %cluster_ctaid.x; st.global.u32 [%in], %r9;"}) {
    EXPECT_EQ(with("interleave=4", kAdd + more).text, with("default", kAdd + more).text) << more;
  }
}

TEST(Choices, ReservingLeavesRoomForTheLargestBlock) {
  EXPECT_EQ(with("reserve=128", kAdd).report().registers, 64);
  EXPECT_EQ(with("reserve=128", kAdd, ".maxntid 256").report().registers, 128);
}

TEST(Choices, SeedsGiveOtherOrdersAndRepeat) {
  const std::string body = repeat(12,
                                  "ld.shared.f32 %f{0}, [tile+{1}]; ex2.approx.ftz.f32 %f{0}, %f{0};"
                                  "fma.rn.f32 %f{0}, %f{0}, %f{0}, %f{0}; st.global.f32 [%out+{1}], %f{0};");
  std::set<std::string> orders;
  for (int seed = 1; seed <= 8; ++seed) orders.insert(with(fmt::format("order={}", seed), body).text);
  EXPECT_GE(orders.size(), 4);
  EXPECT_TRUE(orders.contains(with("order=5", body).text));
}

}  // namespace
}  // namespace warpsmith::compiler
