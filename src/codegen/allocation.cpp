#include "codegen/allocation.h"

#include <algorithm>

#include "codegen/copies.h"
#include "codegen/heuristics.h"
#include "codegen/in_flight.h"
#include "codegen/schedule/schedule.h"

namespace warpsmith::codegen {
namespace {

// The snapshot must show the uses that this adds.
const Function& with_live_fragments(Function& m) {
  keep_fragments_live(m);
  return m;
}

}  // namespace

Snapshot::Snapshot(const Function& m) : instructions(m.insts.size()), refs(m.ref_pool) {
  for_each_instruction(m, [&](InstId id) {
    side_effects += m[id].effects.removable() ? 0 : 1;
    if (makes_flag(m, m[id])) flags.emplace_back(m.defs(m[id])[0].reg, m.uses(m[id])[0].reg);
  });
}

Order order_of(const Function& m) {
  Order order;
  order.reserve(m.insts.size());
  for (const Block& block : m.blocks) order.insert(order.end(), block.body.begin(), block.body.end());
  return order;
}

void reorder(Function& m, const Order& order) {
  const InstId* next = order.data();
  for (Block& block : m.blocks) {
    for (InstId& id : block.body) id = *next++;
  }
}

Allocation::Allocation(Function& function, const Plan& kernel_plan, Budget budget)
    : m(function),
      plan(kernel_plan),
      budgets(m, plan, budget),
      before(with_live_fragments(m)),
      live(find_liveness(m)),
      ceiling(budget.on_entry) {
  m.uses_stack |= !m.ir.is_kernel || m.frame_bytes != 0 || plan.calls_driver || gathers(m) ||
                  std::ranges::any_of(plan.footprints, &Footprint::uses_stack);
}

int Allocation::values_in(uint32_t registers) const {
  return static_cast<int>(registers - kReservedRegisters) - (m.uses_stack ? 1 : 0) - (m.ir.exported ? 1 : 0);
}

int Allocation::limit(File file, uint32_t registers) const {
  const size_t n = number_of(file);
  if (file == File::R) return values_in(registers);
  // Scratch registers are not known to be needed until later, so they are always set aside.
  const auto [first, end] = lasting_range(plan.shelters_uniforms);
  if (file == File::UR) return static_cast<int>(end - first) - slack[n];
  return static_cast<int>(is_uniform(file) ? kFirstScratch[n] : allocatable(m.target, file)) - slack[n];
}

machine::Occupancy Allocation::occupancy(uint32_t registers) const {
  return machine::occupancy(
      plan.machine, {registers, plan.threads_or(heuristic::kUsualThreads), plan.threads != 0 ? plan.shared_bytes : 0});
}

uint32_t Allocation::step_for(int values) const {
  const auto registers = static_cast<uint32_t>(values + static_cast<int>(ceiling) - values_in(ceiling));
  if (budgets.varies() || registers >= ceiling) return ceiling;
  if (!m.ir.is_kernel) return std::min(ceiling, registers + heuristic::kSubroutineRoom);
  if (plan.tuning.registers != 0) return ceiling;
  const uint32_t most = machine::most_registers(plan.machine, plan.threads_or(heuristic::kUsualThreads),
                                                std::max(1U, occupancy(registers).blocks));
  return std::clamp(most, registers, ceiling);
}

float Allocation::work_worth(uint32_t more, uint32_t fewer) const {
  const auto blocks = [this](uint32_t registers) {
    return static_cast<float>(std::max(1U, occupancy(registers).blocks));
  };
  return heuristic::kWorkPerOccupancy * std::min(blocks(fewer) / blocks(more) - 1, 0.5F);
}

void Allocation::measure_need() { need = order_for_pressure(m, live, budgets, false); }

void Checkpoint::restore(Allocation& a) && {
  static_cast<Code&>(a.m) = std::move(code_);
  a.live = std::move(live_);
  a.need = need_;
}

}  // namespace warpsmith::codegen
