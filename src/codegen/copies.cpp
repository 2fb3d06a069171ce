#include "codegen/copies.h"

#include <utility>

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

void copy_out_of_runs(Function& m) {
  constexpr uint8_t kWidest = 4;
  const IdVector<Reg, uint32_t> uses = count_uses(m);
  Builder b(m);
  for (BlockId block = 0; block < m.blocks.size(); ++block) {
    b.enter(block);
    for (const InstId id : std::exchange(m.blocks[block].body, {})) {
      b.into->push_back(id);
      b.origin = m[id].origin;
      b.converged = m[id].converged;
      for (size_t i = 0; i < m[id].def_count && !is_matrix_product(m[id]); ++i) {
        const Ref def = m.defs(m[id])[i];
        if (def.width == 1 || def.width > kWidest || m[def.reg].file != File::R || uses[def.reg] == 0) continue;
        const Reg in_run = m.regs.add(RegInfo(m[def.reg]));
        m.defs(m[id])[i].reg = in_run;
        emit_copy(b, def.reg, in_run);
      }
    }
  }
}

}  // namespace warpsmith::codegen
