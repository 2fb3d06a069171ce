#include "codegen/copies.h"

#include "codegen/convention.h"

namespace warpsmith::codegen {
namespace {

Arg word_source(Function& m, Reg from) {
  const RegInfo& info = m[from];
  const auto place = std::bit_cast<ir::BankAddress>(info.value);
  switch (info.source) {
    case RegInfo::Immediate: return imm(info.value);
    case RegInfo::Bank:
      return literal({.kind = isa::Kind::Const, .bank = static_cast<uint8_t>(place.bank), .value = place.offset});
    case RegInfo::StackPointer: m.uses_stack = true; return literal({.reg = kStackPointer});
    default: return info.file == File::UR ? ureg(from) : reg(from);
  }
}

Arg in_frame(uint32_t offset) { return literal({.kind = isa::Kind::Mem, .reg = kStackPointer, .value = offset}); }

InstId copy_predicate(Builder& b, Reg to, Reg from) {
  const RegInfo info = b.m[from];
  const bool uniform = b.m[to].file == File::UP;
  const Arg always = uniform ? UPT : PT;
  const bool constant = info.source == RegInfo::Immediate;
  if (uniform && !constant && info.file == File::P) return b.emit("VOTEU.ANY"_op, {def(to), pred(from)});
  const Arg source = constant ? always : info.file == File::UP ? upred(from) : pred(from);
  const uint32_t table = constant && info.value == 0 ? 0x08 : 0x80;
  return b.emit(uniform ? "UPLOP3.LUT"_op : "PLOP3.LUT"_op,
                {def(to), always, always, always, source, imm(table), imm(0)});
}

}  // namespace

InstId emit_copy(Builder& b, Reg to, Reg from) {
  Function& m = b.m;
  m[to].uniform = m[from].uniform;
  if (m[from].source == RegInfo::Undefined) {
    const InstId id = b.emit("NOP"_op, {hidden(def(to))});
    m[id].pseudo = Pseudo::Undefined;
    return id;
  }
  if (m[to].file >= File::P) return copy_predicate(b, to, from);
  const Arg source = word_source(m, from);
  const isa::Kind kind = source.operand.kind;
  return b.emit(m[to].file == File::R      ? "MOV"_op
                : kind == isa::Kind::Const ? "ULDC"_op
                : kind == isa::Kind::R     ? "R2UR"_op
                                           : "UMOV"_op,
                {def(to), source});
}

InstId emit_spill(Builder& b, Reg slot, Reg from, uint32_t offset) {
  return b.emit("STL"_op, {hidden(def(slot)), in_frame(offset), reg(from)});
}

InstId emit_reload(Builder& b, Reg to, Reg slot, uint32_t offset) {
  return b.emit("LDL"_op, {def(to), in_frame(offset), hidden(reg(slot))});
}

bool makes_flag(const Function& m, const Inst& inst) {
  const auto operands = m.operands(inst);
  return inst.opcode.op == isa::Op::SEL && inst.use_count == 1 && !inst.guarded && !inst.disabled &&
         operands[1] == RZ.operand && operands[2] == imm(1).operand && operands[3].flags == isa::Operand::kNegate;
}

}  // namespace warpsmith::codegen
