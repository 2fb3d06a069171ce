#include "compiler/setmaxnreg.h"

#include <algorithm>

#include "codegen/budgets.h"

namespace warpsmith::compiler {
namespace {

bool is_setmaxnreg(const ir::Inst& inst) {
  return inst.op == ir::Op::GrowRegisters || inst.op == ir::Op::ShrinkRegisters;
}

uint32_t count_of(const ir::Function& f, const ir::Inst& setmaxnreg) {
  return static_cast<uint32_t>(f[f.operands(setmaxnreg)[0]].bits());
}

template <typename Visit>
void for_each_setmaxnreg(const translate::Kernel& kernel, Visit visit) {
  for (const auto& function : kernel.functions) {
    for (const ir::Block& block : function->blocks) {
      for (const ir::Value value : block.body) {
        if (is_setmaxnreg((*function)[value])) visit(*function, (*function)[value]);
      }
    }
  }
}

// Budgets only ever fall, so going over the functions until none does comes to an end.
class BudgetSolver {
 public:
  BudgetSolver(const translate::Kernel& kernel, codegen::Plan& plan) : kernel_(kernel), plan_(plan) {}

  void run() {
    for (codegen::Footprint& footprint : plan_.footprints)
      footprint.budget = {codegen::kUnreached, codegen::kUnreached};
    // Whether a call keeps its caller's budget must be known before any budget flows through it.
    solve(&BudgetSolver::find_lowest);
    plan_.footprints[0].budget.on_entry = plan_.max_registers;
    solve(&BudgetSolver::flow);
    // What follows a call that never returns is not run.
    for (codegen::Footprint& footprint : plan_.footprints) {
      for (uint32_t* budget : {&footprint.budget.on_entry, &footprint.budget.on_exit}) {
        if (*budget == codegen::kUnreached) *budget = plan_.max_registers;
      }
    }
  }

 private:
  void lower(uint32_t& budget, uint32_t to) {
    changed_ |= to < budget;
    budget = std::min(budget, to);
  }

  void solve(void (BudgetSolver::*visit)(const ir::Function&, codegen::Budget&)) {
    for (changed_ = true; std::exchange(changed_, false);) {
      for (size_t i = 0; i < kernel_.functions.size(); ++i)
        (this->*visit)(*kernel_.functions[i], plan_.footprints[i].budget);
    }
  }

  uint32_t budget_set_by(const ir::Function& f, const ir::Inst& setmaxnreg) const {
    return std::min(count_of(f, setmaxnreg), plan_.machine.max_thread_registers);
  }
  codegen::Budget* callee_of(const ir::Inst& inst) {
    if (inst.op != ir::Op::Call || inst.as<ir::Callee>().external) return nullptr;
    return &plan_.footprints[inst.as<ir::Callee>().index].budget;
  }

  void find_lowest(const ir::Function& f, codegen::Budget& own) {
    for (const ir::Block& block : f.blocks) {
      for (const ir::Value value : block.body) {
        if (is_setmaxnreg(f[value])) lower(own.lowest, budget_set_by(f, f[value]));
        if (const codegen::Budget* callee = callee_of(f[value])) lower(own.lowest, callee->lowest);
      }
    }
  }

  void flow(const ir::Function& f, codegen::Budget& own) {
    codegen::budgets_on_entry(f, own.on_entry, [&](ir::BlockId block, uint32_t budget) {
      for (const ir::Value value : f.blocks[block].body) budget = step(f, f[value], own, budget);
      return budget;
    });
  }

  uint32_t step(const ir::Function& f, const ir::Inst& inst, codegen::Budget& own, uint32_t budget) {
    if (is_setmaxnreg(inst)) return budget_set_by(f, inst);
    if (inst.op == ir::Op::Return) lower(own.on_exit, budget);
    codegen::Budget* callee = callee_of(inst);
    if (callee == nullptr) return budget;
    lower(callee->on_entry, budget);
    return callee->resizes() ? callee->on_exit : budget;
  }

  const translate::Kernel& kernel_;
  codegen::Plan& plan_;
  bool changed_ = false;
};

}  // namespace

std::optional<uint32_t> first_setmaxnreg(const translate::Kernel& kernel) {
  std::optional<uint32_t> first;
  for_each_setmaxnreg(kernel, [&](const ir::Function&, const ir::Inst& inst) { first = first.value_or(inst.origin); });
  return first;
}

void remove_setmaxnreg(translate::Kernel& kernel) {
  for (const auto& function : kernel.functions) {
    for (ir::Block& block : function->blocks)
      std::erase_if(block.body, [&](ir::Value value) { return is_setmaxnreg((*function)[value]); });
  }
}

uint32_t registers_at_launch(const translate::Kernel& kernel, uint32_t most) {
  uint32_t highest = 0;
  for_each_setmaxnreg(kernel, [&](const ir::Function& f, const ir::Inst& inst) {
    if (inst.op == ir::Op::GrowRegisters) highest = std::max(highest, count_of(f, inst));
  });
  return highest == 0 ? most : std::min(most, highest);
}

void find_budgets(const translate::Kernel& kernel, codegen::Plan& plan) { BudgetSolver(kernel, plan).run(); }

}  // namespace warpsmith::compiler
