// What the memory model and the warpgroup instructions leave in the code. Compiled runs the verifier on each kernel.
#include "compiler/compiled.h"

namespace warpsmith::compiler {
namespace {

const std::string kFence = "wgmma.fence.sync.aligned;";
const std::string kMma =
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%f0,%f1,%f2,%f3}, %in, %in, 0, 1, 1, 0, 0;";
const std::string kCommit = "wgmma.commit_group.sync.aligned;";
const std::string kFinish = "wgmma.wait_group.sync.aligned 0; st.global.f32 [%out], %f0;";
const std::string kUnusedAtom = "mad.wide.u32 %d0, %t, 4, %out; atom.relaxed.gpu.global.add.u32 %r0, [%d0], %n;";

TEST(Ordering, AnMmaIsFencedAfterTheProxyFence) {
  const Compiled code(kFence + "fence.proxy.async.shared::cta;" + kMma + kCommit + kFinish);
  EXPECT_EQ(code.count("WARPGROUP.ARRIVE"), 1U);
  EXPECT_LT(code.first("FENCE"), code.first("WARPGROUP.ARRIVE"));
}

TEST(Ordering, AGroupIsClosedOnlyIfAnExitCanFollow) {
  const std::string skip = "setp.eq.u32 %p0, %n, 0;";
  const Compiled leaves(skip + kFence + kMma + "@%p0 ret;" + kCommit + kFinish);
  EXPECT_EQ(leaves.first("gsb0"), leaves.first("HGMMA"));
  const Compiled stays(skip + kFence + kMma + "@%p0 bra over; bar.sync 0; bar.sync 1; over:" + kCommit + kFinish);
  EXPECT_GT(stays.first("gsb0"), stays.first("HGMMA"));
}

TEST(Ordering, GuardedWarpgroupInstructionsVerify) {
  const std::string parts[] = {kFence, kMma, kCommit, kFinish};
  for (unsigned guarded = 0; guarded < 16; ++guarded) {
    std::string body = "setp.ne.u32 %p0, %n, 0;";
    for (unsigned part = 0; part < 4; ++part) body += ((guarded >> part & 1) != 0 ? "@%p0 " : "") + parts[part];
    EXPECT_GT(Compiled(body).count("HGMMA"), 0U) << body;
  }
}

TEST(Ordering, AKernelDoesNotStartOnAWarpgroupInstruction) {
  const std::string pipeline = kFence + kMma + kCommit + kFinish;
  EXPECT_EQ(Compiled(pipeline).first("SR_CgaCtaId"), 1U);
  EXPECT_EQ(Compiled("bar.sync 0;" + pipeline).count("SR_CgaCtaId"), 0U);
}

TEST(Ordering, AnUnusedAtomIsAReductionUnlessAFenceMayAcquire) {
  EXPECT_EQ(Compiled(kUnusedAtom).count("REDG"), 1U);
  EXPECT_EQ(Compiled(kUnusedAtom + "fence.release.gpu;").count("REDG"), 1U);
  for (const char* fence : {"fence.acquire.cta;", "fence.acq_rel.gpu;", "membar.gl;"})
    EXPECT_EQ(Compiled(kUnusedAtom + fence).count("ATOMG"), 1U) << fence;
}

TEST(Ordering, ATensorMapIsReleasedToTheGpuAtLeast) {
  EXPECT_EQ(Compiled("fence.proxy.tensormap::generic.release.cta;").count("MEMBAR.ALL.GPU"), 1U);
  EXPECT_EQ(Compiled("fence.proxy.tensormap::generic.release.sys;").count("MEMBAR.ALL.SYS"), 1U);
}

TEST(Ordering, AWideFenceFollowsTheBlocksWhereThereAreMbarriers) {
  EXPECT_EQ(Compiled("fence.release.gpu;").count("MEMBAR.ALL.CTA"), 0U);
  const Compiled code("mbarrier.arrive.shared.b64 _, [tile]; fence.release.gpu;");
  EXPECT_LT(code.first("MEMBAR.ALL.CTA"), code.first("MEMBAR.ALL.GPU"));
}

TEST(Ordering, AReadOnlyLoadStaysBehindAnAcquire) {
  const Compiled code("ld.acquire.gpu.global.u32 %r0, [%out]; ld.global.nc.u32 %r1, [%in]; st.global.u32 [%out], %r1;");
  EXPECT_LT(code.first("CCTL.IVALL"), code.first("LDG.E.CONSTANT"));
}

}  // namespace
}  // namespace warpsmith::compiler
