// Sends each intrinsic to its family, and selects those that need none.
#include "codegen/select/system.h"

#include "codegen/convention.h"

namespace warpsmith::codegen {
namespace {

using ptx::Modifier;

void select_space_test(Selector& s, const Intrinsic& call) {
  const ir::Space space = call.operation.space;
  const Mod window = space == ir::Space::Global   ? Mod::G
                     : space == ir::Space::Local  ? Mod::L
                     : space == ir::Space::Shared ? Mod::S
                                                  : Mod::D;
  s.act("QSPC.E"_op + window, {def(s.result(call.result())), RZ, mem(s.address(call[0]))});
}

// The emitter repeats a request for more registers until it is granted.
void select_register_budget(Selector& s, const Intrinsic& call) {
  const Arg count = imm(*s.constant_of(call[0]));
  if (call.has(Modifier::Inc)) {
    s.act("USETMAXREG.TRY_ALLOC.CTAPOOL"_op, {def(s.new_reg(File::UP)), count});
  } else {
    s.act("USETMAXREG.DEALLOC.CTAPOOL"_op, {count});
  }
}

// What alloca has taken lies below the frame, down to an address that the frame holds.
void select_stack(Selector& s, const Intrinsic& call) {
  constexpr uint64_t kStackAlignment = 16;
  const Address top{.base = {s.stack_pointer()}, .offset = kAllocationTop};
  const auto low_word = [&](Value value) {
    return s.f[value].type == ir::Type::B64 ? s.pair(value)[0] : s.word(value);
  };
  if (call.spelling.opcode == ptx::Opcode::Stackrestore) {
    s.act("STL"_op, {mem(top), reg(low_word(call[0]))});
    return;
  }
  Reg address = s.new_reg();
  s.act("LDL"_op, {def(address), mem(top)});
  if (call.spelling.opcode == ptx::Opcode::Alloca) {
    const uint64_t alignment = std::max(kStackAlignment, call.inputs() > 1 ? *s.constant_of(call[1]) : 0);
    const Reg lowered = s.add(address, -in_register(s, low_word(call[0])));
    address = s.logic(0xc0, lowered, s.constant(static_cast<uint32_t>(-alignment)), s.constant(0));
    s.act("STL"_op, {mem(top), reg(address)});
  }
  s.f[call.result()].type == ir::Type::B64 ? s.bind(call.result(), Pair{address, s.constant(0)})
                                           : s.bind(call.result(), address);
}

bool select_simple(Selector& s, const Intrinsic& call) {
  using enum ptx::Opcode;
  switch (call.spelling.opcode) {
    case Cvta: s.bind(call.result(), read_hardware(s, isa::SpecialRegister::SWinHi)); break;
    case Isspacep: select_space_test(s, call); break;
    case Alloca:
    case Stacksave:
    case Stackrestore: select_stack(s, call); break;
    case Setmaxnreg: select_register_budget(s, call); break;
    case Griddepcontrol: s.act(call.has(Modifier::Wait) ? "ACQBULK"_op : "PREEXIT"_op, {}); break;
    case Nanosleep: s.act("NANOSLEEP"_op, {any(s.word(call[0]))}); break;
    case Brkpt: s.act("BPT.TRAP"_op, {imm(1)}); break;
    case Pmevent: {
      const auto events = static_cast<uint32_t>(*s.constant_of(call[0]));
      s.act("PMTRIG"_op, {imm(call.has(Modifier::Mask) ? events : 1U << events)});
      break;
    }
    default: return false;
  }
  return true;
}

}  // namespace

Mod choose_modifier(const ptx::Spelling& spelling, std::span<const Choice> choices, Mod otherwise) {
  for (const auto& [written, mod] : choices) {
    if (spelling.has(written)) return mod;
  }
  return otherwise;
}

bool select_system(Selector& s, const Intrinsic& call) {
  using enum ptx::Opcode;
  switch (call.spelling.opcode) {
    case Atom:
    case Red:
    case MultimemRed:
    case MultimemLdReduce:
    case TensormapCpFenceproxy: select_atomic(s, call); return true;
    case StAsync:
    case RedAsync: select_remote_update(s, call); return true;
    case Prefetch:
    case Prefetchu:
    case Applypriority:
    case Discard: select_cache_control(s, call); return true;
    case Fence:
    case FenceProxy:
    case Membar:
    case MembarProxy: select_fence(s, call); return true;
    case Shfl:
    case Vote:
    case Match:
    case Redux:
    case Elect:
    case Activemask: select_warp(s, call); return true;
    case Bar:
    case Barrier:
    case BarWarpSync:
    case BarrierClusterArrive:
    case BarrierClusterWait: select_barrier(s, call); return true;
    case MbarrierInit:
    case MbarrierInval:
    case MbarrierCheckLayout:
    case MbarrierArrive:
    case MbarrierArriveDrop:
    case MbarrierExpectTx:
    case MbarrierCompleteTx:
    case MbarrierTestWait:
    case MbarrierTryWait:
    case CpAsyncMbarrierArrive: select_mbarrier(s, call); return true;
    case CpAsync:
    case CpAsyncCommitGroup:
    case CpAsyncWaitGroup:
    case CpAsyncWaitAll:
    case CpAsyncBulkCommitGroup:
    case CpAsyncBulkWaitGroup: select_async_copy(s, call); return true;
    case CpAsyncBulk:
    case CpAsyncBulkPrefetch:
    case CpReduceAsyncBulk:
    case CpAsyncBulkTensor:
    case CpAsyncBulkPrefetchTensor:
    case CpReduceAsyncBulkTensor: select_bulk_copy(s, call); return true;
    case Ldmatrix:
    case Stmatrix:
    case Movmatrix: select_tiles(s, call); return true;
    case Mma:
    case WmmaMma: select_product(s, call); return true;
    case WgmmaFence:
    case WgmmaMmaAsync:
    case WgmmaCommitGroup:
    case WgmmaWaitGroup: select_warpgroup(s, call); return true;
    case Tex:
    case Tld4:
    case Txq:
    case Suq:
    case Suld:
    case Sust:
    case Sured: select_image(s, call); return true;
    default: return select_simple(s, call);
  }
}

}  // namespace warpsmith::codegen
