// Special registers: a word of bank 0, a constant, or something for selection to read.
#include "translate/system/system.h"

namespace warpsmith::translate {
namespace {

using ptx::SpecialRegister;

// Where the driver leaves a special register in bank 0: its first component, or the first of its family.
std::optional<uint16_t> bank_offset(SpecialRegister special) {
  using enum SpecialRegister;
  switch (special) {
    case Ntid: return cubin::kBlockShape;
    case Nctaid: return cubin::kGridShape;
    case DynamicSmemSize: return 0x2c;
    case Gridid: return cubin::kLaunchNumber;
    case Envreg: return 0x40;
    case ReservedSmemOffsetEnd: return 0x68;
    case ReservedSmemOffset1: return 0x6c;
    case Nsmid: return 0x10c;
    case ClusterNctaid: return 0x144;
    case Nclusterid: return 0x15c;
    case ClusterNctarank: return 0x188;
    case CurrentGraphExec: return 0x190;
    case PerCtaMemorySize: return 0x1c8;
    default: return std::nullopt;
  }
}

Value from_hardware(Translator& t, Op op, SpecialRegister special, uint32_t component, Type type, bool uniform) {
  const ir::SpecialId id{static_cast<uint8_t>(special), static_cast<uint8_t>(component), uniform};
  if (op == Op::Special) return t.make(op, type, ir::to_attribute(id));
  return t.append(op, ir::to_attribute(id), {}, std::span(&type, 1));
}

}  // namespace

Value read_special(Translator& t, SpecialRegister special, uint32_t component, ptx::Type type) {
  using enum SpecialRegister;
  const bool numbered = special == Envreg || special == Pm || special == Pm64;
  if (component == 3 && !numbered) return t.b32(0);
  const auto bank = [&](uint32_t offset) { return t.f.bank({static_cast<uint16_t>(offset + 4 * component), 0}); };
  const auto per_block = [&](SpecialRegister of) {
    return from_hardware(t, Op::Special, of, component, Type::B32, true);
  };
  if (special == Ntid && t.f.exact_block) return t.b32(t.f.max_block[component]);
  if (const auto offset = bank_offset(special)) {
    return type_of(type) == Type::B64 ? t.pack(bank(*offset), bank(*offset + 4)) : bank(*offset);
  }
  switch (special) {
    case Tid:
    case Laneid:
    case LanemaskEq:
    case LanemaskLe:
    case LanemaskLt:
    case LanemaskGe:
    case LanemaskGt: return from_hardware(t, Op::Special, special, component, Type::B32, false);
    case Ctaid:
    case Clusterid:
    case ClusterCtarank:
    case Nwarpid:
    case TotalSmemSize:
    case AggrSmemSize: return per_block(special);
    case ClusterCtaid: {
      const Value first = t.binary(Op::Mul, per_block(Clusterid), bank(*bank_offset(ClusterNctaid)));
      return t.binary(Op::Sub, per_block(Ctaid), first);
    }
    case IsExplicitCluster: return t.compare(ir::relation::kEqual, bank(0x140), t.b32(1));
    case PerCtaMemoryOffset: {  // selection gives the number of the block's slice
      const Value slice = from_hardware(t, Op::Sample, special, 0, Type::B32, false);
      return t.add(bank_pair(t, 0x1c0), t.widen(t.binary(Op::Mul, slice, bank(*bank_offset(PerCtaMemorySize))), false));
    }
    case ReservedSmemOffsetBegin:
    case ReservedSmemOffset0: return t.b32(0);
    case ReservedSmemOffsetCap: return t.b32(cubin::kReservedSharedBytes);
    default: return from_hardware(t, Op::Sample, special, component, type_of(type), false);
  }
}

}  // namespace warpsmith::translate
