// wgmma: the asynchronous MMAs of four warps.
#include "codegen/select/system.h"
#include "isa/shapes.h"

namespace warpsmith::codegen {
namespace {

using ir::Format;

constexpr uint64_t kMostPendingGroups = 7;

bool is_wgmma(isa::Op op) {
  return op == isa::Op::HGMMA || op == isa::Op::IGMMA || op == isa::Op::QGMMA || op == isa::Op::BGMMA;
}

isa::Opcode wgmma_opcode(const ir::Attributes& mma, bool sparse) {
  const Format a = mma.a;
  const Format b = mma.b;
  const auto shaped = [&](isa::Opcode opcode) {
    return opcode + when(sparse, Mod::SP) + isa::warpgroup_shape(mma.shape.n, mma.shape.k);
  };
  if (a == Format::U1) return shaped("BGMMA"_op) + Mod::AND + Mod::POPC;
  if (!ir::is_float(a))
    return shaped("IGMMA"_op) + element_modifier(a) + element_modifier(b) + when(mma.has(Flag::Saturate), Mod::SAT);
  const Mod sum = element_modifier(mma.type);
  if (ir::bits_of(a) == 8) return shaped("QGMMA"_op) + sum + element_modifier(a) + element_modifier(b);
  return shaped("HGMMA"_op) + sum + when(a != Format::F16, element_modifier(a));
}

void select_multiply(Selector& s, const Intrinsic& call) {
  enum Input : uint8_t { kD, kA, kB, kAdds, kMetadata, kSelector };
  const bool sparse = call.given(kMetadata);
  const bool a_in_registers = call.input(kA).size() > 1;
  const Value adds = call[kAdds];
  const bool negate_a = call.has(Flag::NegateA), negate_b = call.has(Flag::NegateB);
  const bool transpose_a = call.has(Flag::TransposeA), transpose_b = call.has(Flag::TransposeB);

  const std::vector<Reg> a = s.words(call.input(kA));
  const Pair b = s.pair(call[kB]);
  const std::array descriptors{a_in_registers ? s.undefined(File::UR) : a[0],
                               a_in_registers ? s.undefined(File::UR) : a[1], b[0], b[1]};
  Arg matrices =
      gdesc(descriptors, transpose_a ? (transpose_b ? Mod::tnspAB : Mod::tnspA) : when(transpose_b, Mod::tnspB));
  matrices.operand.flags =
      (negate_a && !a_in_registers ? isa::Operand::kNegate : 0) | (negate_b ? isa::Operand::kNegateB : 0);

  const auto known = s.constant_of(adds);
  const std::vector<Reg> before = known == 0 ? std::vector<Reg>{} : s.words(call.input(kD));
  const std::vector<Reg> after = s.results(call.value, call.results);
  std::vector<Arg> args{def(after)};
  if (a_in_registers) args.push_back(reg(a, negate_a ? -Src() : Src()));
  args.push_back(matrices);
  args.push_back(known == 0 ? RZ : tied(reg(before)));
  args.push_back(!known ? upred(s.predicate(adds)) : *known == 0 ? NotUPT : UPT);
  if (sparse) args.push_back(reg(s.word(call[kMetadata])));
  if (sparse && ir::bits_of(call.attributes.a) > 8) args.push_back(imm(*s.constant_of(call[kSelector])));
  args.push_back(keyword(Mod::None));
  s.act(wgmma_opcode(call.attributes, sparse), args);
}

// A group ends at a wgmma that says so. Where the last one is out of reach, an empty one does.
void select_commit(Selector& s) {
  for (auto id = s.into->rbegin(); id != s.into->rend(); ++id) {
    const Inst& inst = s.m[*id];
    if (!inst.effects.writes.has(ir::state::kTensor) || inst.opcode.has(Mod::ARRIVE)) continue;
    if (!is_wgmma(inst.opcode.op) || s.m.operands(inst).back() == keyword(Mod::gsb0).operand) break;
    s.m.operands(inst).back() = keyword(Mod::gsb0).operand;
    return;
  }
  const Arg nothing = literal({.kind = isa::Kind::Gdesc, .ureg = isa::kURZ});
  s.act("HGMMA.64x8x16.F16"_op, {RZ, nothing, RZ, NotUPT, keyword(Mod::gsb0)});
}

}  // namespace

void select_warpgroup(Selector& s, const Intrinsic& call) {
  switch (call.op) {
    case ir::Op::WgmmaFence: s.act("WARPGROUP.ARRIVE"_op, {}); break;
    case ir::Op::Wgmma: select_multiply(s, call); break;
    case ir::Op::WgmmaCommit: select_commit(s); break;
    default:
      s.act("WARPGROUP.DEPBAR.LE"_op, {keyword(Mod::gsb0), imm(std::min(*s.constant_of(call[0]), kMostPendingGroups))});
  }
}

}  // namespace warpsmith::codegen
