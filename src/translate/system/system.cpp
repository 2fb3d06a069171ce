// Sends each statement to its part, and holds what the parts share.
#include "translate/system/system.h"

#include "translate/frame.h"

namespace warpsmith::translate {

namespace {

using ptx::Modifier;

// Those that need no family.
bool translate_simple(Translator& t, const Statement& s) {
  using enum ptx::Opcode;
  switch (s.opcode()) {
    case Alloca: t.emit_statement(s, Op::StackAllocate); break;
    case Stacksave: t.emit_statement(s, Op::StackSave); break;
    case Stackrestore: t.emit_statement(s, Op::StackRestore); break;
    case Setmaxnreg: t.emit_statement(s, s.has(Modifier::Inc) ? Op::GrowRegisters : Op::ShrinkRegisters); break;
    case Griddepcontrol: t.emit_statement(s, s.has(Modifier::Wait) ? Op::GridWait : Op::GridRelease); break;
    case Nanosleep: t.emit_statement(s, Op::Sleep); break;
    case Brkpt: t.emit_statement(s, Op::Breakpoint); break;
    case Pmevent:
      t.emit_statement(s, Op::PerfEvent, {}, {t.b32(s.has(Modifier::Mask) ? s[0].value : 1U << s[0].value)});
      break;
    default: return false;
  }
  return true;
}

}  // namespace

Values read_words(Translator& t, const ptx::Operand& operand) {
  Values words;
  const bool packed = ptx::bytes_of(operand.type) < 4;
  for (const ptx::Operand& part : packed ? std::span(&operand, 1) : t.elements(operand)) {
    for (const Value word : join(t, part)) words.push_back(word);
  }
  return words;
}

void write_words(Translator& t, const ptx::Operand& operand, std::span<const Value> words) {
  const uint32_t bytes = ptx::bytes_of(operand.type);
  for (const ptx::Operand& part : bytes < 4 ? std::span(&operand, 1) : t.elements(operand)) {
    Words own;
    for (const Value word : bytes < 4 ? words : words.first(bytes / 4)) own.push_back(word);
    words = words.subspan(own.size());
    split(t, own, part, bytes);
  }
}

Value read_generic_address(Translator& t, const ptx::Operand& operand) {
  if (operand.kind != ptx::OperandKind::Variable) return t.read_address(operand, ir::Space::Generic);
  const ir::Space space = t.space_of_variable(operand.id);
  return generic_address(t, t.read_address(operand, space), space);
}

Values results_of(Value first, size_t count) {
  Values values;
  for (uint32_t i = 0; i < count; ++i) values.push_back(ir::result(first, i));
  return values;
}

Value read_policy(Translator& t, const Statement& s) {
  return s.has(ptx::Modifier::L2CacheHint) ? t.read(s.operands.back()) : Value::None;
}

Value read_lane(Translator& t) { return read_special(t, ptx::SpecialRegister::Laneid, 0, ptx::Type::U32); }

bool translate_system(Translator& t, const Statement& s) {
  using enum ptx::Opcode;
  switch (s.opcode()) {
    case Cvta:
    case Isspacep:
    case Istypep:
    case Mapa:
    case Getctarank: translate_address(t, s); return true;
    case Createpolicy: translate_policy(t, s); return true;
    case Atom:
    case Red:
    case MultimemRed:
    case MultimemSt:
    case MultimemLdReduce:
    case StAsync:
    case RedAsync: translate_atomic(t, s); return true;
    case CpAsyncBulk:
    case CpAsyncBulkPrefetch:
    case CpReduceAsyncBulk: translate_bulk_copy(t, s); return true;
    case CpAsyncBulkTensor:
    case CpAsyncBulkPrefetchTensor:
    case CpReduceAsyncBulkTensor: translate_tensor_copy(t, s); return true;
    case CpAsync:
    case CpAsyncCommitGroup:
    case CpAsyncWaitGroup:
    case CpAsyncWaitAll:
    case CpAsyncBulkCommitGroup:
    case CpAsyncBulkWaitGroup: translate_async_copy(t, s); return true;
    case Prefetch:
    case Prefetchu:
    case Applypriority:
    case Discard: translate_cache_control(t, s); return true;
    case Fence:
    case FenceProxy:
    case Membar:
    case MembarProxy: translate_fence(t, s); return true;
    case TensormapQuery:
    case TensormapReplace:
    case TensormapCpFenceproxy: translate_tensor_map(t, s); return true;
    case MbarrierCheckLayout:
    case MbarrierInit:
    case MbarrierInval:
    case MbarrierArrive:
    case MbarrierArriveDrop:
    case MbarrierExpectTx:
    case MbarrierCompleteTx:
    case MbarrierPendingCount:
    case MbarrierTestWait:
    case MbarrierTryWait:
    case CpAsyncMbarrierArrive: translate_mbarrier(t, s); return true;
    case Bar:
    case Barrier:
    case BarWarpSync:
    case BarrierClusterArrive:
    case BarrierClusterWait: translate_barrier(t, s); return true;
    case Shfl:
    case Vote:
    case Match:
    case Redux:
    case Elect:
    case Activemask: translate_collective(t, s); return true;
    case Ldmatrix:
    case Stmatrix:
    case Movmatrix: translate_matrix_move(t, s); return true;
    case Mma:
    case WmmaMma: translate_mma(t, s); return true;
    case WgmmaFence:
    case WgmmaMmaAsync:
    case WgmmaCommitGroup:
    case WgmmaWaitGroup: translate_wgmma(t, s); return true;
    case WmmaLoad:
    case WmmaStore: translate_fragment_access(t, s); return true;
    case Tex:
    case Tld4: translate_texture(t, s); return true;
    case Txq:
    case Suq: translate_image_query(t, s); return true;
    case Suld:
    case Sust:
    case Sured: translate_surface(t, s); return true;
    default: return translate_simple(t, s);
  }
}

}  // namespace warpsmith::translate
