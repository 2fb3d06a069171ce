// What the interpreter must refuse, so that neither a recipe nor the reducer can make an undefined program.
#include "stress/interpreter.h"

#include <gtest/gtest.h>

#include <cstring>

#include "support/error.h"

namespace warpsmith::stress {
namespace {

// Runs two warps with 128 registers a thread. Gives the output's first word, or the reason for refusing.
std::string outcome(const std::string& body, uint32_t blocks = 1) {
  const Program program{
      .text =
          ".shared .align 8 .u32 s[4];"
          ".entry k0(.param .u64 i, .param .u64 o, .param .u32 a, .param .u32 b, .param .u32 c, .param .u32 d) {"
          ".reg .b32 t, v, w; .reg .b64 out; .reg .pred first, last, low, p; ld.param.u64 out, [o];"
          "mov.u32 t, %tid.x; setp.eq.u32 first, t, 0; setp.eq.u32 last, t, 63; setp.lt.u32 low, t, 32;" +
          body + "ret; }",
      .blocks = blocks,
      .threads = 64,
      .registers = 128};
  try {
    uint32_t word = 0;
    std::memcpy(&word, interpret(program, make_input()).data(), sizeof word);
    return std::to_string(word);
  } catch (const Error& error) {
    return error.what();
  }
}

const std::string kSend = "@first st.shared.u32 [s], 7;";
const std::string kReceive = "@last ld.shared.u32 v, [s]; @last st.global.u32 [out], v;";

TEST(Interpreter, ABarrierOrdersOnlyTheWarpsThatMeetAtIt) {
  EXPECT_EQ(outcome(kSend + "bar.sync 0;" + kReceive), "7");
  EXPECT_EQ(outcome(kSend + "@low bar.arrive 1, 64; @!low bar.sync 1, 64;" + kReceive), "7");
  EXPECT_EQ(outcome(kSend + kReceive), "a race");
  EXPECT_EQ(outcome(kSend + "bar.warp.sync -1;" + kReceive), "a race");
  EXPECT_EQ(outcome(kSend + "@low bar.sync 1, 32; @!low bar.sync 2, 32;" + kReceive), "a race");
  EXPECT_EQ(outcome("@low bar.arrive 1, 64;" + kSend + "@!low bar.sync 1, 64;" + kReceive), "a race");
}

TEST(Interpreter, AnMbarrierOrdersThoseThatWaitForIt) {
  const std::string start = kSend + "@first mbarrier.init.shared.b64 [s+8], 1; bar.sync 0;" + kSend;
  const std::string arrive = "@first mbarrier.arrive.shared.b64 _, [s+8];";
  const std::string wait = "L: mbarrier.try_wait.parity.shared.b64 p, [s+8], 0; @!p bra L;";
  EXPECT_EQ(outcome(start + arrive + wait + kReceive), "7");
  EXPECT_EQ(outcome(start + arrive + kReceive), "a race");
  EXPECT_EQ(outcome(start + wait + kReceive), "a deadlock");
}

TEST(Interpreter, OnlyTheClustersBarrierOrdersTwoBlocks) {
  const std::string read =
      "mov.u32 w, %cluster_ctarank; setp.eq.and.u32 last, w, 1, last; mapa.shared::cluster.u32 w, s, 0;"
      "@last ld.shared::cluster.u32 v, [w]; @last st.global.u32 [out], v;";
  EXPECT_EQ(outcome(kSend + "barrier.cluster.arrive; barrier.cluster.wait;" + read, 2), "7");
  EXPECT_EQ(outcome(kSend + "bar.sync 0;" + read, 2), "a race");
}

TEST(Interpreter, ALockedUpdateMustCommute) {
  const std::string lock = "L: atom.acquire.gpu.global.cas.b32 w, [out+4], 0, 1; setp.ne.u32 p, w, 0; @p bra L;";
  const std::string count = "ld.global.u32 v, [out]; add.u32 v, v, 1; st.global.u32 [out], v;";
  const std::string unlock = "st.release.gpu.global.u32 [out+4], 0;";
  EXPECT_EQ(outcome(lock + count + unlock), "64");
  EXPECT_EQ(outcome(lock + unlock + count), "a race");
  EXPECT_EQ(outcome(lock + count), "a deadlock");
  EXPECT_EQ(outcome(lock + "st.global.u32 [out], t;" + unlock), "its result depends on the schedule");
}

TEST(Interpreter, LanesMeetAtDifferentInstructionsOnlyIfTheyAreAlike) {
  const auto split = [](const std::string& one, const std::string& other) {
    return outcome("@first bra A;" + other + "ret; A:" + one + "st.global.u32 [out], t;");
  };
  EXPECT_EQ(split("shfl.sync.bfly.b32 t, t, 5, 31, -1;", "shfl.sync.bfly.b32 t, t, 1, 31, -1;"), "5");
  EXPECT_EQ(split("shfl.sync.bfly.b32 t, t, 5, 31, -1;", "shfl.sync.idx.b32 t, t, 1, 31, -1;"), "a deadlock");
  EXPECT_EQ(split("barrier.sync 0;", "barrier.sync 0;"), "0");
  EXPECT_EQ(split("bar.sync 0;", "bar.sync 0;"), "a deadlock");
}

TEST(Interpreter, AWarpTakesOnlyTheRegistersThatAnotherGave) {
  const auto trade = [](const std::string& gives, const std::string& takes) {
    return outcome("@low setmaxnreg.inc.sync.aligned.u32 " + takes + "; @!low setmaxnreg.dec.sync.aligned.u32 " +
                   gives + ";");
  };
  EXPECT_EQ(trade("40", "216"), "0");
  EXPECT_EQ(trade("40", "224"), "a deadlock");
  EXPECT_EQ(trade("40", "120"), "setmaxnreg goes the wrong way");
}

}  // namespace
}  // namespace warpsmith::stress
