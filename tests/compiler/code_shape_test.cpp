// What each pass is for, seen in the finished code. Results are the business of the conformance and stress tests.
#include <gmock/gmock.h>

#include "compiler/compiled.h"

namespace warpsmith::compiler {
namespace {

TEST(Selection, FusesAProductUnlessToldNotTo) {
  constexpr std::string_view kBody = R"(ld.global.v2.f32 {%f0, %f1}, [%in];
    mul.f32 %f2, %f0, %f1; add.f32 %f3, %f2, %f0; st.global.f32 [%out], %f3;)";
  EXPECT_EQ(Compiled(kBody).count("FFMA"), 1);
  EXPECT_EQ(Compiled(kBody, {.opt_level = 0}).count("FFMA"), 1);
  EXPECT_EQ(Compiled(kBody, {.fmad = false}).count("FFMA"), 0);
}

TEST(Selection, ComputesEqualProductsOnce) {
  const Compiled c("ld.global.v2.f32 {%f8, %f9}, [%in];" +
                   repeat(4, "mul.f32 %f{0}, %f8, %f9; st.global.f32 [%out+{1}], %f{0};"));
  EXPECT_EQ(c.count("FMUL"), 1) << c.text;
}

TEST(Selection, MakesOneLop3OfThreeInputs) {
  const Compiled c(R"(ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%in];
    and.b32 %r4, %r0, %r1; xor.b32 %r5, %r4, %r2; not.b32 %r6, %r5; st.global.u32 [%out], %r6;)");
  EXPECT_EQ(c.count("LOP3"), 1) << c.text;
}

TEST(Selection, SharesOneAddressBetweenNeighbours) {
  const Compiled c(repeat(4, R"(and.b32 %r9, %t, 127; add.s32 %r{0}, %r9, {0}; mul.wide.s32 %d{0}, %r{0}, 512;
    add.s64 %d{0}, %d{0}, %out; st.global.u32 [%d{0}], %n;)"));
  EXPECT_EQ(c.count("+0x600]"), 1) << c.text;
  EXPECT_LE(c.count("IMAD.WIDE"), 1) << c.text;
}

TEST(Selection, DividesByAConstantWithAProduct) {
  const Compiled c("ld.global.u32 %r0, [%in]; div.u32 %r1, %r0, 7; st.global.u32 [%out], %r1;");
  EXPECT_EQ(c.count("MUFU"), 0) << c.text;
}

TEST(Optimiser, GuardsAShortArm) {
  const Compiled c(R"(setp.ge.u32 %p0, %t, %n; @%p0 bra skip; st.global.u32 [%out], %t;
    skip: st.global.u32 [%in], %t;)");
  EXPECT_EQ(c.branches(), 0) << c.text;
  EXPECT_EQ(c.count("P0 STG"), 1) << c.text;
}

TEST(Optimiser, UnrollsACountedLoopUnlessItObjects) {
  const auto loop = [](std::string_view pragma) {
    return Compiled(fmt::format(R"(mov.u32 %r0, 0; mov.f32 %f0, 0.0; again: {}
      ld.global.f32 %f1, [%in]; add.f32 %f0, %f0, %f1; add.s64 %in, %in, 4;
      add.s32 %r0, %r0, 1; setp.lt.s32 %p0, %r0, 4; @%p0 bra again; st.global.f32 [%out], %f0;)",
                                pragma));
  };
  EXPECT_EQ(loop("").count("LDG"), 4);
  EXPECT_EQ(loop("").branches(), 0);
  EXPECT_EQ(loop(".pragma \"nounroll\";").count("LDG"), 1);
}

TEST(Optimiser, OverlapsTheLoadsOfALoopOfUnknownCount) {
  const Compiled c(R"(mov.u32 %r0, %t; mov.f32 %f0, 0.0; again:
    ld.global.f32 %f1, [%in]; add.f32 %f0, %f0, %f1; add.s64 %in, %in, 512;
    add.s32 %r0, %r0, 128; setp.lt.s32 %p0, %r0, %n; @%p0 bra again; st.global.f32 [%out], %f0;)");
  EXPECT_EQ(c.count_between("LDG", 0, c.first("FADD")), 4) << c.text;
}

// A loop with one load and much work on it, that repeats while %r0 is under `bound`.
std::string long_loop(std::string_view bound, std::string_view extra = "") {
  return fmt::format(R"(mov.u32 %r0, 0; mov.f32 %f0, 0.0; again:
    mul.wide.s32 %d0, %r0, 4; add.s64 %d0, %d0, %in; ld.global.f32 %f1, [%d0]; add.f32 %f0, %f0, %f1; {} {}
    add.s32 %r0, %r0, 128; setp.lt.s32 %p0, %r0, {}; @%p0 bra again; st.global.f32 [%out], %f0;)",
                     repeat(80, "fma.rn.f32 %f0, %f0, %f0, 0.5;"), extra, bound);
}

