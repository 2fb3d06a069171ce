// Chooses how many registers to declare. More of them let a warp overlap its own waits, and fewer let more warps be
// resident to cover each other's. The candidates are the ends of the steps of occupancy around the need, and each is
// judged by a trial schedule.
#include <algorithm>
#include <utility>

#include "codegen/heuristics.h"
#include "codegen/schedule/schedule.h"
#include "codegen/spill/spill.h"

namespace warpsmith::codegen {
namespace {

using namespace heuristic;

bool is_full(const Allocation& a, uint32_t declared) {
  return a.occupancy(declared).warps == a.occupancy(machine::kLeastRegisters).warps;
}

// A schedule for a number of registers.
struct Trial {
  uint32_t declared;
  Estimate estimate;
  Order order;
};

Trial try_schedule(Allocation& a, uint32_t declared) {
  Trial trial{declared, order_for_latency(a, declared), order_of(a.m)};
  reorder(a.m, a.for_pressure);
  return trial;
}

// How many times over the resident warps could keep their scheduler busy.
double saturation(const Allocation& a, const Trial& trial) {
  return trial.estimate.issue * a.occupancy(trial.declared).warps / a.plan.machine.schedulers /
         std::max(1.0, trial.estimate.cycles);
}

// The cycles that a warp costs its scheduler: its own issue, and its share of the waits that all of them overlap.
double cost(const Allocation& a, double issue, double cycles, uint32_t declared) {
  const machine::Occupancy resident = a.occupancy(declared);
  const double overlapped = kWaitsFelt * cycles * a.plan.machine.schedulers / std::max(1U, resident.warps);
  const bool may_add_wave = a.plan.threads >= kLargeBlock && !is_full(a, declared);
  return (issue + overlapped) * (1 + kBlockTurnover / std::max(1U, resident.blocks)) * (may_add_wave ? kSecondWave : 1);
}

// Trades instructions for resident warps, a step at a time. Says whether it did.
bool rematerialise_for_warps(Allocation& a, double saturation) {
  int steps = 0;
  for (; steps < kStepsTried; ++steps) {
    const uint32_t blocks = a.occupancy(a.step_for(a.need[0] + kAlignmentRoom)).blocks;
    const uint32_t declared = machine::most_registers(a.plan.machine, a.plan.threads_or(kUsualThreads), blocks + 1);
    if (declared == 0 || a.occupancy(declared).blocks <= blocks || 2 * a.need[0] > 3 * a.values_in(declared)) break;
    if (saturation >= kEnoughWarps && (a.plan.threads < kLargeBlock || !is_full(a, declared))) break;
    const float gain = static_cast<float>(a.occupancy(declared).blocks - blocks) / static_cast<float>(blocks);
    if (!rematerialise_to_fit(a, a.values_in(declared), kWorkPerOccupancy * std::min(gain, 0.5F))) break;
    saturation *= 1 + gain;
  }
  return steps != 0;
}

bool shuts_out_a_block(const Allocation& a, uint32_t declared, uint32_t next) {
  return a.plan.threads == 0 && std::ranges::any_of(kOtherBlocks, [&](uint32_t threads) {
           const uint32_t most = machine::most_registers(a.plan.machine, threads, 1);
           return declared <= most && most < next;
         });
}

// More registers mean fewer warps, which pays only if each is then enough faster.
void try_more_registers(Allocation& a, Trial& best) {
  for (int step = 1; step < kStepsTried && best.declared < a.ceiling; ++step) {
    const uint32_t next = a.step_for(a.values_in(best.declared) + 1);
    const auto [cycles, issue, lost] = best.estimate;
    const double now = cost(a, issue, cycles, best.declared);
    if (shuts_out_a_block(a, best.declared, next) || cost(a, issue, cycles - lost, next) >= now) return;
    Trial roomier = try_schedule(a, next);
    if (cost(a, roomier.estimate.issue, roomier.estimate.cycles, next) >= now) return;
    best = std::move(roomier);
  }
}

void aim_for_need(Allocation& a) {
  a.for_pressure = order_of(a.m);
  a.target = a.step_for(a.need[0]);
}

}  // namespace

void choose_occupancy(Allocation& a) {
  aim_for_need(a);
  if (!a.plan.optimise || !a.m.ir.is_kernel || a.budgets.varies() || a.plan.tuning.registers != 0) return;
  Trial best = try_schedule(a, a.target);
  // With warpgroup MMAs it is shared memory that limits the blocks.
  if (std::ranges::none_of(a.m.insts, is_warpgroup_mma) && rematerialise_for_warps(a, saturation(a, best))) {
    aim_for_need(a);
    best = try_schedule(a, a.target);
  }
  try_more_registers(a, best);
  a.target = best.declared;
  a.for_latency = std::move(best.order);
}

}  // namespace warpsmith::codegen
