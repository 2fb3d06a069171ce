// Special registers that are not in bank 0.
#include "codegen/select/system.h"

namespace warpsmith::codegen {
namespace {

using Hardware = isa::SpecialRegister;

Hardware nth(Hardware first, unsigned n) { return static_cast<Hardware>(static_cast<unsigned>(first) + n); }

Reg byte_one(Selector& s, Reg word, uint32_t mask) {
  return s.logic(0xc0, s.permute(word, s.constant(0), 0x4441), s.constant(mask), s.constant(0));
}

// The driver supplies a reciprocal of the cluster's size, rounded so that truncating gives the quotient.
Reg cluster_id(Selector& s, unsigned axis) {
  const Reg block = s.compute("I2FP.F32.U32"_op, {reg(read_hardware(s, nth(Hardware::CtaIdX, axis)))});
  const Reg quotient =
      s.compute("FMUL"_op, {reg(block), any(s.bank(0, s.m.target.bank0.cluster_reciprocals + 4 * axis))});
  return s.compute("F2I.U32.TRUNC.NTZ"_op, {reg(quotient)});
}

Reg steady(Selector& s, ir::Special which, unsigned component) {
  using enum ir::Special;
  const target::DriverBank& at = s.m.target.bank0;
  switch (which) {
    case Tid: return read_hardware(s, nth(Hardware::TidX, component));
    case Ctaid: return read_hardware(s, nth(Hardware::CtaIdX, component));
    case Laneid: return read_hardware(s, Hardware::LaneId);
    case LanemaskEq: return read_hardware(s, Hardware::EqMask);
    case LanemaskLt: return read_hardware(s, Hardware::LtMask);
    case LanemaskLe: return read_hardware(s, Hardware::LeMask);
    case LanemaskGt: return read_hardware(s, Hardware::GtMask);
    case LanemaskGe: return read_hardware(s, Hardware::GeMask);
    case ClusterCtarank: return read_hardware(s, Hardware::CgaCtaId);
    case Clusterid: return cluster_id(s, component);
    case Nwarpid: return byte_one(s, read_hardware(s, Hardware::VirtCfg), 0xff);
    case TotalSmemSize: return s.add(read_hardware(s, Hardware::SMemSz), -Src(s.bank(0, at.reserved_shared_bytes)));
    default:
      assert(which == AggrSmemSize);
      return s.compute("VIMNMX.U32"_op, {reg(read_hardware(s, Hardware::SMemSz)), any(s.bank(0, at.shared_bytes)), PT});
  }
}

Hardware counter(ir::Special which, unsigned number) {
  using enum ir::Special;
  switch (which) {
    case Clock: return Hardware::ClockLo;
    case ClockHi: return Hardware::ClockHi;
    case Globaltimer: return Hardware::GlobalTimerLo;
    case GlobaltimerHi: return Hardware::GlobalTimerHi;
    default: return nth(Hardware::Pm0, 2 * number);
  }
}

Reg sample_word(Selector& s, Hardware which) {
  const Reg word = s.new_reg();
  s.act("S2R"_op, {def(word), special(which)});
  return word;
}

// Each SM has 32 places for blocks. Bits 16 to 19 and 29 to 30 of SR_VIRTID say which one this block is in.
Reg block_slot(Selector& s) {
  const Reg place = sample_word(s, Hardware::VirtId);
  const auto field = [&](unsigned shift, uint32_t mask) {
    return s.logic(0xc0, s.compute("SHF.R.U32.HI"_op, {RZ, imm(shift), reg(place)}), s.constant(mask), s.constant(0));
  };
  const Reg low = field(16, 0xf);
  const Reg within_sm = s.add(low, field(25, 0x30));
  return s.compute("IMAD"_op, {reg(sample_word(s, Hardware::VirtualSmId)), imm(32), reg(within_sm)});
}

void sample(Selector& s, Value value, ir::Special which, unsigned number) {
  if (which == ir::Special::Smid) {
    s.act("S2R"_op, {def(s.result(value)), special(Hardware::VirtualSmId)});
  } else if (which == ir::Special::BlockSlot) {
    s.bind(value, block_slot(s));
  } else if (which == ir::Special::Warpid) {
    s.bind(value, byte_one(s, sample_word(s, Hardware::VirtId), 0x7f));
  } else if (s.f[value].type == ir::Type::B64) {
    s.act("CS2R"_op, {def(s.result_pair(value)), special(counter(which, number))});
  } else {
    s.act("CS2R.32"_op, {def(s.result(value)), special(counter(which, number))});
  }
}

}  // namespace

Reg read_hardware(Selector& s, Hardware which) {
  const Reg word = s.compute("S2R"_op, {special(which)});
  s.m[word].uniform = which == Hardware::SWinHi || which == Hardware::CgaCtaId;
  return word;
}

void select_special(Selector& s, Value value) {
  const ir::Inst& inst = s.f[value];
  if (inst.op == ir::Op::SharedBase) {
    if (!s.m.target.features.clusters) return s.bind(value, s.constant(0));
    const Reg rank = read_hardware(s, Hardware::CgaCtaId);
    return s.bind(value, s.compute("SHF.L.U32"_op, {reg(rank), imm(24), RZ}));
  }
  const auto id = inst.as<ir::SpecialId>();

  inst.op == ir::Op::Sample ? sample(s, value, id.special, id.component)
                            : s.bind(value, steady(s, id.special, id.component));
}

}  // namespace warpsmith::codegen