TEST(Optimiser, LoadsForTheNextPassOnlyIfThereIsOne) {
  const Compiled c(long_loop("%n"));
  ASSERT_EQ(c.count("LDG"), 2) << c.text;
  EXPECT_THAT(c.code[c.last("LDG")], testing::StartsWith("@"));
  EXPECT_GT(c.count_between("FFMA", c.last("LDG"), c.first("BRA")), 60) << c.text;
}

TEST(Optimiser, LoadsNothingEarlyThatTheLoopMayWrite) {
  EXPECT_EQ(Compiled(long_loop("%n", "st.global.f32 [%out+4], %f0;")).count("LDG"), 1);
  EXPECT_EQ(Compiled("st.global.u32 [%out+4], %t;" + long_loop("%n", "bar.sync 0;")).count("LDG"), 1);
  EXPECT_EQ(Compiled(long_loop("%n", "bar.sync 0;")).count("LDG"), 2);
}

TEST(Optimiser, CountsAShortLoopInOneWord) {
  const Compiled c(R"(mov.s64 %d0, -8; again: .pragma "nounroll"; st.volatile.global.u32 [%out], %t;
    add.s64 %d0, %d0, 8; setp.lt.u64 %p0, %d0, 1016; @%p0 bra again;)");
  EXPECT_EQ(c.count("ISETP"), 1) << c.text;
  EXPECT_EQ(c.count("ADD"), 1) << c.text;
}

TEST(Optimiser, ChoosesOnceForAMaximumThatKeepsNans) {
  const Compiled c(R"(ld.global.v2.f32 {%f0, %f1}, [%in]; setp.gt.f32 %p0, %f0, %f1; setp.nan.f32 %p1, %f0, %f0;
    selp.f32 %f2, %f0, %f1, %p0; selp.f32 %f3, %f0, %f2, %p1; st.global.v4.f32 [%out], {%f3, %f0, %f1, %f1};)");
  EXPECT_EQ(c.count("SEL"), 1) << c.text;
  EXPECT_EQ(c.count("PLOP3"), 0) << c.text;
}

TEST(Selection, RotatesADoubleWordWithTwoFunnels) {
  for (const int by : {7, 45}) {
    const Compiled c(fmt::format(R"(ld.global.u64 %d0, [%in]; shl.b64 %d1, %d0, {}; shr.u64 %d2, %d0, {};
      add.u64 %d3, %d1, %d2; st.global.u64 [%out], %d3;)",
                                 by, 64 - by));
    EXPECT_EQ(c.count("SHF"), 2) << c.text;
    EXPECT_EQ(c.count("LEA") + c.count("IADD3"), 0) << c.text;
  }
}

TEST(Selection, RoundsOnceOnTheWayToAnInteger) {
  const Compiled c(R"(ld.global.f32 %f0, [%in]; cvt.rmi.f32.f32 %f1, %f0; cvt.rzi.s32.f32 %r0, %f1;
    st.global.u32 [%out], %r0;)");
  EXPECT_EQ(c.count("FLOOR"), 1) << c.text;
  EXPECT_EQ(c.count("FRND"), 0) << c.text;
}

