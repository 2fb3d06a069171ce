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

// The IR's name for one that the hardware keeps.
ir::Special hardware_register(SpecialRegister special) {
  using enum SpecialRegister;
  switch (special) {
    case Tid: return ir::Special::Tid;
    case Laneid: return ir::Special::Laneid;
    case LanemaskEq: return ir::Special::LanemaskEq;
    case LanemaskLe: return ir::Special::LanemaskLe;
    case LanemaskLt: return ir::Special::LanemaskLt;
    case LanemaskGe: return ir::Special::LanemaskGe;
    case LanemaskGt: return ir::Special::LanemaskGt;
    case Ctaid: return ir::Special::Ctaid;
    case Clusterid: return ir::Special::Clusterid;
    case ClusterCtarank: return ir::Special::ClusterCtarank;
    case Nwarpid: return ir::Special::Nwarpid;
    case TotalSmemSize: return ir::Special::TotalSmemSize;
    case AggrSmemSize: return ir::Special::AggrSmemSize;
    case Warpid: return ir::Special::Warpid;
    case Smid: return ir::Special::Smid;
    case Clock:
    case Clock64: return ir::Special::Clock;
    case ClockHi: return ir::Special::ClockHi;
    case Globaltimer:
    case GlobaltimerLo: return ir::Special::Globaltimer;
    case GlobaltimerHi: return ir::Special::GlobaltimerHi;
    default: assert(special == Pm || special == Pm64); return ir::Special::Pm;
  }
}

Value from_hardware(Translator& t, ir::Special special, uint32_t component, Type type = Type::B32) {
  const ir::SpecialId id{special, static_cast<uint8_t>(component)};
  return id.varies() == ir::Varies::Time ? t.append(Op::Sample, ir::to_attribute(id), {}, std::span(&type, 1))
                                         : t.special(id);
}

}  // namespace

Value read_special(Translator& t, SpecialRegister special, uint32_t component, ptx::Type type) {
  using enum SpecialRegister;
  const bool numbered = special == Envreg || special == Pm || special == Pm64;
  if (component == 3 && !numbered) return t.b32(0);
  const auto bank = [&](uint32_t offset) { return t.f.bank({static_cast<uint16_t>(offset + 4 * component), 0}); };
  if (special == Ntid && t.f.exact_block) return t.b32(t.f.max_block[component]);
  if (const auto offset = bank_offset(special)) {
    return type_of(type) == Type::B64 ? t.pack(bank(*offset), bank(*offset + 4)) : bank(*offset);
  }
  switch (special) {
    case ClusterCtaid: {
      const Value first =
          t.binary(Op::Mul, from_hardware(t, ir::Special::Clusterid, component), bank(*bank_offset(ClusterNctaid)));
      return t.binary(Op::Sub, from_hardware(t, ir::Special::Ctaid, component), first);
    }
    case IsExplicitCluster: return t.compare(ir::relation::kEqual, bank(0x140), t.b32(1));
    case PerCtaMemoryOffset: {
      const Value slice = from_hardware(t, ir::Special::BlockSlot, 0);
      return t.add(bank_pair(t, 0x1c0), t.widen(t.binary(Op::Mul, slice, bank(*bank_offset(PerCtaMemorySize))), false));
    }
    case ReservedSmemOffsetBegin:
    case ReservedSmemOffset0: return t.b32(0);
    case ReservedSmemOffsetCap: return t.b32(cubin::kReservedSharedBytes);
    default: return from_hardware(t, hardware_register(special), component, type_of(type));
  }
}

}  // namespace warpsmith::translate
