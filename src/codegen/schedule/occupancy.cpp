// Chooses how many registers to declare. More of them let a warp overlap its own waits, and fewer let more warps be
// resident to cover each other's. The candidates are the ends of the steps of occupancy around the need, and each is
// judged by a trial schedule.
#include <algorithm>
#include <cmath>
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

// The cycles that a warp costs its scheduler: its own issue, and its share of the waits that all of them overlap.
double cost_among(const Allocation& a, const Estimate& estimate, uint32_t warps) {
  return estimate.issue + kWaitsFelt * estimate.cycles * a.plan.machine.schedulers / std::max(1U, warps);
}

// The geometric mean over launches that fill the GPU and those that do not.
double cost(const Allocation& a, const Estimate& estimate, uint32_t declared) {
  const machine::Occupancy resident = a.occupancy(declared);
  const double wave = a.plan.threads == 0 ? kSecondWaveIfUnknown : a.plan.threads >= kLargeBlock ? kSecondWave : 1;
  const double full = cost_among(a, estimate, resident.warps) * (1 + kBlockTurnover / std::max(1U, resident.blocks)) *
                      (is_full(a, declared) ? 1 : wave);
  const uint32_t stated = a.plan.min_blocks * a.plan.threads / a.plan.machine.warp_threads;
  const double small = cost_among(a, estimate, std::min(resident.warps, std::max(stated, kWarpsOfSmallLaunch)));
  const double share = stated != 0           ? kSmallLaunchesIfStated
                       : a.plan.threads == 0 ? kSmallLaunchesIfUnknown
                                             : kSmallLaunches;
  return full * std::pow(small / full, share);
}

// A schedule for a number of registers.
struct Trial {
  uint32_t declared;
  Estimate estimate;
  double cost;
  Order order;
  std::vector<BlockEstimate> blocks;

  Estimate at_best() const { return {estimate.cycles - estimate.lost, estimate.issue}; }
};

// It leaves the function in the order that it had.
Trial try_schedule(Allocation& a, uint32_t declared, const Pressure& extra = {}) {
  const Order before = order_of(a.m);
  std::vector<BlockEstimate> blocks(a.m.blocks.size());
  const Estimate estimate = order_for_latency(a, declared, extra, blocks);
  Trial trial{declared, estimate, cost(a, estimate, declared), order_of(a.m), std::move(blocks)};
  reorder(a.m, before);
  return trial;
}

// How many times over the resident warps could keep their scheduler busy.
double saturation(const Allocation& a, const Trial& trial) {
  return trial.estimate.issue * a.occupancy(trial.declared).warps / a.plan.machine.schedulers /
         std::max(1.0, trial.estimate.cycles);
}

// Trades instructions for resident warps, by one step. Says whether that paid.
bool try_fewer_registers(Allocation& a, Trial& best) {
  const uint32_t now = a.step_for(a.need[0] + kAlignmentRoom), blocks = a.occupancy(now).blocks;
  const uint32_t declared = machine::most_registers(a.plan.machine, a.plan.threads_or(kUsualThreads), blocks + 1);
  if (declared == 0 || a.occupancy(declared).blocks <= blocks || 2 * a.need[0] > 3 * a.values_in(declared))
    return false;
  if (saturation(a, best) >= kEnoughWarps && (a.plan.threads < kLargeBlock || !is_full(a, declared))) return false;
  Checkpoint before(a);
  if (!rematerialise_to_fit(a, a.values_in(declared), a.work_worth(now, declared))) return false;
  Trial leaner = try_schedule(a, a.step_for(a.need[0]));
  if (leaner.cost >= best.cost) {
    std::move(before).restore(a);
    return false;
  }
  best = std::move(leaner);
  return true;
}

bool shuts_out_a_block(const Allocation& a, uint32_t declared, uint32_t next) {
  const auto is_lost = [&](uint32_t threads) {
    const uint32_t most = machine::most_registers(a.plan.machine, threads, 1);
    return declared <= most && most < next;
  };
  return a.plan.threads == 0 &&
         (std::ranges::any_of(kUsualBlocks, is_lost) || std::ranges::any_of(kOtherBlocks, is_lost));
}

