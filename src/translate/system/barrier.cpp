// The barriers of a warp, a block and a cluster, and fences.
#include "translate/system/system.h"

namespace warpsmith::translate {
namespace {

using ir::Ordering;
using ir::Space;
using ptx::Modifier;
using ptx::Opcode;

// The cluster's barrier exists only in a launch that has clusters. In any other, arriving gathers the warp, and
// waiting the block.
void cluster_barrier(Translator& t, const Statement& s, ir::Flags aligned) {
  const bool waits = s.opcode() == Opcode::BarrierClusterWait;
  const ir::BlockId clustered = t.f.add_block();
  const ir::BlockId alone = t.f.add_block();
  const ir::BlockId after = t.f.add_block();
  t.branch(read_special(t, ptx::SpecialRegister::IsExplicitCluster, 0, ptx::Type::Pred), clustered, alone);
  t.start(clustered);
  t.emit(waits ? Op::ClusterWait : Op::ClusterArrive,
         {.ordering = waits ? Ordering::Weak : ordering_of(s.spelling, Ordering::Release), .flags = aligned}, {});
  t.jump(after);
  t.start(alone);
  t.emit(waits ? Op::Barrier : Op::WarpBarrier, {.flags = aligned | Flag::ForCluster}, {t.b32(waits ? 0 : UINT32_MAX)});
  t.jump(after);
  t.start(after);
}

void block_barrier(Translator& t, const Statement& s, ir::Flags aligned) {
  if (!s.has(Modifier::Red))
    return t.emit_statement(s, s.has(Modifier::Arrive) ? Op::BarrierArrive : Op::Barrier, {.flags = aligned});
  t.emit_statement(s, Op::BarrierReduce, {.reduction = reduction_of(s.spelling), .flags = aligned},
                   {t.read(s[1]), s.operands.size() == 4 ? t.read(s[2]) : Value::None, t.read(s.operands.back())});
}

// The space that .sync_restrict narrows a fence to, or Generic.
Space restriction_of(const Statement& s) {
  return choose<Space>(s.spelling, {{Modifier::SyncRestrictSharedCluster, Space::SharedCluster},
                                    {Modifier::SyncRestrictSharedCta, Space::Shared}});
}

void proxy_fence(Translator& t, const Statement& s) {
  if (s.has(Modifier::TensormapGeneric)) return translate_tensor_map(t, s);
  if (s.has(Modifier::Alias)) return t.emit_statement(s, Op::AliasFence);
  const Space restriction = restriction_of(s);
  t.emit_statement(s, Op::AsyncFence,
                   restriction == Space::Generic ? ir::Attributes{.space = space_of(s.spelling.space())}
                                                 : ir::Attributes{.space = restriction, .flags = Flag::Restricted});
}

}  // namespace

void translate_barrier(Translator& t, const Statement& s) {
  const ir::Flags aligned = flag_if(s.opcode() == Opcode::Bar || s.has(Modifier::Aligned), Flag::Aligned);
  switch (s.opcode()) {
    case Opcode::BarWarpSync: return t.emit_statement(s, Op::WarpBarrier);
    case Opcode::BarrierClusterArrive:
    case Opcode::BarrierClusterWait: return cluster_barrier(t, s, aligned);
    default: return block_barrier(t, s, aligned);
  }
}

void translate_fence(Translator& t, const Statement& s) {
  if (s.opcode() == Opcode::FenceProxy || s.opcode() == Opcode::MembarProxy) return proxy_fence(t, s);
  if (s.has(Modifier::MbarrierInit)) return t.emit_statement(s, Op::MbarrierFence);
  const Ordering usual = s.opcode() == Opcode::Membar ? Ordering::Sequential : Ordering::AcquireRelease;
  t.emit_statement(
      s, Op::Fence,
      {.space = restriction_of(s), .ordering = ordering_of(s.spelling, usual), .scope = scope_of(s.spelling)});
}

}  // namespace warpsmith::translate
