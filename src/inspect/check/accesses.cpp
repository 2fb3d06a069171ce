#include "inspect/check/accesses.h"

namespace warpsmith::inspect {
namespace {

struct Use {
  uint64_t bytes = 0;  // 0 if it only names the address
  uint32_t alignment = 1;
  bool writes = false;
};

// Of the operand in brackets that has `number` before it.
Use use_of(const Step& step, size_t number) {
  using enum ptx::Opcode;
  constexpr Use kMbarrier{8, 8, true};
  const uint32_t data = ptx::bytes_of(step.spelling.type()) * step.spelling.vector;
  const auto length = [&](size_t position) {
    const ptx::Operand& operand = step.operands()[position];
    return operand.kind == ptx::OperandKind::Immediate ? operand.value : 1;
  };
  switch (step.spelling.opcode) {
    case Ld:
    case Ldu: return {data, data, false};
    case St:
    case Atom:
    case Red:
    case StAsync:
    case RedAsync: return number == 0 ? Use{data, data, true} : kMbarrier;
    case Ldmatrix: return {16, 16, false};
    case Stmatrix: return {16, 16, true};
    case WmmaLoad: return {1, 1, false};
    case WmmaStore: return {1, 1, true};
    // A source may be cut short by a further operand.
    case CpAsync: return {number == 0 ? length(2) : 1, static_cast<uint32_t>(length(2)), number == 0};
    case CpAsyncBulk:
    case CpReduceAsyncBulk: return number < 2 ? Use{length(2), 16, number == 0} : kMbarrier;
    case CpAsyncBulkTensor:
    case CpReduceAsyncBulkTensor: return number < 2 ? Use{1, 128, number == 0} : kMbarrier;
    case CpAsyncMbarrierArrive:
    case MbarrierArrive:
    case MbarrierArriveDrop:
    case MbarrierCompleteTx:
    case MbarrierExpectTx:
    case MbarrierInit:
    case MbarrierInval:
    case MbarrierTestWait:
    case MbarrierTryWait: return kMbarrier;
    default: return {};
  }
}

}  // namespace

const ptx::Variable* variable_of(const Subject& s, const analysis::Provenance& pointer) {
  if (!pointer.is_pointer() || s.f[pointer.root].op != Op::Pointer) return nullptr;
  return &s.module.variables[s.f[pointer.root].as<ir::PointerMark>().variable];
}

std::vector<Access> find_accesses(const Subject& s) {
  std::vector<Access> accesses;
  for (const Step& step : s.steps) {
    size_t number = 0;
    for (const ptx::Operand& operand : step.operands()) {
      if (operand.kind == ptx::OperandKind::Indexed) ++number;
      if (operand.kind != ptx::OperandKind::Address) continue;
      const Use use = use_of(step, number);
      Access access{&step, translate::space_of_address(step.spelling, number++), use.bytes, use.alignment, use.writes};
      access.offset = operand.offset();
      if (operand.base == ptx::AddressBase::Register) {
        access.base = step.value_of(operand.id);
        access.from = s.provenance[access.base];
        access.variable = variable_of(s, access.from);
      } else if (operand.base == ptx::AddressBase::Variable) {
        access.variable = &s.module.variables[operand.id];
        const ir::Space space = translate::space_of(access.variable->space);
        access.from = {analysis::Provenance::Kind::Pointer, space,
                       access.space == ir::Space::Generic && space != ir::Space::Global};
      }
      const bool is_own =
          operand.base != ptx::AddressBase::Register ||
          (access.variable != nullptr && access.variable->owner == &step.function - s.module.functions.data());
      if (use.bytes != 0 && (is_own || !s.may_be_wrong_callee(step))) accesses.push_back(access);
    }
  }
  return accesses;
}

}  // namespace warpsmith::inspect
