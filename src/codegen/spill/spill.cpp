// How far to spill. evictions.cpp chooses the values, and rewrite.cpp stores and reloads them.
#include "codegen/spill/spill.h"

#include <algorithm>

#include "codegen/heuristics.h"
#include "codegen/schedule/schedule.h"
#include "codegen/spill/rewrite.h"

namespace warpsmith::codegen {
namespace {

constexpr int kMaxRounds = 12;

// Says whether that is a change.
bool save_around_slow_paths(Allocation& a) {
  const auto is_slow_path = [&a](const Inst& inst) { return is_slow_path_call(a.m, inst); };
  // Each level of recursion would have the area to save in.
  if (a.m.saves_around_slow_paths || a.m.ir.recursive || std::ranges::none_of(a.m.insts, is_slow_path)) return false;
  a.m.saves_around_slow_paths = true;
  a.measure_need();
  return true;
}

// A round can leave pressure behind, which the next finds.
void evict(Allocation& a, Room room) {
  for (int round = 0; round <= kMaxRounds; ++round) {
    using enum Rematerialiser::Sources;
    const bool careful = round < heuristic::kCarefulSpillRounds;
    // Sources that one round keeps longer would otherwise be made from their own in the next, and so on.
    const Rematerialiser rematerialiser(a.m, a.live, !a.uniforms_spilled, round == 0 ? Shared : careful ? Live : None);
    Evictions evictions = choose_evictions(a.m, a.live, rematerialiser, {room});
    if (evictions.evicted.empty()) break;
    rewrite_evicted(a.m, a.plan, rematerialiser, std::move(evictions), !careful);
    a.live = find_liveness(a.m);
  }
  a.measure_need();
}

void spill_file(Allocation& a, File file) {
  const auto fits = [&] { return a.need[number_of(file)] <= std::max(0, a.limit(file, a.ceiling)); };
  if (fits()) return;
  a.m.uses_stack |= file == File::R;
  a.uniforms_spilled |= file == File::UR;
  if (file == File::R && save_around_slow_paths(a) && fits()) return;
  evict(a, {file, a.limit(file, a.ceiling), a.budgets});
}

// Stores and reloads, weighted by how often they run.
float weighted_spills(const Function& m) {
  float total = 0;
  for_each_instruction(m, [&](InstId id) {
    if (is_spill(m, m[id]) || is_reload(m, m[id])) total += frequency(m.ir.blocks[m[id].block]);
  });
  return total;
}

// The registers that must be declared for the largest warpgroup MMA.
uint32_t widest_instruction(const Function& m) {
  constexpr uint32_t kFragmentWords = 4;
  uint32_t widest = 0;
  for (const Inst& inst : m.insts) {
    if (is_warpgroup_mma(inst)) widest = std::max<uint32_t>(widest, inst.def_count);
  }
  return kLowestMatrixRegister + widest + kFragmentWords + kReservedRegisters;
}

// ptxas's callees save what they overwrite, so its count does not add up along a chain of calls as ours does.
bool only_calls_exceed(Allocation& a, uint32_t declared) {
  const auto calls = [&a](const Inst& inst) { return inst.pseudo == Pseudo::Call && !is_slow_path_call(a.m, inst); };
  const auto fits = [declared](const Footprint& each) { return each.registers + kReservedRegisters <= declared; };
  return std::ranges::any_of(a.m.insts, calls) && std::ranges::all_of(a.plan.footprints, fits) &&
         need_between_calls(a) <= a.values_in(declared) + heuristic::kSpillsToLaunch;
}

// Brings the need within `declared` if ptxas's may be. That is so if only our own choices, such as hoisting, keep it
// out. Those are cheap to undo, so a kernel that would have to spill much is taken to need more under ptxas too.
bool squeeze_into(Allocation& a, uint32_t declared) {
  const auto rematerialise = [&](int beyond) {
    const int values = a.values_in(declared) + beyond;
    return a.need[0] <= values || rematerialise_to_fit(a, values, heuristic::kWorkToLaunch);
  };
  if (a.need[0] <= a.values_in(declared)) return true;
  Checkpoint before(a);
  const float work = weighted_size(a.m);
  const auto is_cheap = [&] { return weighted_size(a.m) <= (1 + heuristic::kWorkAddedToLaunch) * work; };
  if (rematerialise(0) && is_cheap()) return true;
  a.m.uses_stack = true;
  if (save_around_slow_paths(a) && rematerialise(0) && is_cheap()) return true;
  if (only_calls_exceed(a, declared)) return true;
  if (rematerialise(heuristic::kSpillsToLaunch) && is_cheap()) {
    const float accesses = weighted_spills(a.m);
    evict(a, {File::R, a.values_in(declared) - heuristic::kAlignmentRoom, a.budgets});
    if (heuristic::kSpillCost * (weighted_spills(a.m) - accesses) <= heuristic::kSpillingToLaunch * work) return true;
  }
  std::move(before).restore(a);
  return false;
}

void keep_blocks_launchable(Allocation& a) {
  if (a.plan.threads != 0 || a.budgets.varies()) return;
  for (const uint32_t threads : heuristic::kUsualBlocks) {
    const uint32_t most = machine::most_registers(a.plan.machine, threads, 1);
    if (most >= a.ceiling || widest_instruction(a.m) > most || !squeeze_into(a, most)) continue;
    a.ceiling = most;
    return spill_to_fit(a);
  }
}

}  // namespace

void spill_to_fit(Allocation& a) {
  for (const File file : kSmallestFileFirst) spill_file(a, file);
}

bool rematerialise_to_fit(Allocation& a, int values, float share) {
  const Rematerialiser rematerialiser(a.m, a.live, !a.uniforms_spilled);
  const Room room{File::R, values - heuristic::kAlignmentRoom, a.budgets};
  Evictions evictions = choose_evictions(a.m, a.live, rematerialiser, {room, true});
  if (!evictions.enough || evictions.evicted.empty() || evictions.cost > share * weighted_size(a.m)) return false;
  rewrite_evicted(a.m, a.plan, rematerialiser, std::move(evictions), false);
  a.live = find_liveness(a.m);
  a.measure_need();
  return true;
}

bool grant_wishes(Allocation& a, File file, uint32_t declared, std::span<const Wish> wishes, bool may_store) {
  const Rematerialiser rematerialiser(a.m, a.live, !a.uniforms_spilled);
  // The stack pointer may come to need a register.
  const int pointer = file == File::R && may_store && !a.m.uses_stack ? 1 : 0;
  const Room room{file, a.limit(file, declared) - pointer, a.budgets};
  Evictions evictions = choose_evictions(a.m, a.live, rematerialiser, {room, !may_store, wishes});
  if (evictions.evicted.empty()) return false;
  rewrite_evicted(a.m, a.plan, rematerialiser, std::move(evictions), false);
  a.live = find_liveness(a.m);
  a.measure_need();
  return true;
}

void spill(Allocation& a) {
  spill_to_fit(a);
  keep_blocks_launchable(a);
}

}  // namespace warpsmith::codegen
