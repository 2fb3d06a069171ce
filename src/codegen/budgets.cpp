#include "codegen/budgets.h"

namespace warpsmith::codegen {

bool is_slow_path_call(const Function& m, const Inst& inst) {
  return inst.pseudo == Pseudo::Call && callee_of(m, inst).computes_only && !callee_of(m, inst).external &&
         m.ir.blocks[inst.block].cold;
}

std::bitset<256> lost_at_call(const Function& m, const Plan& plan, const Inst& call, File file) {
  if (file != File::R || !m.saves_around_slow_paths || !is_slow_path_call(m, call))
    return plan.clobbers(callee_of(m, call))[number_of(file)];
  std::bitset<256> lost;
  for (const Ref& ref : m.refs(call)) {
    if (m[ref.reg].file == File::R) lost.set(ref.fixed);
  }
  return lost.set(kReturnAddress).set(kReturnAddress + 1);
}

Budgets::Budgets(const Function& m, const Plan& plan, Budget budget) : m_(m), plan_(plan), first_(budget.on_entry) {
  if (!budget.resizes()) return;
  on_entry_ = budgets_on_entry(m.ir, first_, [this](BlockId block, uint32_t registers) {
    for (const InstId id : m_.blocks[block].body) registers = after_resize(m_[id], registers);
    return registers;
  });
}

uint32_t Budgets::after_resize(const Inst& inst, uint32_t before) const {
  if (inst.opcode.op == isa::Op::USETMAXREG)
    return std::min(m_.operands(inst).back().value, plan_.machine.max_thread_registers);
  if (inst.pseudo != Pseudo::Call || callee_of(m_, inst).external) return before;
  const Budget& callee = plan_.footprints[callee_of(m_, inst).index].budget;
  return callee.resizes() ? callee.on_exit : before;
}

bool Budgets::holds_values(File file, uint32_t reg) const {
  if (file == File::UR) return reg >= lasting_range(plan_.shelters_uniforms).first;
  return file != File::R || !((reg == kStackPointer && m_.uses_stack) || (reg == kReturnAddress && m_.ir.exported));
}

int Budgets::survivors(const Inst& call, File file, int limit) const {
  const auto clobbered = lost_at_call(m_, plan_, call, file);
  int count = 0;
  for (uint32_t reg = 0; limit > 0 && reg < allocatable(m_.target, file); ++reg) {
    if (!holds_values(file, reg)) continue;
    --limit;
    count += clobbered[reg] ? 0 : 1;
  }
  return count;
}

int Budgets::limit_to_survive(const Inst& call, File file, int values) const {
  const auto clobbered = lost_at_call(m_, plan_, call, file);
  int limit = 0;
  for (uint32_t reg = 0; values > 0 && reg < allocatable(m_.target, file); ++reg) {
    if (!holds_values(file, reg)) continue;
    ++limit;
    values -= clobbered[reg] ? 0 : 1;
  }
  return limit + values;
}

}  // namespace warpsmith::codegen