TEST(Selection, ComparesOnceForAllThatAGuardCovers) {
  const Compiled c("setp.le.u32 %p0, %t, 3; again:" + repeat(4, "@%p0 st.global.u32 [%out+{1}], %t;") +
                   "ld.volatile.global.u32 %r0, [%in]; setp.ne.u32 %p1, %r0, 0; @%p1 bra again;");
  EXPECT_EQ(c.count("ISETP"), 2) << c.text;
}

TEST(Scheduler, LetsALoadPassStoresToOtherOffsets) {
  const Compiled c(repeat(4, "ld.global.u32 %r{0}, [%in+{1}]; not.b32 %r{0}, %r{0}; st.global.u32 [%in+{1}], %r{0};"));
  EXPECT_LT(c.last("LDG"), c.first("STG")) << c.text;
}

TEST(Allocator, LeavesTheUnwantedWordsOfALoadAlone) {
  const Compiled c("ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%in];" +
                   repeat(4, "mul.lo.u32 %r1{0}, %t, 1{0}1; st.shared.u32 [tile+{0}00], %r1{0};") +
                   "st.global.u32 [%out], %r0;");
  const std::string& load = c.code[c.first("LDG")];
  const int first = std::stoi(load.substr(load.find(" R") + 2));
  for (const int word : {1, 2, 3})
    EXPECT_EQ(c.count_between(fmt::format(" R{},", first + word), c.first("LDG"), c.first("STG")), 0) << c.text;
}

TEST(Optimiser, MergesSharedLoadsOnlyWhereTheyAreAligned) {
  const auto rows = [](int stride) {
    return Compiled(fmt::format("mov.u32 %r9, tile; mad.lo.s32 %r9, %t, {}, %r9;", stride) +
                    repeat(4, "ld.shared.f32 %f{0}, [%r9+{1}];") + "st.global.v4.f32 [%out], {%f0, %f1, %f2, %f3};");
  };
  EXPECT_EQ(rows(16).count("LDS.128"), 1);
  EXPECT_EQ(rows(20).count("LDS "), 4);
}

TEST(Optimiser, FindsADivisorsReciprocalOutsideTheLoop) {
  const Compiled c(R"(again: ld.volatile.global.u32 %r0, [%in]; div.u32 %r1, %r0, %n; st.global.u32 [%out], %r1;
    setp.ne.u32 %p0, %r1, 0; @%p0 bra again;)");
  EXPECT_LT(c.first("MUFU.RCP"), c.first("LDG")) << c.text;
}

// A branch on `condition` around a loop, and then a shuffle.
Compiled branch_then_shuffle(std::string_view condition) {
  return Compiled(fmt::format(R"(mov.u32 %r0, 0; setp.eq.u32 %p0, {0}, 0; @%p0 bra join;
    again: st.global.u32 [%in], %r0; add.s32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, {0}; @%p1 bra again;
    join: shfl.sync.bfly.b32 %r1, %t, 1, 31, -1; st.global.u32 [%out], %r1;)",
                              condition));
}

TEST(Convergence, BringsTogetherOnlyThreadsThatCanPart) {
  EXPECT_EQ(branch_then_shuffle("%n").count("SYNC"), 0);
  const Compiled parted = branch_then_shuffle("%t");
  EXPECT_LT(parted.first("BSYNC"), parted.first("SHFL")) << parted.text;
}

TEST(Convergence, NoFunctionOfACycleRestoresBarriersIfOneMayYield) {
  const auto function = [](std::string_view name, std::string_view callee, std::string_view load) {
    return fmt::format(R"(.func {}(.reg .b64 at) {{ .reg .b32 r; .reg .pred p;
      again: {}.u32 r, [at]; add.s64 at, at, 4; setp.eq.u32 p, r, 0; @p bra again;
      setp.eq.u32 p, r, 1; @!p call {}, (at); st.global.u32 [at], r; ret; }})",
                       name, load, callee);
  };
  const std::string ptx = std::string(kHeader) + ".func inner(.reg .b64 at);" +
                          function("outer", "inner", "ld.volatile.global") + function("inner", "outer", "ld.global") +
                          kernel("mad.wide.u32 %in, %t, 64, %in; call outer, (%in);");
  const std::string dump = compile(ptx, {.dump_after = "preserve"}).log;
  EXPECT_NE(dump.find("inner"), std::string::npos);
  EXPECT_EQ(dump.find("BMOV"), std::string::npos) << dump;
}