// Gives up steps of resident warps, which pays only if each warp is then enough faster. One step may be too few
// registers to start anything more, so it looks past one that gains nothing, but then asks for a clear gain.
void try_more_registers(Allocation& a, Trial& best) {
  uint32_t tried = best.declared;
  for (int step = 0; step < kStepsUp && tried < a.ceiling; ++step) {
    const uint32_t next = a.step_for(a.values_in(tried) + 1);
    const double to_beat = best.cost * (tried == best.declared ? 1 : kWorthTrying);
    if (shuts_out_a_block(a, tried, next) || cost(a, best.at_best(), next) >= to_beat) return;
    if (Trial roomier = try_schedule(a, tried = next); roomier.cost < to_beat) best = std::move(roomier);
  }
}

// What each block gains by its extra registers of one file in the roomier schedule. Empty if none does.
std::vector<Wish> find_wishes(const Allocation& a, const Trial& tight, const Trial& roomy, File file) {
  const double share_per_cycle = (1 - roomy.cost / tight.cost) / (tight.estimate.cycles - roomy.estimate.cycles);
  const double instructions_per_cycle =
      share_per_cycle * cost_among(a, tight.estimate, a.occupancy(tight.declared).warps);
  std::vector<Wish> wishes(a.m.blocks.size());
  for (BlockId id = 0; id < wishes.size(); ++id) {
    const double cycles =
        kMissFactor * frequency(a.m.ir.blocks[id]) * (tight.blocks[id].cycles - roomy.blocks[id].cycles);
    const int registers = roomy.blocks[id].excess[number_of(file)];
    if (cycles > 0 && registers > 0)
      wishes[id] = {registers, static_cast<float>(cycles * instructions_per_cycle / registers)};
  }
  return std::ranges::any_of(wishes, &Wish::registers) ? wishes : std::vector<Wish>();
}

// Where instructions wait for want of registers or predicates, it can pay to evict values that would have fitted, such
// as those that were hoisted or are idle in a hot loop. A schedule with registers to spare shows what each block would
// gain by them.
void try_making_room(Allocation& a, Trial& best) {
  if (cost(a, best.at_best(), best.declared) > kWorthTrying * best.cost) return;
  Pressure extra{kMostWished};
  extra[number_of(File::P)] = a.need[number_of(File::P)] >= kCrowdedPredicates ? kMostWishedPredicates : 0;
  const Trial roomy = try_schedule(a, best.declared, extra);
  if (roomy.cost > kWorthTrying * best.cost) return;
  const std::vector<Wish> predicates = find_wishes(a, best, roomy, File::P);
  const std::vector<Wish> vectors = find_wishes(a, best, roomy, File::R);
  Checkpoint before(a);
  // A spill that nothing forces is a bet on the cache, which is made only where it has been seen to pay.
  const bool may_store =
      a.m.target.proven && best.declared >= (best.declared == a.ceiling ? kLeastToSpillAtCeiling : kLeastToSpill);
  // Evicted predicates may need vector registers, so they go first.
  const bool freed_predicates = !predicates.empty() && grant_wishes(a, File::P, best.declared, predicates, true);
  if (!grant_wishes(a, File::R, best.declared, vectors, may_store) && !freed_predicates) return;
  if (a.need[0] <= a.values_in(best.declared)) {
    if (Trial freer = try_schedule(a, best.declared); freer.cost < best.cost) {
      best = std::move(freer);
      return;
    }
  }
  std::move(before).restore(a);
}

void try_other_steps(Allocation& a, Trial& best) {
  // With warpgroup MMAs it is shared memory that limits the blocks.
  const bool limits_warps = std::ranges::none_of(a.m.insts, is_warpgroup_mma);
  int steps = 0;
  while (limits_warps && steps < kStepsDown && try_fewer_registers(a, best)) ++steps;
  try_more_registers(a, best);
}

}  // namespace

void choose_occupancy(Allocation& a) {
  a.declared = a.step_for(a.need[0]);
  if (a.plan.optimise && a.m.ir.is_kernel) {
    Trial best = try_schedule(a, a.declared);
    try_making_room(a, best);
    if (!a.budgets.varies() && a.plan.tuning.registers == 0) try_other_steps(a, best);
    if (best.declared != a.declared) try_making_room(a, best);
    a.declared = best.declared;
    a.for_latency = std::move(best.order);
  }
  a.for_pressure = order_of(a.m);
}

}  // namespace warpsmith::codegen
