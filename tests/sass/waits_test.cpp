#include "sass/waits.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "isa/timing.h"
#include "sass/cycles.h"
#include "sass/listing.h"

namespace warpsmith::sass {
namespace {

using Code = std::vector<isa::Instruction>;
using isa::kNoScoreboard;

Code placed(std::initializer_list<std::string_view> lines, const WaitOptions& options = {}) {
  Code code = listing(lines);
  place_waits(code, options);
  return code;
}

Code placed_for(isa::Arch arch, std::initializer_list<std::string_view> lines) {
  Code code = listing(lines, arch);
  place_waits(code, {});
  return code;
}

bool waits_for(const isa::Instruction& waiter, uint8_t scoreboard) {
  return (waiter.control.wait_mask >> scoreboard & 1) != 0;
}
bool waits_for_result(const Code& code, size_t waiter, size_t producer) {
  return waits_for(code[waiter], code[producer].control.write_scoreboard);
}
bool is_reused(const isa::Operand& operand) { return (operand.flags & isa::Operand::kReuse) != 0; }

TEST(Stalls, AreTheLeastThatEachPairNeeds) {
  const Code code = placed({"IMAD R0, R1, R2, R3", "FFMA R4, R0, R0, R0", "ISETP.GT.AND P0, PT, R4, RZ, PT",
                            "FADD R5, R6, R7", "@P0 EXIT", "EXIT"});
  EXPECT_EQ(code[0].control, (isa::Control{4, true}));
  EXPECT_EQ(code[1].control, (isa::Control{5, true}));
  EXPECT_EQ(code[2].control, (isa::Control{1, false}));
  EXPECT_EQ(code[3].control, (isa::Control{12, true}));
  EXPECT_EQ(code[4].control, (isa::Control{5, false}));
}

TEST(Stalls, FollowADoubleAsWellAsItsScoreboardBeforeSm90) {
  const auto cycles_between = [](std::string_view first, std::string_view second) {
    const Code code = placed_for(isa::Arch::Sm80, {first, second});
    EXPECT_TRUE(waits_for_result(code, code.size() - 1, 0));
    unsigned cycles = 0;
    for (size_t i = 0; i + 1 < code.size(); ++i) cycles += isa::stall_cycles(code[i].control);
    return cycles;
  };
  EXPECT_EQ(cycles_between("DFMA R0, R2, R4, R6", "DADD R2, R0, R0"), 8U);
  EXPECT_EQ(cycles_between("DFMA R0, R2, R4, R6", "MOV R8, R1"), 10U);
  EXPECT_EQ(cycles_between("DFMA R0, R2, R4, R6", "MOV R1, R8"), 6U);
  EXPECT_EQ(cycles_between("DSETP.LT.AND P0, PT, R2, R4, PT", "@P0 EXIT"), 14U);
  EXPECT_EQ(cycles_between("DMMA.8x8x4 R0, R4, R6, R0", "MOV R8, R3"), 26U);
}

TEST(Stalls, TellTheHalvesOfAWideProductApart) {
  EXPECT_EQ(placed({"IMAD.WIDE R4, R0, R1, R2", "IADD3 R6, R4, 0x1, RZ"})[0].control.stall, 3);
  EXPECT_EQ(placed({"IMAD.WIDE R4, R0, R1, R2", "IADD3 R6, R5, 0x1, RZ"})[0].control.stall, 5);
}

TEST(Stalls, GiveTheseAsLongAsAStore) {
  for (const char* reader :
       {"CCTL.E.RML2 [R2]", "STAS [R2.64], R0", "REDAS.ADD [R2.64], R0", "BAR.SYNC.DEFER_BLOCKING R3"})
    EXPECT_EQ(placed({"IMAD R3, R0, R0, RZ", reader})[0].control.stall, 5) << reader;
}

TEST(Stalls, IgnoreTheOtherLanes) {
  EXPECT_EQ(placed({"@P0 FADD R0, R0, R1", "@!P0 FMUL R0, R0, R1"})[0].control.stall, 1);
  EXPECT_EQ(placed({"@P0 FADD R0, R0, R1", "@P0 FMUL R0, R0, R1"})[0].control.stall, 4);
  EXPECT_EQ(placed({"@P0 R2UR UR4, R0", "@!P0 MOV R1, UR4"})[0].control.stall, 13);  // all lanes share UR4
}

TEST(Stalls, FollowATakenBranch) {
  const Code code = placed({"ISETP.GT.AND P1, PT, R0, RZ, PT", "@P0 BRA 0x30", "EXIT", "@P1 MOV R1, R2", "EXIT"});
  EXPECT_EQ(code[0].control.stall + code[1].control.stall, 13);
}

TEST(Stalls, ThatDoNotFitBecomeNopsAndMoveTargets) {
  Code code = listing({"HMMA.16816.F32 R8, R0, R4, R8", "FADD R12, R8, R9", "@P0 BRA 0x10", "EXIT"});
  code[0].origin = 7;
  EXPECT_EQ(place_waits(code), (std::vector<uint32_t>{0, 2, 3, 4, 5}));
  EXPECT_EQ(code[1].opcode.op, isa::Op::NOP);
  EXPECT_EQ(code[1].origin, 7U);
  EXPECT_EQ(code[0].control.stall + code[1].control.stall, 24);
  EXPECT_EQ(code[3].operands.back().value, 0x20U);
}

TEST(Scoreboards, KeepUnrelatedLoadsApart) {
  const Code code =
      placed({"LDG.E R0, desc[UR4][R2.64]", "LDG.E R1, desc[UR4][R4.64]", "FADD R6, R0, R0", "FADD R7, R1, R1"});
  EXPECT_TRUE(waits_for_result(code, 2, 0));
  EXPECT_FALSE(waits_for_result(code, 2, 1));
  EXPECT_TRUE(waits_for_result(code, 3, 1));
  EXPECT_EQ(code[0].control.read_scoreboard, kNoScoreboard);
}

TEST(Scoreboards, LeaveRoomForAShortEventAmongManyLoads) {
  Code code;
  for (int reg = 10; reg < 20; ++reg) code.push_back(isa::parse(fmt::format("LDG.E R{}, desc[UR4][R2.64]", reg)));
  for (const char* text : {"MUFU.RCP R0, R1", "FADD R0, R0, R0", "LDG.E R4, desc[UR4][R0.64]"})
    code.push_back(isa::parse(text));
  for (int reg = 10; reg < 20; ++reg) code.push_back(isa::parse(fmt::format("FADD R0, R0, R{}", reg)));
  place_waits(code);
  EXPECT_TRUE(waits_for_result(code, 11, 10));
  for (size_t load = 0; load < 10; ++load) EXPECT_FALSE(waits_for_result(code, 11, load));
}

TEST(Scoreboards, StayPendingRoundALoop) {
  const Code code = placed({"LDG.E R0, desc[UR4][R2.64]", "MUFU.RCP R5, R6", "FADD R6, R5, R5", "FADD R4, R4, R0",
                            "LDG.E R0, desc[UR4][R2.64]", "@P0 BRA 0x10", "EXIT"});
  EXPECT_EQ(code[5].control.wait_mask, 0);
  EXPECT_FALSE(waits_for_result(code, 2, 4));
  EXPECT_TRUE(waits_for_result(code, 3, 0));
  EXPECT_TRUE(waits_for_result(code, 3, 4));
}

TEST(Scoreboards, AreLeftOutWhereTheQueueKeepsOrder) {
  const Code code = placed({"STS [R2], R0", "LDS R0, [R3]", "LDS R1, [R3+0x4]", "FADD R2, R0, R1"});
  EXPECT_EQ(code[0].control.read_scoreboard, kNoScoreboard);
  EXPECT_EQ(code[1].control.write_scoreboard, kNoScoreboard);
  EXPECT_TRUE(waits_for_result(code, 3, 2));
  EXPECT_EQ(code[2].control.stall, isa::kScoreboardDelay);
}

TEST(Scoreboards, KeepAWideConversionOutOfTheQueueBeforeSm90) {
  for (const std::string_view wide : {"F2F.F32.F64 R0, R4", "I2F.U64 R0, R4", "F2I.S64 R0, R4", "FRND.F64 R0, R4"}) {
    EXPECT_TRUE(waits_for_result(placed_for(isa::Arch::Sm86, {wide, "MUFU.EX2 R2, R3", "FADD R6, R0, R2"}), 2, 0));
    EXPECT_TRUE(waits_for_result(placed_for(isa::Arch::Sm86, {"MUFU.EX2 R2, R3", wide, "FADD R6, R0, R2"}), 2, 0));
    EXPECT_NE(placed_for(isa::Arch::Sm86, {wide, "MUFU.EX2 R4, R3"})[1].control.wait_mask, 0);
  }
}

TEST(Scoreboards, AreNotLeftToPaddingBeforeSm90) {
  const Code code = placed_for(isa::Arch::Sm80, {"LDS R0, [R2]", "@!PT LDS RZ, [RZ]", "CCTL.IVALL"});
  EXPECT_TRUE(waits_for_result(code, 2, 0));
}

TEST(Scoreboards, GuardTheSourcesOfAStore) {
  const Code code = placed({"STG.E desc[UR4][R2.64], R0", "MOV R0, RZ"});
  EXPECT_TRUE(waits_for(code[1], code[0].control.read_scoreboard));
}

TEST(Scoreboards, AreNotWaitedOnByTheOtherLanes) {
  const Code code = placed({"@P0 LDG.E R0, desc[UR4][R2.64]", "@!P0 MOV R0, RZ", "FADD R1, R0, R0"});
  EXPECT_EQ(code[1].control.wait_mask, 0);
  EXPECT_TRUE(waits_for_result(code, 2, 0));
}

TEST(Scoreboards, LeaveTheFirstToCopyGroups) {
  const Code code = placed({"LDS R0, [R1]", "LDGDEPBAR", "DEPBAR.LE SB0, 0x1", "FADD R1, R0, R0"});
  EXPECT_EQ(code[1].control.write_scoreboard, 0);
  EXPECT_EQ(code[3].control.wait_mask & 1, 0);
}

TEST(Scoreboards, MakeAcquiresAndFencesTakeEffect) {
  EXPECT_TRUE(waits_for_result(placed({"LDG.E.STRONG.GPU R0, desc[UR4][R2.64]", "CCTL.IVALL"}), 1, 0));
  EXPECT_TRUE(waits_for_result(placed({"ATOMG.E.EXCH.STRONG.SM PT, RZ, desc[UR4][R2.64], R0", "NOP"}), 1, 0));
  EXPECT_TRUE(waits_for_result(placed({"FENCE.VIEW.ASYNC.S", "BAR.SYNC.DEFER_BLOCKING 0x0"}), 1, 0));
}

TEST(Scoreboards, HoldBackWhateverOthersCanObserve) {
  for (const char* first : {"FENCE.VIEW.ASYNC.S", "SYNCS.CCTL.IV [R0+URZ]", "SYNCS.EXCH.64 URZ, [UR4], UR6",
                            "ATOMG.E.EXCH.STRONG.GPU PT, RZ, [R2], R0"}) {
    for (const char* second : {"HGMMA.64x8x16.F32 R8, gdesc[UR4], R8, gsb0", "BAR.SYNC.DEFER_BLOCKING 0x0", "PREEXIT",
                               "SYNCS.CCTL.IV [R1+URZ]", "STG.E.STRONG.GPU desc[UR4][R4.64], R1", "EXIT"})
      EXPECT_TRUE(waits_for_result(placed({first, second}), 1, 0)) << first << "; " << second;
  }
  EXPECT_EQ(placed({"ATOMG.E.EXCH.STRONG.GPU PT, RZ, desc[UR4][R2.64], R0", "PREEXIT"})[1].control.wait_mask, 0);
}

TEST(Scoreboards, KeepUniformSourcesFromTheWarpsOtherThreads) {
  for (const char* second : {"YIELD", "NANOSLEEP 0x10", "@P0 BRA 0x0", "BSYNC B0", "WARPSYNC.ALL", "EXIT"}) {
    const Code code = placed({"UTMALDG.2D [UR8], [UR12]", second});
    EXPECT_TRUE(waits_for(code[1], code[0].control.read_scoreboard)) << second;
  }
  EXPECT_EQ(placed({"UTMALDG.2D [UR8], [UR12]", "MOV R0, R1", "EXIT"})[1].control.wait_mask, 0);
}

TEST(Scoreboards, LetAFenceAcquireThroughAnyRead) {
  for (const char* read : {"SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [R0+URZ], R1", "ATOMS.ADD RZ, [R0], R1",
                           "ATOMG.E.ADD.STRONG.GPU PT, RZ, desc[UR4][R2.64], R0", "LDG.E R0, desc[UR4][R2.64]"})
    EXPECT_TRUE(waits_for_result(placed({read, "DEPBAR {5,4,3,2,1,0}"}), 1, 0)) << read;
}

TEST(Stalls, FollowACacheOperationBeforeSm90) {
  EXPECT_EQ(placed_for(isa::Arch::Sm86, {"CCTL.IVALL", "LDS R0, [R2]"})[0].control.stall, 5);
}

TEST(Stalls, KeepSignalsBehindABarrier) {
  for (const char* signal : {"PREEXIT", "BPT.TRAP 0x1", "UCGABAR_ARV"})
    EXPECT_EQ(placed({"BAR.SYNC.DEFER_BLOCKING 0x0", signal})[0].control.stall, 8) << signal;
}

TEST(Scoreboards, OfAProductAreWaitedOnAtItsArrive) {
  const Code code =
      placed({"LDSM.16.M88.4 R4, [R0]", "WARPGROUP.ARRIVE", "HGMMA.64x8x16.F32 R8, R4, gdesc[UR4], R8, gsb0"});
  EXPECT_TRUE(waits_for_result(code, 1, 0));
  EXPECT_EQ(code[2].control.wait_mask, 0);
}

TEST(Reuse, IsSetOnlyWhileTheValueHolds) {
  const Code code =
      placed({"FFMA R8, R0, R1, R2", "FFMA R1, R0, R1, R4", "FFMA R10, R6, R3, R4", "FFMA R11, R7, R1, R5"});
  EXPECT_TRUE(is_reused(code[0].operands[1]));
  EXPECT_TRUE(is_reused(code[0].operands[2]));
  EXPECT_FALSE(is_reused(code[0].operands[3]));
  EXPECT_FALSE(is_reused(code[1].operands[2]));
  EXPECT_TRUE(is_reused(code[1].operands[3]));
}

TEST(Reuse, SkipsARegisterThatOtherLanesAreStillLoading) {
  EXPECT_FALSE(is_reused(placed({"@P0 LDS R0, [R1]", "@!P0 FMUL R2, R0, R3", "FMUL R4, R0, R5"})[1].operands[1]));
}

TEST(Options, KeepWhatAnAuthorWrote) {
  const Code code = placed({"{3 w4} LDS R0, [R1]", "FADD R2, R0, R0", "{9 y} FADD R3, R2, R2", "EXIT"},
                           {.keep = {true, false, true}});
  EXPECT_EQ(code[0].control, (isa::Control{3, false, 4}));
  EXPECT_EQ(code[1].control, (isa::Control{4, true, kNoScoreboard, kNoScoreboard, 1 << 4}));
  EXPECT_EQ(code[2].control, (isa::Control{9, true}));
}

TEST(Options, ChooseWhenToYield) {
  const auto yields = [](std::string_view second, Yielding yielding) {
    return placed({"IADD3 R0, R1, R2, R3", second}, {.yielding = yielding})[0].control.yield;
  };
  EXPECT_TRUE(yields("MOV R4, R0", Yielding::Usual));
  EXPECT_FALSE(yields("MOV R4, R0", Yielding::Never));
  EXPECT_FALSE(yields("MOV R4, R5", Yielding::Usual));
  EXPECT_TRUE(yields("MOV R4, R5", Yielding::Eager));
}

TEST(Options, GiveWayInLongRunsOnlyBesideFp8Mmas) {
  const auto yields = [](std::string_view first, Yielding yielding) {
    Code code = listing({first});
    for (int i = 0; i < 20; ++i) code.push_back(isa::parse(fmt::format("FFMA R{0}, R1, R2, R{0}", 40 + i)));
    place_waits(code, {.yielding = yielding});
    return std::count_if(code.begin() + 1, code.end(), [](const auto& each) { return each.control.yield; });
  };
  constexpr std::string_view kFp8 = "QGMMA.64x8x32.F32.E4M3.E4M3 R24, gdesc[UR4], R24, gsb0";
  EXPECT_GE(yields(kFp8, Yielding::Usual), 6);
  EXPECT_GE(yields("NOP", Yielding::InRuns), 6);
  EXPECT_EQ(yields(kFp8, Yielding::Never), 0);
  EXPECT_EQ(yields("NOP", Yielding::Usual), 0);
}

TEST(Cycles, FindWhatLimitsALoop) {
  const Code code =
      placed({"MOV R0, RZ", "MUFU.EX2 R1, R2", "MUFU.EX2 R3, R4", "FADD R0, R1, R3", "@P0 BRA 0x10", "EXIT"});
  const CycleEstimate estimate = estimate_cycles(code, machine::kHopper);
  EXPECT_EQ(estimate.blocks.size(), 3U);
  const Region& loop = estimate.loops.at(0);
  EXPECT_EQ(loop.instructions, 4U);
  EXPECT_EQ(loop.busy(isa::Pipe::Xu), 16U);
  EXPECT_EQ(loop.bound(1), "latency");
  EXPECT_EQ(loop.bound(8), "xu");
  EXPECT_NEAR(loop.cycles(8), 8 * 16, 3);
}

TEST(Cycles, CountBankConflictsAndSkipColdCalls) {
  const Code code = placed(
      {"FFMA R1, R2, R4, R6", "@P1 BRA 0x30", "CALL.REL.NOINC 0x50", "@P0 BRA 0x0", "EXIT", "RET.REL.NODEC R20 0x0"});
  const Region loop = estimate_cycles(code, machine::kHopper).loops.at(0);
  EXPECT_EQ(loop.instructions, 3U);
  EXPECT_EQ(loop.issue, 5U);
}

}  // namespace
}  // namespace warpsmith::sass