TEST(Convergence, ASpinLoopYields) {
  const Compiled c(R"(spin: atom.global.cas.b32 %r0, [%in], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra spin;
    st.volatile.global.u32 [%in], 0;)");
  EXPECT_EQ(c.count("YIELD"), 1) << c.text;
}

TEST(Scheduling, StartsLoadsBeforeItNeedsAnyOfThem) {
  const Compiled c("mov.f32 %f9, 1.0;" + repeat(8, "ld.global.f32 %f{0}, [%in+{1}]; mul.rn.f32 %f9, %f9, %f{0};") +
                   "st.global.f32 [%out], %f9;");
  EXPECT_LT(c.last("LDG"), c.first("FMUL")) << c.text;
}

TEST(Scheduling, NoLoadPassesAStoreThatItMayAlias) {
  const Compiled c("st.global.u32 [%out], %t; ld.global.u32 %r0, [%in]; st.shared.u32 [tile], %r0;");
  EXPECT_LT(c.first("STG"), c.first("LDG")) << c.text;
}

TEST(Scheduling, ALoadRisesAboveABarrierOnlyIfNothingBeforeItCouldMatter) {
  const auto rises = [](std::string_view before, std::string_view after = "") {
    const Compiled c(fmt::format(R"({} st.shared.u32 [tile], %t; bar.sync 0; ld.shared.u32 %r0, [tile+4];
      ld.global.u32 %r1, [%in]; add.s32 %r0, %r0, %r1; st.global.u32 [%out], %r0; {})",
                                 before, after));
    return c.last("LDG") < c.first("BAR");
  };
  EXPECT_TRUE(rises(""));
  EXPECT_FALSE(rises("setp.eq.u32 %p0, %t, 0; @%p0 bra on; st.global.u32 [%out], %t; st.global.u32 [%in], %n; on:"));
  EXPECT_FALSE(rises("spin: ld.acquire.gpu.global.u32 %r2, [%out]; setp.eq.u32 %p0, %r2, 0; @%p0 bra spin;"));
  EXPECT_FALSE(rises("", "bar.sync 0;"));  // another warp may be at that one
}

TEST(Scheduling, NoLoadSinksBelowABarrier) {
  const Compiled c(repeat(40, "ld.global.u32 %r{0}, [%in+{1}];") + "bar.sync 0;" +
                   repeat(40, "st.shared.u32 [tile+{1}], %r{0};"));
  EXPECT_LT(c.last("LDG"), c.first("BAR")) << c.text;
}

TEST(Scheduling, NoLoadPassesTheWaitForAnEarlierGrid) {
  const Compiled c("griddepcontrol.wait; ld.global.nc.u32 %r0, [%in]; st.global.u32 [%out], %r0;");
  EXPECT_LT(c.first("ACQBULK"), c.first("LDG")) << c.text;
}

TEST(Scheduling, PreparesTheNextCopyWhileProductsRun) {
  const Compiled c(R"(wgmma.fence.sync.aligned;
    wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%f0, %f1, %f2, %f3}, %in, %in, 0, 1, 1, 0, 0;
    wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
    mad.wide.u32 %d0, %t, %n, %in; cp.async.cg.shared.global [tile], [%d0], 16;
    add.f32 %f0, %f0, %f1; st.global.f32 [%out], %f0;)");
  EXPECT_LT(c.first("IMAD.WIDE"), c.first("WARPGROUP.DEPBAR")) << c.text;
  EXPECT_LT(c.first("WARPGROUP.DEPBAR"), std::min(c.first("LDGSTS"), c.first("FADD"))) << c.text;
}

std::string values_held_across_a_barrier(int count) {
  return repeat(count, "ld.global.u32 %r{0}, [%in+{1}];") + "bar.sync 0;" +
         repeat(count, "st.global.u32 [%out+{1}], %r{0};");
}

