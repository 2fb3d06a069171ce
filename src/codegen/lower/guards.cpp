// `x = op; d = p ? x : old` becomes `@p d = op`, with d and old in one register.
//
// An instruction that already has that guard stays where it is. A pure one takes the selection's place, and only if
// `old` dies there, since a copy would cost as much as the selection did.
//
// Precondition: the code is in SSA form and not yet scheduled, and `old` is computed before the instruction that gets
// it as its tied source. Only an instruction with no effects moves, and only down its own block.
#include <algorithm>

#include "codegen/builder.h"
#include "codegen/passes.h"

namespace warpsmith::codegen {
namespace {

class Guarder : Builder {
 public:
  explicit Guarder(Function& function)
      : Builder(function), uses_(count_uses(m)), seen_(m.regs.size()), replacement_(m.regs.size()) {}

  void run() {
    for (block = 0; block < m.blocks.size(); ++block) {
      for (InstId& id : m.blocks[block].body) {
        for (Ref& use : m.uses(m[id])) {
          use.reg = resolve(use.reg);
          if (m.is_computed(use.reg) && m.ir.blocks[m[m[use.reg].def].block].loop == m.ir.blocks[block].loop)
            ++seen_[use.reg];
        }
        if (m[id].opcode.op == isa::Op::SEL && m[id].use_count == 3) rewrite(id);
      }
      std::erase_if(m.blocks[block].body, [this](InstId id) { return m[id].block == ir::kNoBlock; });
    }
    for_each_instruction(m, [this](InstId id) {
      if (m[id].pseudo != Pseudo::Phi) return;
      for (Ref& use : m.uses(m[id])) use.reg = resolve(use.reg);
    });
  }

 private:
  Reg resolve(Reg reg) const { return replacement_[reg] == Reg::None ? reg : replacement_[reg]; }

  void rewrite(InstId& selection) {
    const auto uses = m.uses(m[selection]);
    const std::array choices{uses[0].reg, uses[1].reg};
    const Src condition(uses[2].reg, m.operands(m[selection])[3].flags);
    const Reg result = m.defs(m[selection])[0].reg;
    for (const size_t i : {0, 1}) {
      if (!tie_guarded(choices[i], choices[1 - i], i == 0 ? condition : !condition)) continue;
      replacement_[result] = choices[i];
      uses_[choices[i]] += uses_[result];
      m[selection].block = ir::kNoBlock;
      return;
    }
    if (m[result].uniform) return;
    for (const size_t i : {0, 1}) {
      if (!may_guard(choices[i], choices[1 - i])) continue;
      selection = guarded_copy(m[choices[i]].def, result, choices[1 - i], i == 0 ? condition : !condition);
      return;
    }
  }

  bool tie_guarded(Reg fresh, Reg old, Src condition) {
    const InstId id = m[fresh].def;
    const Inst& inst = m[id];
    if (!inst.guarded || m.uses(inst).back().reg != condition.reg || inst.guard_negated != condition.negated())
      return false;
    const bool old_is_ready =
        !m.is_computed(old) || (inst.block == block && (m[m[old].def].block != block || m[old].def < id));
    const auto defs = m.defs(inst);
    const auto number = static_cast<uint8_t>(std::ranges::find(defs, fresh, &Ref::reg) - defs.begin());
    const auto is_tied = [number](const Ref& use) { return use.tied == number; };
    if (!old_is_ready || m[fresh].file != File::R || id >= first_added_ || std::ranges::any_of(m.uses(inst), is_tied))
      return false;
    add_uses(id, std::array{Ref{.reg = old, .tied = number}});
    m[fresh].uniform = false;
    return true;
  }

  bool may_guard(Reg fresh, Reg old) const {
    const Inst& inst = m[m[fresh].def];
    if (!m.is_computed(fresh) || !m.is_computed(old) || uses_[fresh] != 1 || seen_[old] != uses_[old]) return false;
    const auto is_tied = [](const Ref& use) { return use.tied != kUnset; };
    return inst.block == block && inst.pseudo == Pseudo::None && inst.effects.pure() && !inst.guarded &&
           inst.def_count == 1 && m[fresh].file == File::R && m[old].file == File::R && !m.timing(inst).variable &&
           std::ranges::none_of(m.uses(inst), is_tied);
  }

  InstId guarded_copy(InstId original, Reg result, Reg old, Src condition) {
    const InstId id = m.insts.add(m[original]);
    add_uses(id, std::array{Ref{.reg = old, .tied = 0}, Ref{condition.reg, Slot::Guard}});
    m[id].guarded = true;
    m[id].guard_negated = condition.negated();
    m.defs(m[id])[0].reg = result;
    m[result].def = id;
    m[original].block = ir::kNoBlock;
    return id;
  }

  IdVector<Reg, uint32_t> uses_, seen_;  // seen_ counts only those in the loop that defines the register
  IdVector<Reg, Reg> replacement_;
  InstId first_added_{m.insts.size()};
};

}  // namespace

void guard_instead_of_select(Function& m) { Guarder(m).run(); }

}  // namespace warpsmith::codegen
