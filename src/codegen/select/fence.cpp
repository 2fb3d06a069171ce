// The memory model: scopes, and the fences that releasing and acquiring take.
#include <algorithm>

#include "codegen/select/system.h"

namespace warpsmith::codegen {
namespace {

using ptx::Modifier;
using ptx::Scope;
using ptx::Semantics;

constexpr uint32_t kAllScoreboards = 0x3f;

bool uses_mbarriers(const ptx::Module& module) {
  return std::ranges::any_of(module.spellings, [](const ptx::Spelling& spelling) {
    return spelling.text.starts_with("mbarrier.") || spelling.opcode == ptx::Opcode::CpAsyncMbarrierArrive;
  });
}

// In a kernel that has mbarriers, ptxas finishes a fence of the block before any wider one.
void order_accesses(Selector& s, Mod kind, Scope scope) {
  if (scope != Scope::Cta && uses_mbarriers(s.module)) s.act("MEMBAR.ALL.CTA"_op, {});
  s.act("MEMBAR"_op + kind + (scope == Scope::Cta ? Mod::CTA : scope_modifier(scope)), {});
}

void fence_async_view(Selector& s, Scope scope) {
  order_accesses(s, Mod::ALL, scope);
  s.act("FENCE.VIEW.ASYNC.S"_op, {});
}

// A fence acquires through whatever the thread has read before it, so it waits for all that is in flight.
void wait_for_everything(Selector& s) { s.act("DEPBAR"_op, {imm(kAllScoreboards)}); }

// Tensor maps are fetched through L2, so no scope is narrower than the GPU.
void fence_tensor_map(Selector& s, const Intrinsic& call) {
  if (call.inputs() == 0) return release(s, call.spelling.scope == Scope::Sys ? Scope::Sys : Scope::Gpu);
  wait_for_everything(s);
  act_where(s, s.predicate(call[0]), "UTMACCTL.IV"_op, {umem(s.words(call.input(1)))});
}

void fence_proxy(Selector& s, const Intrinsic& call) {
  if (call.has(Modifier::TensormapGeneric)) return fence_tensor_map(s, call);
  if (call.has(Modifier::Alias)) {
    // The widest scope, which ptxas narrows only where a flag of the driver's allows.
    order_accesses(s, Mod::SC, Scope::Sys);
    return acquire(s, Scope::Sys);
  }
  const ptx::Space space = call.spelling.space();
  if (space != ptx::Space::Global) return fence_async_view(s, space == ptx::Space::Shared ? Scope::Cta : Scope::Gpu);
  s.act("FENCE.VIEW.ASYNC.G"_op, {});
}

}  // namespace

// A cluster spans several SMs, whose nearest common cache is the GPU's.
Mod scope_modifier(Scope scope) { return scope == Scope::Cta ? Mod::SM : scope == Scope::Sys ? Mod::SYS : Mod::GPU; }

void release(Selector& s, Scope scope, Mod kind) {
  order_accesses(s, kind, scope);
  if (scope == Scope::Cta) return;
  s.act("ERRBAR"_op, {});
  s.act("CGAERRBAR"_op, {});
}

// Both wait for the loads before them. A block shares one L1, so there that is all.
void acquire(Selector& s, Scope scope) { s.act(scope == Scope::Cta ? "NOP"_op : "CCTL.IVALL"_op, {}); }

void release_before(Selector& s, const ptx::Spelling& spelling, Scope scope) {
  if (spelling.semantics == Semantics::Release || spelling.semantics == Semantics::AcqRel) release(s, scope);
}

void acquire_after(Selector& s, const ptx::Spelling& spelling, Scope scope) {
  if (spelling.semantics == Semantics::Acquire || spelling.semantics == Semantics::AcqRel) acquire(s, scope);
}

void select_fence(Selector& s, const Intrinsic& call) {
  const ptx::Opcode opcode = call.spelling.opcode;
  if (call.has(Modifier::MbarrierInit)) return acquire(s, Scope::Cta);
  if (call.has(Modifier::SyncRestrictSharedCluster)) return wait_for_everything(s);
  if (call.has(Modifier::SyncRestrictSharedCta)) return fence_async_view(s, Scope::Cta);
  if (opcode == ptx::Opcode::FenceProxy || opcode == ptx::Opcode::MembarProxy) return fence_proxy(s, call);
  const Scope scope = call.spelling.scope;
  const Semantics semantics = opcode == ptx::Opcode::Membar ? Semantics::Sc : call.spelling.semantics;
  if (semantics != Semantics::Acquire) release(s, scope, semantics == Semantics::Sc ? Mod::SC : Mod::ALL);
  if (semantics == Semantics::Release) return;
  if (semantics != Semantics::Sc) wait_for_everything(s);
  if (scope != Scope::Cta) acquire(s, scope);
}

}  // namespace warpsmith::codegen