TEST(Allocation, SpillsOnlyPastTheLimit) {
  const std::string body = values_held_across_a_barrier(100);
  EXPECT_EQ(Compiled(body).report().spill_store_bytes, 0);
  const Compiled tight(body, {.max_registers = 32});
  EXPECT_LE(tight.report().registers, 32);
  EXPECT_GE(tight.report().spill_store_bytes, 4 * 70);
  EXPECT_LE(tight.report().spill_store_bytes, 4 * 80);
}

TEST(Allocation, FinishesOneElementOfALongTileBeforeTheNext) {
  std::string body = "cvt.rn.f32.u32 %f299, %t;" + repeat(280, "add.rn.f32 %f{0}, %f299, {0}.5;");
  for (int step = 0; step < 8; ++step) body += repeat(280, "fma.rn.f32 %f{0}, %f{0}, %f{0}, %f299;");
  const Compiled c(body + repeat(280, "st.global.f32 [%out+{1}], %f{0};"));
  EXPECT_LE(c.report().registers, 40);
}

TEST(Allocation, SpillsNoPredicateThatSteersTwoChains) {
  const Compiled c("ld.global.v2.u32 {%r0, %r1}, [%in]; .reg .pred %q<40>;" +
                   repeat(40, "setp.lt.u32 %q{0}, %r0, %n; mul.lo.u32 %r2, %r0, %r0; selp.u32 %r0, %r2, %t, %q{0};") +
                   repeat(40, "mul.lo.u32 %r3, %r1, %r1; selp.u32 %r1, %r3, %t, %q{0};") +
                   "st.global.v2.u32 [%out], {%r0, %r1};");
  EXPECT_EQ(c.count("ISETP"), 40) << c.text;
  EXPECT_LE(c.report().registers, 24);
}

TEST(Allocation, LetsASlowReaderOverwriteItsOwnSource) {
  const Compiled c(
      "ld.global.f32 %f0, [%in]; add.f32 %f0, %f0, 1.0; ex2.approx.ftz.f32 %f1, %f0; st.global.f32 [%out], %f1;");
  const std::string& code = c.code[c.first("MUFU")];
  EXPECT_EQ(code.substr(code.find(' '), code.find(',') - code.find(' ')), code.substr(code.rfind(' '))) << code;
}

TEST(Allocation, LeavesRoomForTheBlocksThatWereAskedFor) {
  EXPECT_LE(Compiled(values_held_across_a_barrier(100), {}, ".maxntid 512 .minnctapersm 2").report().registers, 64);
}

TEST(Allocation, NeverFencesTwiceForOneProduct) {
  const Compiled c(R"(ld.global.u32 %r0, [%in]; wgmma.fence.sync.aligned; wgmma.fence.sync.aligned; again:
    wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%f0, %f1, %f2, %f3}, {%r0, %r0, %t, %t}, %in, 0, 1, 1, 0;
    wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; st.global.f32 [%out], %f0;
    wgmma.fence.sync.aligned; sub.s32 %n, %n, 1; setp.ne.s32 %p0, %n, 0; @%p0 bra again;)");
  EXPECT_EQ(c.count("WARPGROUP.ARRIVE"), 1) << c.text;
}

TEST(Allocation, MovesNothingBetweenPipelinedProducts) {
  const std::string_view product =
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%f0, %f1, %f2, %f3}, %in, %in, 1, 1, 1, 0, 0;";
  const Compiled c(fmt::format(R"(ld.global.v4.f32 {{%f0, %f1, %f2, %f3}}, [%out];
    again: wgmma.fence.sync.aligned; {0} {0} wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;
    sub.s32 %n, %n, 1; setp.ne.s32 %p0, %n, 0; @%p0 bra again;
    wgmma.wait_group.sync.aligned 0; st.global.v4.f32 [%out], {{%f3, %f2, %f1, %f0}};)",
                               product));
  EXPECT_TRUE(c.result.warnings.empty());
  EXPECT_EQ(c.count_between("MOV", c.first("WARPGROUP.ARRIVE"), c.last("WARPGROUP.DEPBAR")), 0) << c.text;
  EXPECT_EQ(c.count("WARPGROUP.DEPBAR"), 2) << c.text;
}

}  // namespace
}  // namespace warpsmith::compiler
