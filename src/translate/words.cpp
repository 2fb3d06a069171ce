#include "translate/words.h"

#include "translate/translate.h"

namespace warpsmith::translate {

using ptx::Modifier;

ir::Flags flags_of(const ptx::Spelling& spelling, std::initializer_list<std::pair<Modifier, Flag>> words) {
  ir::Flags flags;
  for (const auto& [word, flag] : words) flags |= flag_if(spelling.has(word), flag);
  return flags;
}

ir::Format format_of(ptx::Type type) {
  using enum ir::Format;
  switch (type) {
    case ptx::Type::F32: return F32;
    case ptx::Type::F64: return F64;
    case ptx::Type::F16: return F16;
    case ptx::Type::F16x2: return F16x2;
    case ptx::Type::Bf16: return Bf16;
    case ptx::Type::Bf16x2: return Bf16x2;
    case ptx::Type::Tf32: return Tf32;
    case ptx::Type::E4m3: return E4m3;
    case ptx::Type::E5m2: return E5m2;
    case ptx::Type::E4m3x2: return E4m3x2;
    case ptx::Type::E5m2x2: return E5m2x2;
    case ptx::Type::B1: return U1;
    case ptx::Type::U2: return U2;
    case ptx::Type::U4: return U4;
    case ptx::Type::B8:
    case ptx::Type::U8: return U8;
    case ptx::Type::B16:
    case ptx::Type::U16: return U16;
    case ptx::Type::B32:
    case ptx::Type::U32: return U32;
    case ptx::Type::B64:
    case ptx::Type::U64: return U64;
    case ptx::Type::U16x2: return U16x2;
    case ptx::Type::S2: return S2;
    case ptx::Type::S4: return S4;
    case ptx::Type::S8: return S8;
    case ptx::Type::S16: return S16;
    case ptx::Type::S32: return S32;
    case ptx::Type::S64: return S64;
    case ptx::Type::S16x2: return S16x2;
    default: return None;
  }
}

ir::Rounding rounding_of(const ptx::Spelling& spelling) {
  switch (spelling.rounding) {
    case ptx::Rounding::Rz:
    case ptx::Rounding::Rzi: return ir::Rounding::Zero;
    case ptx::Rounding::Rm:
    case ptx::Rounding::Rmi: return ir::Rounding::Down;
    case ptx::Rounding::Rp:
    case ptx::Rounding::Rpi: return ir::Rounding::Up;
    default: return ir::Rounding::Nearest;
  }
}

ir::FloatMode float_mode(const ptx::Spelling& spelling, ptx::Type type) {
  return {.format = format_of(type),
          .rounding = rounding_of(spelling),
          .ftz = spelling.has(Modifier::Ftz),
          .saturate = spelling.has(Modifier::Sat),
          .keeps_nan = spelling.has(Modifier::PropagateNan)};
}

uint8_t relation_of(ptx::Comparison comparison) {
  using namespace ir::relation;
  using enum ptx::Comparison;
  switch (comparison) {
    case Eq: return kEqual;
    case Ne: return kNotEqual;
    case Lt: return kLess;
    case Le: return kLess | kEqual;
    case Gt: return kGreater;
    case Ge: return kGreater | kEqual;
    case Equ: return kUnordered | kEqual;
    case Neu: return kUnordered | kNotEqual;
    case Ltu: return kUnordered | kLess;
    case Leu: return kUnordered | kLess | kEqual;
    case Gtu: return kUnordered | kGreater;
    case Geu: return kUnordered | kGreater | kEqual;
    case Num: return kNotEqual | kEqual;
    case Nan: return kUnordered;
    default: return 0;
  }
}

ir::Reduction reduction_of(const ptx::Spelling& spelling) {
  using enum ir::Reduction;
  return choose<ir::Reduction>(spelling, {{Modifier::Add, Add},
                                          {Modifier::Min, Min},
                                          {Modifier::Max, Max},
                                          {Modifier::Inc, Increment},
                                          {Modifier::Dec, Decrement},
                                          {Modifier::And, And},
                                          {Modifier::Or, Or},
                                          {Modifier::Xor, Xor},
                                          {Modifier::Exch, Exchange},
                                          {Modifier::Popc, Add}});
}

ir::Ordering ordering_of(const ptx::Spelling& spelling, ir::Ordering otherwise) {
  switch (spelling.semantics) {
    case ptx::Semantics::Weak: return ir::Ordering::Weak;
    case ptx::Semantics::Volatile: return ir::Ordering::Volatile;
    case ptx::Semantics::Relaxed: return ir::Ordering::Relaxed;
    case ptx::Semantics::Acquire: return ir::Ordering::Acquire;
    case ptx::Semantics::Release: return ir::Ordering::Release;
    case ptx::Semantics::AcqRel: return ir::Ordering::AcquireRelease;
    case ptx::Semantics::Sc: return ir::Ordering::Sequential;
    default: return otherwise;
  }
}

ir::Scope scope_of(const ptx::Spelling& spelling, ir::Scope otherwise) {
  switch (spelling.scope) {
    case ptx::Scope::Cta: return ir::Scope::Block;
    case ptx::Scope::Cluster: return ir::Scope::Cluster;
    case ptx::Scope::Gpu: return ir::Scope::Gpu;
    case ptx::Scope::Sys: return ir::Scope::System;
    default: return otherwise;
  }
}

uint16_t prefetch_of(const ptx::Spelling& spelling) {
  return choose<uint16_t>(spelling, {{Modifier::L264B, 64}, {Modifier::L2128B, 128}, {Modifier::L2256B, 256}});
}

// The old cache operators name the level at which an access is coherent, as a scope does.
ir::Attributes access_attributes(const ptx::Spelling& spelling) {
  using enum ptx::Modifier;
  using ir::Eviction, ir::Scope;
  const auto level = choose<Scope>(spelling, {{Volatile, Scope::System},
                                              {Ca, Scope::Block},
                                              {Wb, Scope::Block},
                                              {Cg, Scope::Gpu},
                                              {Cv, Scope::System},
                                              {Wt, Scope::System}});
  return {.space = space_of(spelling.space()),
          .ordering = ordering_of(spelling, ir::Ordering::Weak),
          .scope = scope_of(spelling, level),
          .eviction = choose<Eviction>(spelling, {{L1EvictLast, Eviction::Last},
                                                  {L1EvictFirst, Eviction::First},
                                                  {L1EvictUnchanged, Eviction::Unchanged},
                                                  {L1NoAllocate, Eviction::NoAllocate},
                                                  {Cs, Eviction::First},
                                                  {Lu, Eviction::LastUse}}),
          .prefetch = prefetch_of(spelling),
          .flags = flags_of(spelling, {{Nc, Flag::ReadOnly}, {Mmio, Flag::Mmio}})};
}

bool is_collective(ptx::Opcode opcode) {
  using enum ptx::Opcode;
  switch (opcode) {
    case Activemask:
    case Bar:
    case Barrier:
    case BarrierClusterArrive:
    case BarrierClusterWait:
    case BarWarpSync:
    case Elect:
    case Ldmatrix:
    case Match:
    case Mma:
    case Movmatrix:
    case Nanosleep:
    case Redux:
    case Setmaxnreg:
    case Shfl:
    case Stmatrix:
    case TensormapCpFenceproxy:
    case Vote:
    case WgmmaCommitGroup:
    case WgmmaFence:
    case WgmmaMmaAsync:
    case WgmmaWaitGroup:
    case WmmaLoad:
    case WmmaMma:
    case WmmaStore: return true;
    default: return false;
  }
}

}  // namespace warpsmith::translate
