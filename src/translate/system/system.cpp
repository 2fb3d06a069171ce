// Sends each statement to its part, and holds what the parts share.
#include "translate/system/system.h"

#include "translate/frame.h"

namespace warpsmith::translate {

Operation& Operation::input(std::span<const Value> values) {
  inputs_.insert(inputs_.end(), values.begin(), values.end());
  operation_.inputs.push_back(static_cast<uint8_t>(values.size()));
  return *this;
}

Operation& Operation::address(Value value) {
  operation_.addresses |= 1U << operation_.inputs.size();
  return input(value);
}

Operation& Operation::output(Type type, size_t count) {
  results_.insert(results_.end(), count, type);
  operation_.outputs.push_back(static_cast<uint8_t>(count));
  return *this;
}

Value Operation::append(Value guard) {
  return t_.append(Op::Intrinsic, t_.intern(operation_), inputs_, results_, guard);
}

ir::Operation plain_access(ir::Space space, unsigned bytes, bool is_store) {
  const uint8_t state = space == ir::Space::Generic  ? ir::state::kGeneric
                        : space == ir::Space::Global ? ir::state::kGlobal
                                                     : ir::state::kShared;
  return {.effects = is_store ? ir::Effects{.writes = state} : ir::Effects{.reads = state},
          .space = space,
          .bytes = static_cast<uint8_t>(bytes)};
}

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
    case Prefetch:
    case FenceProxy:
      if (s.operands.empty() || !(s.has(ptx::Modifier::Tensormap) || s.has(ptx::Modifier::TensormapGeneric)))
        return false;
      [[fallthrough]];
    case TensormapQuery:
    case TensormapReplace:
    case TensormapCpFenceproxy: translate_tensor_map(t, s); return true;
    case MbarrierCheckLayout:
    case MbarrierInit:
    case MbarrierArrive:
    case MbarrierArriveDrop:
    case MbarrierPendingCount:
    case MbarrierTestWait:
    case MbarrierTryWait:
    case CpAsyncMbarrierArrive: return translate_mbarrier(t, s);
    case BarrierClusterArrive:
    case BarrierClusterWait: translate_cluster_barrier(t, s); return true;
    case Ldmatrix:
      if (s.has(ptx::Modifier::S4)) translate_nibble_tiles(t, s);
      return s.has(ptx::Modifier::S4);
    case WmmaLoad:
    case WmmaStore: translate_fragment_access(t, s); return true;
    case Tex:
    case Tld4: translate_texture(t, s); return true;
    case Txq:
    case Suq: translate_image_query(t, s); return true;
    case Suld:
    case Sust:
    case Sured: translate_surface(t, s); return true;
    default: return false;
  }
}

}  // namespace warpsmith::translate
