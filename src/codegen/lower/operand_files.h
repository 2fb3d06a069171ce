// Which register file each use of an instruction needs.
#pragma once

#include "codegen/mir.h"

namespace warpsmith::codegen {

// Those that run once for the warp take a uniform guard.
inline bool runs_once_per_warp(const isa::Opcode& opcode) {
  return isa::kOpNames[static_cast<size_t>(opcode.op)][0] == 'U' || opcode.op == isa::Op::S2UR ||
         (opcode.op == isa::Op::SYNCS && opcode.has(Mod::EXCH));
}

// A Slot::Any may take a uniform register too.
inline File file_needed(const Function& m, const Inst& inst, const Ref& use) {
  switch (use.slot) {
    case Slot::Register:
    case Slot::Any:
    case Slot::OrImmediate: return static_cast<File>(m.operands(inst)[use.operand].kind);
    case Slot::Index:
    case Slot::Descriptor: return File::UR;
    case Slot::Guard: return runs_once_per_warp(inst.opcode) ? File::UP : File::P;
    case Slot::Hidden:
      if (use.tied != kUnset || inst.pseudo == Pseudo::Phi)
        return m[m.defs(inst)[use.tied == kUnset ? 0 : use.tied].reg].file;
      return use.fixed != kUnset ? File::R : m[use.reg].file;
    default: return File::R;
  }
}

// Whether selection has itself put an immediate in the one place that an Any operand could take. Tables, shift counts
// and the like have fields of their own.
inline bool has_immediate_source(const Function& m, const Inst& inst) {
  const isa::Op op = inst.opcode.op;
  if (op != isa::Op::PRMT && op != isa::Op::SHF && op != isa::Op::IMAD && op != isa::Op::FFMA && op != isa::Op::DFMA &&
      op != isa::Op::HFMA2)
    return false;
  const auto operands = m.operands(inst);
  return operands[operands.size() - 1].kind == isa::Kind::Imm || operands[operands.size() - 2].kind == isa::Kind::Imm;
}

}  // namespace warpsmith::codegen
