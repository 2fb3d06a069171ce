// How far to spill. evictions.cpp chooses the values, and rewrite.cpp stores and reloads them.
#include "codegen/spill/spill.h"

#include <algorithm>

#include "codegen/heuristics.h"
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

// A file that is spilled to the brim would make each load wait for the register of the one before.
int room_for_loads(const Allocation& a, File file) {
  if (file != File::R || !a.plan.optimise || a.budgets.varies()) return 0;
  const int wanted = std::min(heuristic::kMaxLoadRoom, a.values_in(a.ceiling) / 8 - 2);
  return std::max(0, wanted - a.budgets.slack(a.budgets.on_entry(0)));
}

void spill_file(Allocation& a, File file) {
  const auto fits = [&] { return a.need[number_of(file)] <= std::max(0, a.limit(file, a.ceiling)); };
  if (fits()) return;
  a.m.uses_stack |= file == File::R;
  a.uniforms_spilled |= file == File::UR;
  if (file == File::R && save_around_slow_paths(a) && fits()) return;
  const Room room{file, a.limit(file, a.ceiling) - room_for_loads(a, file), a.budgets};
  for (int round = 0; round <= kMaxRounds; ++round) {
    const Rematerialiser rematerialiser(a.m, a.live, !a.uniforms_spilled);
    Evictions evictions = choose_evictions(a.m, a.live, rematerialiser, room, false);
    if (evictions.evicted.empty()) break;
    rewrite_evicted(a.m, a.plan, rematerialiser, std::move(evictions), round >= heuristic::kCarefulSpillRounds);
    a.live = find_liveness(a.m);
  }
  a.measure_need();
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

// Says whether the need is, or has been brought, so near to `declared` that ptxas may be within it.
bool comes_near(Allocation& a, uint32_t declared) {
  const int values = a.values_in(declared);
  if (a.need[0] <= values || rematerialise_to_fit(a, values, heuristic::kWorkToLaunch)) return true;
  const Pressure need = a.need;
  const bool saves = save_around_slow_paths(a);
  const int near = values + heuristic::kSpillsToLaunch;
  if ((saves && rematerialise_to_fit(a, values - 1, heuristic::kWorkToLaunch)) || a.need[0] <= near ||
      rematerialise_to_fit(a, near, heuristic::kWorkToLaunch)) {
    a.m.uses_stack |= saves;
    return true;
  }
  a.m.saves_around_slow_paths &= !saves;
  a.need = need;
  return false;
}

void keep_blocks_launchable(Allocation& a) {
  if (a.plan.threads != 0 || a.budgets.varies()) return;
  for (const uint32_t threads : heuristic::kUsualBlocks) {
    const uint32_t most = machine::most_registers(a.plan.machine, threads, 1);
    if (most >= a.ceiling || widest_instruction(a.m) > most || !comes_near(a, most)) continue;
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
  Evictions evictions = choose_evictions(a.m, a.live, rematerialiser, room, true);
  if (!evictions.enough || evictions.evicted.empty() || evictions.cost > share * weighted_size(a.m)) return false;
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
