#include "verify/verify.h"

#include <gtest/gtest.h>

#include "qualify/hazards/random_program.h"
#include "sass/listing.h"
#include "sass/waits.h"

namespace warpsmith::verify {
namespace {

using Code = std::vector<isa::Instruction>;

std::string summary(const Code& code, const Context& context = {}) {
  std::string text;
  for (const Finding& finding : check(code, context)) {
    text += fmt::format("{}{} {}>{}", text.empty() ? "" : ", ", name(finding.rule), finding.first, finding.second);
  }
  return text;
}

// The findings in these lines, with an EXIT after them.
std::string found(std::initializer_list<std::string_view> lines, const Context& context = {}) {
  Code code = sass::listing(lines);
  code.push_back(sass::listing({"{5} EXIT"})[0]);
  return summary(code, context);
}

std::string found_on(isa::Arch arch, std::initializer_list<std::string_view> lines) {
  Code code = sass::listing(lines, arch);
  code.push_back(sass::listing({"{5} EXIT"}, arch)[0]);
  return summary(code);
}

constexpr std::string_view kMma = "{4} HGMMA.64x8x16.F32 R8, gdesc[UR4], R8, gsb0";
constexpr std::string_view kWaitForAll = "{2} WARPGROUP.DEPBAR.LE gsb0, 0x0";

TEST(Stalls, MustAddUpOnEveryPath) {
  EXPECT_EQ(found({"{4} IMAD R0, R1, R2, R3", "{1} IMAD R4, R0, R0, R0"}), "");
  EXPECT_EQ(found({"{3} IMAD R0, R1, R2, R3", "{1} IMAD R4, R0, R0, R0"}), "short-stall 0>1");
  EXPECT_EQ(found({"{1} ISETP.GT.AND P1, PT, R0, RZ, PT", "{5} @P0 BRA 0x30", "{11} NOP", "{1} @P1 MOV R1, R2"}),
            "short-stall 0>3");
  EXPECT_EQ(found({"{1} @P1 MOV R1, R2", "{1} ISETP.GT.AND P1, PT, R0, RZ, PT", "{5} @P0 BRA 0x0"}), "short-stall 1>0");
}

TEST(Scoreboards, OfAWideConversionStandOnlyForItsLikeBeforeSm90) {
  constexpr std::string_view kWide = "{1} F2F.F32.F64 R0, R4", kSum = "{1 s0} FADD R6, R0, R2";
  EXPECT_EQ(found_on(isa::Arch::Sm86, {kWide, "{2 w0} I2F.U64 R2, R8", kSum}), "");
  EXPECT_EQ(found_on(isa::Arch::Sm86, {kWide, "{2 w0} MUFU.EX2 R2, R3", kSum}), "missing-wait 0>2");
  EXPECT_EQ(found({kWide, "{2 w0} MUFU.EX2 R2, R3", kSum}), "");
}

TEST(Stalls, MustFollowADoubleAsWellAsItsScoreboardBeforeSm90) {
  constexpr std::string_view kRead = "{1 s0} MOV R8, R1";
  EXPECT_EQ(found_on(isa::Arch::Sm80, {"{10 w0} DMUL R0, R2, R4", kRead}), "");
  EXPECT_EQ(found_on(isa::Arch::Sm80, {"{9 w0} DMUL R0, R2, R4", kRead}), "short-stall 0>1");
  EXPECT_EQ(found_on(isa::Arch::Sm80, {"{10 w0} DMUL R0, R2, R4", "{1} MOV R8, R1"}), "missing-wait 0>1");
  EXPECT_EQ(found_on(isa::Arch::Sm80, {"{11 w0} DMMA.8x8x4 R0, R4, R6, R0", kRead}), "short-stall 0>1");
}

TEST(Stalls, StillCountBehindAGuardedWrite) {
  EXPECT_EQ(found({"{7} UIADD3 UR4, UR5, 0x1, URZ", "{2} UMOV UR4, 0x1", "{1} ULDC UR6, c[0x0][UR4]"}),
            "short-stall 1>2");
  EXPECT_EQ(found({"{1} IMAD R0, R1, R2, R3", "{1} @P0 MOV R0, R1", "{1} @!P0 IADD3 R4, R0, R0, RZ"}),
            "short-stall 0>2");
}

TEST(Stalls, CoverEveryPredicateAtAnR2p) {
  EXPECT_EQ(found({"{2} ISETP.GT.AND P1, PT, R0, RZ, PT", "{1} R2P PR, R2, 0x1"}), "short-stall 0>1");
}

TEST(Stalls, CoverBarriersBranchesAndScoreboards) {
  EXPECT_EQ(found({"{2} BAR.SYNC.DEFER_BLOCKING 0x0", "{4} STS [R0], R1"}), "short-stall 0>1");
  EXPECT_EQ(found({"{2} @P0 EXIT"}), "short-stall 0>0");
  EXPECT_EQ(found({"{1 w0} LDS R0, [R1]", "{1 s0} MOV R2, R0"}), "short-stall 0>1");
  EXPECT_EQ(found({"{13} MOV R0, R1"}), "bad-control-code 0>0");
}

TEST(Waits, AreNeededOnEveryPath) {
  EXPECT_EQ(found({"{2 w0} LDS R0, [R1]", "{1 s0} MOV R2, R0"}), "");
  EXPECT_EQ(found({"{2 w0} LDS R0, [R1]", "{1 s1} MOV R2, R0"}), "missing-wait 0>1");
  EXPECT_EQ(found({"{2 w0} LDS R0, [R1]", "{5} @P0 BRA 0x30", "{1 s0} NOP", "{1} MOV R2, R0"}), "missing-wait 0>3");
  EXPECT_EQ(found({"{2} MOV R2, R0", "{2 w0} LDS R0, [R1]", "{5} @P0 BRA 0x0"}), "missing-wait 1>0");
  EXPECT_EQ(found({"{2} STS [R1], R0", "{1} MOV R0, RZ"}), "missing-wait 0>1");
}

TEST(Waits, ForUniformSourcesComeBeforeOtherThreadsRun) {
  constexpr std::string_view kCopy = "{2 r0} UTMALDG.2D [UR8], [UR12]";
  EXPECT_EQ(found({kCopy, "{5} YIELD", "{1 s0} NOP"}), "missing-wait 0>1");
  EXPECT_EQ(found({kCopy, "{5 s0} YIELD"}), "");
  EXPECT_EQ(found({"{2 r0} STS [R1], R0", "{5} YIELD"}), "");
}

TEST(Waits, StandForEarlierOnesOnlyInAnOrderedQueue) {
  EXPECT_EQ(found({"{1} LDS R0, [R1]", "{2 w0} LDS R4, [R1]", "{1 s0} MOV R2, R0"}), "");
  EXPECT_EQ(found({"{1} LDG.E R0, desc[UR4][R6.64]", "{2 w0} LDG.E R4, desc[UR4][R6.64]", "{1 s0} MOV R2, R0"}),
            "missing-wait 0>2");
}

TEST(Waits, ForACountCoverAllButTheYoungestOfAQueue) {
  const auto after = [](std::string_view second, std::string_view wait, std::string_view use) {
    return found({"{1 w5} TLD.LZ RZ, R0, R2, UR4, 0x0, 1D, 0x1", second, wait, use});
  };
  const std::string_view fetch = "{2 w5} TLD.LZ RZ, R1, R2, UR4, 0x0, 1D, 0x1";
  EXPECT_EQ(after(fetch, "{4} DEPBAR.LE SB5, 0x1", "{1} MOV R3, R0"), "");
  EXPECT_EQ(after(fetch, "{4} DEPBAR.LE SB5, 0x1", "{1} MOV R3, R1"), "missing-wait 1>3");
  EXPECT_EQ(after(fetch, "{4} DEPBAR.LE SB5, 0x2", "{1} MOV R3, R0"), "missing-wait 0>3");
  EXPECT_EQ(after(fetch, "{4} DEPBAR.LE SB4, 0x1", "{1} MOV R3, R0"), "missing-wait 0>3");
  EXPECT_EQ(after("{2 w5} LDS R1, [R2]", "{4} DEPBAR.LE SB5, 0x1", "{1} MOV R3, R0"), "missing-wait 0>3");
}

TEST(Waits, MayRelyOnTheOrdersThatPtxasDoes) {
  const std::pair<const char*, const char*> in_order[] = {
      {"{1} STS [R1], R0", "{2 r0} STG.E desc[UR4][R6.64], R2"},
      {"{1} STS [R1], R0", "{2 r0} STAS [R6.64], R2"},
      {"{1} MUFU.SIN R0, R1", "{2 w0} FCHK P0, R2, R3"},
      {"{4} B2R.RESULT R0", "{2 w0} B2R.RESULT R1"},
      {"{1} ATOMS.ADD R0, [R1], R2", "{2 w0} LDS R3, [R1]"},
      {"{1} SYNCS.ARRIVE.TRANS64 RZ, [R0+URZ], RZ", "{2 r0} SYNCS.ARRIVE.TRANS64 RZ, [R1+URZ], RZ"}};
  for (const auto& [first, second] : in_order) {
    EXPECT_EQ(found({first, second, "{1 s0} MOV R0, RZ"}), "") << first;
    EXPECT_EQ(found({first, "{2 w0} S2R R9, SR_TID.X", "{1 s0} MOV R0, RZ"}), "missing-wait 0>2") << first;
  }
}

TEST(Waits, ComeBackOnlyToTheCallThatTheyLeft) {
  const auto after_each_call = [](std::string_view first, std::string_view second) {
    return found({"{5} CALL.REL.NOINC 0x60", first, "{2 w0} LDS R0, [R1]", "{5} CALL.REL.NOINC 0x60", second,
                  "{5} EXIT", "{5} RET.REL.NODEC R20 0x0"});
  };
  EXPECT_EQ(after_each_call("{2} MOV R2, R0", "{1} NOP"), "");
  EXPECT_EQ(after_each_call("{1} NOP", "{1} MOV R2, R0"), "missing-wait 2>4");
}

TEST(Waits, TrustOppositeGuardsWhileThePredicateHolds) {
  EXPECT_EQ(found({"{1 w0} @P0 LDS R0, [R1]", "{1} @!P0 MOV R0, RZ"}), "");
  EXPECT_EQ(found({"{1 w0} @P0 LDS R0, [R1]", "{13 y} ISETP.GT.AND P0, PT, R2, RZ, PT", "{1} @!P0 MOV R0, RZ"}),
            "missing-wait 0>2");
}

TEST(Waits, DoNotTrustOppositeGuardsForTheReuseCache) {
  EXPECT_EQ(found({"{1 w0} @P0 LDS R0, [R1]", "{1} @!P0 FMUL R2, R0.reuse, R3"}), "missing-wait 0>1");
}

TEST(Waits, AreFollowedThroughCallsAndJumpTables) {
  EXPECT_EQ(found({"{5} CALL.REL.NOINC 0x30", "{1} MOV R2, R0", "{5} EXIT", "{1 w0} LDS R0, [R1]",
                   "{5} RET.REL.NODEC R20 0x0"}),
            "missing-wait 3>1");
  EXPECT_EQ(found({"{1 w0} LDS R0, [R1]", "{5} CALL.ABS.NOINC R2"}), "missing-wait 0>1");
  const std::vector<cubin::IndirectBranch> table{{0x10, {0x20, 0x30}}};
  EXPECT_EQ(found({"{1 w0} LDS R0, [R1]", "{5} BRX R2 0x0", "{5} EXIT", "{1} MOV R2, R0"}, {0, table}),
            "missing-wait 0>3");
}

TEST(Fences, MustFinish) {
  EXPECT_EQ(found({"{2 w1} FENCE.VIEW.ASYNC.S", "{6 s1} BAR.SYNC.DEFER_BLOCKING 0x0"}), "");
  EXPECT_EQ(found({"{2 w1} FENCE.VIEW.ASYNC.S", "{6} BAR.SYNC.DEFER_BLOCKING 0x0"}), "unfinished-fence 0>1");
}

TEST(Fences, NeedAScoreboardIfAnythingFollows) {
  EXPECT_EQ(found({"{1} FENCE.VIEW.ASYNC.S"}), "");
  EXPECT_EQ(found({"{6} WARPGROUP.ARRIVE", "{1} FENCE.VIEW.ASYNC.S", kMma, kWaitForAll}), "unfinished-fence 1>2");
  EXPECT_EQ(found({"{6} MEMBAR.ALL.CTA", "{1} PREEXIT"}), "unfinished-fence 0>1");
  EXPECT_EQ(found({"{1} SYNCS.CCTL.IV [R0+URZ]", "{1} SYNCS.CCTL.IV [R1+URZ]"}), "unfinished-fence 0>1");
}

TEST(Fences, IncludeThePublishingOfATensorMap) {
  const std::string_view barrier = "{6} BAR.SYNC.DEFER_BLOCKING 0x0";
  EXPECT_EQ(found({"{2 w0} ATOMG.E.EXCH.STRONG.GPU PT, RZ, [R2], R0", barrier}), "unfinished-fence 0>1");
  EXPECT_EQ(found({"{2 w0} ATOMG.E.EXCH.STRONG.GPU PT, RZ, desc[UR4][R2.64], R0", barrier}), "");
}

TEST(Fences, AcquireOnlyOnceTheReadIsBack) {
  const std::string_view read = "{2 w0} LDG.E.STRONG.GPU R0, desc[UR4][R2.64]";
  EXPECT_EQ(found({read, "{1 s0} CCTL.IVALL"}), "");
  EXPECT_EQ(found({read, "{1} CCTL.IVALL"}), "unfinished-fence 0>1");
}

TEST(Stalls, KeepSignalsBehindABarrier) {
  for (const char* signal : {"{1} PREEXIT", "{1} BPT.TRAP 0x1", "{1} UCGABAR_ARV"}) {
    EXPECT_EQ(found({"{1} BAR.SYNC.DEFER_BLOCKING 0x0", signal, "{5} MOV R0, R1"}).substr(0, 15), "short-stall 0>1");
    EXPECT_EQ(found({"{6} BAR.SYNC.DEFER_BLOCKING 0x0", signal}), "");
  }
}

TEST(Stalls, MayBeAsShortAsPtxasLeavesThem) {
  EXPECT_EQ(found({"{1} BSSY B0, 0x20", "{5} YIELD"}), "");
  EXPECT_EQ(found({"{1} BSSY B0, 0x20", "{5} BSYNC B0"}), "short-stall 0>1");
  EXPECT_EQ(found({"{1} VOTEU.ANY UP0, P0", "{1} PLOP3.LUT P1, PT, PT, PT, UP0, 0x80, 0x0"}), "");
  EXPECT_EQ(found({"{5} VOTEU.ANY UP0, P0", "{1} @UP0 ULDC UR4, c[0x0][0x0]"}), "");
  EXPECT_EQ(found({"{4} VOTEU.ANY UP0, P0", "{1} @UP0 ULDC UR4, c[0x0][0x0]"}), "short-stall 0>1");
}

TEST(Reuse, GoesStaleUnlessItsPortIsReadFirst) {
  EXPECT_EQ(found({"{1} FMUL R4, R0.reuse, R1", "{5} MOV R0, R1", "{1} FMUL R5, R0, R1"}), "stale-reuse 0>2");
  EXPECT_EQ(found({"{1} FMUL R4, R0.reuse, R1", "{5} IADD3 R0, R2, R1, RZ", "{1} FMUL R5, R0, R1"}), "");
}

TEST(Registers, StayUnderTheCountOfTheirRegion) {
  EXPECT_EQ(found({"{1} MOV R29, RZ"}, {32}), "");
  EXPECT_EQ(found({"{1} MOV R30, RZ"}, {32}), "register-count 0>0");
  EXPECT_EQ(
      found({"{5} @P0 BRA 0x30", "{0 y w0} USETMAXREG.DEALLOC.CTAPOOL 0x18", "{5 s0} @P1 EXIT", "{1} MOV R29, RZ"},
            {32}),
      "register-count 3>3");
}

TEST(Registers, FollowASubroutineThatIsSharedAcrossAResize) {
  const auto with = [](std::string_view before, std::string_view callee, std::string_view after) {
    return found({"{5} CALL.REL.NOINC 0x60", before, "{0 y w0} USETMAXREG.DEALLOC.CTAPOOL 0x18",
                  "{5 s0} CALL.REL.NOINC 0x60", after, "{5} EXIT", callee, "{5} RET.REL.NODEC R20 0x0"},
                 {64});
  };
  const std::string_view low = "{1} MOV R0, RZ";
  const std::string_view high = "{1} MOV R40, RZ";
  EXPECT_EQ(with(high, low, low), "");
  EXPECT_EQ(with(low, high, low), "register-count 6>6");
  EXPECT_EQ(with(low, low, high), "register-count 4>4");
}

TEST(Registers, AreNotCarriedPastATrap) {
  const auto after = [](std::string_view trap) {
    return found({"{5} @P0 BRA 0x30", "{0 y w0} USETMAXREG.DEALLOC.CTAPOOL 0x18", trap, "{1} MOV R29, RZ"}, {32});
  };
  EXPECT_EQ(after("{5 s0} BPT.TRAP 0x1"), "");
  EXPECT_EQ(after("{5 s0} @P1 BPT.TRAP 0x1"), "register-count 3>3");
}

TEST(Wgmma, IsCommittedAndWaitedForBeforeAnExit) {
  EXPECT_EQ(found({"{6} WARPGROUP.ARRIVE", kMma, kWaitForAll}), "");
  EXPECT_EQ(found({"{6} WARPGROUP.ARRIVE", kMma}), "wgmma-in-flight 1>2");
  EXPECT_EQ(found({"{6} WARPGROUP.ARRIVE", "{4} HGMMA.64x8x16.F32 R8, gdesc[UR4], R8", kWaitForAll}),
            "wgmma-in-flight 1>3");
}

TEST(Wgmma, OwnsItsRegistersUntilItsGroupIsWaitedFor) {
  const auto after = [](std::string_view wait, std::string_view use) {
    return found({"{6} WARPGROUP.ARRIVE", "{4} HGMMA.64x8x16.F32 R8, R4, gdesc[UR4], R8, gsb0",
                  "{4} HGMMA.64x8x16.F32 R12, gdesc[UR4], R12, gsb0", wait, use, kWaitForAll});
  };
  EXPECT_EQ(after("{2} WARPGROUP.DEPBAR.LE gsb0, 0x1", "{1} MOV R4, R8"), "");
  EXPECT_EQ(after("{2} WARPGROUP.DEPBAR.LE gsb0, 0x1", "{1} MOV R0, R12"), "wgmma-in-flight 2>4");
  EXPECT_EQ(after("{2} WARPGROUP.DEPBAR.LE gsb0, 0x2", "{1} MOV R4, RZ"), "wgmma-in-flight 1>4");
  EXPECT_EQ(found({"{11} MOV R8, RZ", kMma, kWaitForAll}), "wgmma-unfenced 0>1");
}

TEST(Wgmma, IsFencedOnlyOnceInOurOwnCode) {
  const std::string_view fence = "{5} WARPGROUP.ARRIVE";
  EXPECT_EQ(found({fence, fence}, {.maker = Maker::Warpsmith}), "wgmma-fenced-twice 0>1");
  EXPECT_EQ(found({fence, fence}, {.maker = Maker::Any}), "");
}

TEST(Flow, StaysInsideTheCode) {
  EXPECT_EQ(found({"{5} @P0 BRA 0x100"}), "bad-flow 0>0");
  EXPECT_EQ(summary(sass::listing({"{5} @P0 EXIT"})), "bad-flow 0>0");
}

TEST(Report, NamesTheRuleAndBothInstructions) {
  cubin::Function kernel{.name = "k", .lines = {{0, 0, 7}}, .registers = 16};
  for (const isa::Instruction& one :
       sass::listing({"{3} IMAD R0, R1, R2, R3", "{1} IMAD R4, R0, R0, R0", "{5} EXIT"})) {
    kernel.code.push_back(isa::encode(one, kernel.code_bytes()));
  }
  EXPECT_EQ(report({.functions = {kernel}, .files = {"k.cu"}}),
            "k+0x10: short-stall: R0 is read after 3 cycles, but needs 4\n"
            "  /*0000*/ IMAD R0, R1, R2, R3  // k.cu:7\n"
            "  /*0010*/ IMAD R4, R0, R0, R0  // k.cu:7\n");
  kernel.code[1] = {~uint64_t{0}, ~uint64_t{0}};
  EXPECT_EQ(check(kernel).at(0).rule, Rule::UnknownInstruction);
}

// Jumps anywhere, calls and exits, on top of a random program. The result is not meant to run.
Code tangled(uint32_t seed) {
  Code code = qualify::RandomProgram(seed).make(200);
  std::mt19937 random(seed);
  const auto anywhere = [&] { return random() % code.size() * isa::kInstructionBytes; };
  for (uint32_t left = seed % 32; left > 0; --left) {
    const std::array texts{fmt::format("@P0 BRA {:#x}", anywhere()),
                           fmt::format("BRA {:#x}", anywhere()),
                           fmt::format("@!P1 BRA {:#x}", anywhere()),
                           fmt::format("CALL.REL.NOINC {:#x}", anywhere()),
                           std::string("@P2 RET.REL.NODEC R20 0x0"),
                           std::string("@P3 EXIT"),
                           std::string("BAR.SYNC.DEFER_BLOCKING 0x0"),
                           std::string("FENCE.VIEW.ASYNC.S"),
                           std::string("MEMBAR.ALL.CTA"),
                           std::string("UTMALDG.2D [UR8], [UR12]"),
                           std::string("STG.E.128 desc[UR4][R8.64], R12"),
                           std::string("LDG.E.64 R8, desc[UR4][R12.64]")};
    code[random() % code.size()] = isa::parse(texts[random() % texts.size()]);
  }
  code.push_back(isa::parse("EXIT"));
  return code;
}

TEST(PlacedWaits, LeaveNothingToFind) {
  for (uint32_t seed = 0; seed < 1500; ++seed) {
    Code code = tangled(seed);
    const sass::WaitOptions options{seed % 50 == 0, {}, static_cast<sass::Yielding>(seed % 3), seed % 2 == 0};
    sass::place_waits(code, options);
    ASSERT_EQ(summary(code), "") << "seed " << seed;
  }
}

TEST(PlacedWaits, FitAnInsertedInstructionIntoKeptCode) {
  for (uint32_t seed = 0; seed < 500; ++seed) {
    Code code = tangled(seed);
    sass::place_waits(code);
    const size_t at = seed % code.size();
    const isa::Instruction added = qualify::RandomProgram(seed).make_body(1)[0];
    for (isa::Instruction& instruction : code) {
      for (isa::Operand& operand : instruction.operands) {
        operand.flags &= ~isa::Operand::kReuse;
        if (operand.kind == isa::Kind::Target && operand.value > at * isa::kInstructionBytes)
          operand.value += isa::kInstructionBytes;
      }
    }
    code.insert(code.begin() + static_cast<ptrdiff_t>(at), added);
    sass::WaitOptions options{.keep = std::vector<bool>(code.size(), true)};
    options.keep[at] = false;
    sass::place_waits(code, options);
    ASSERT_EQ(summary(code), "") << "seed " << seed;
  }
}

}  // namespace
}  // namespace warpsmith::verify
