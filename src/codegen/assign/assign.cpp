// Assigns each file in turn. The need fits, so this can fail only because runs must be aligned or calls take fixed
// registers. Every failure then makes the next attempt easier, by the cheapest of these that is left:
//
//   1. the schedule gives back a few registers, in the block that failed and then in all;
//   2. the next step of occupancy is taken, up to the ceiling;
//   3. more is spilled, and long-lived values are copied into runs rather than kept in them;
//   4. an MMA's registers are reused while it is in flight, behind a wait.
//
// At worst all values but an instruction's own are in spill slots, so valid code always compiles.
#include "codegen/assign/assign.h"

#include <algorithm>
#include <utility>

#include "codegen/heuristics.h"
#include "codegen/spill/spill.h"

namespace warpsmith::codegen {
namespace {

using namespace heuristic;

class Assigner {
 public:
  explicit Assigner(Allocation& allocation) : a_(allocation), m_(allocation.m) {}

  void run() {
    if (m_.saves_around_slow_paths && assign_without_saving()) return;
    while (!assign_all()) make_room();
  }

 private:
  // Spilling asks for those saves before it evicts anything, and what it evicts may leave room around the calls too.
  bool assign_without_saving() {
    m_.saves_around_slow_paths = false;
    Bundles bundles(m_, a_.live, concessions_);
    Assignment assignment{std::vector<uint32_t>(bundles.bundles.size())};
    const float tolerated = kFewMoves * weighted_size(m_);
    const auto fits = [&](File file) {
      const Outcome outcome = fit(bundles, file, tolerated, assignment);
      return outcome.fits() && outcome.moves <= tolerated;
    };
    m_.saves_around_slow_paths = !std::ranges::all_of(kSmallestFileFirst, fits);
    if (!m_.saves_around_slow_paths) place(std::move(bundles), std::move(assignment));
    return !m_.saves_around_slow_paths;
  }

  Outcome fit(const Bundles& bundles, File file, float tolerated, Assignment& assignment) const {
    return first_fit(m_, bundles, a_.plan, {file, static_cast<int>(size_of(file)), a_.budgets}, tolerated, assignment);
  }

  void place(Bundles bundles, Assignment assignment) {
    assign_slots(bundles, assignment);
    a_.placement = std::make_shared<Placement>(m_, std::move(bundles), std::move(assignment));
    apply(m_, a_.live, a_.plan, a_.placement->locations);
  }

  // If it fails, it changes something for the next attempt.
  bool assign_all() {
    Bundles bundles(m_, a_.live, concessions_);
    Assignment assignment{std::vector<uint32_t>(bundles.bundles.size())};
    const float work = weighted_size(m_);
    for (const File file : kSmallestFileFirst) {
      const Outcome outcome = fit(bundles, file, kFewMoves * work, assignment);
      const bool can_do_better = file == File::R && outcome.moves > kManyMoves * work &&
                                 (can_tighten() || is_worth_a_step(outcome.moves / work));
      if (outcome.fits() && !can_do_better) continue;
      file == File::R ? give_way(outcome, site_of(bundles, outcome.point)) : give_way(file);
      return false;
    }
    place(std::move(bundles), std::move(assignment));
    return true;
  }

  uint32_t size_of(File file) const {
    return file == File::R && !a_.budgets.varies() ? a_.declared - kReservedRegisters : allocatable(m_.target, file);
  }

  void make_room() {
    reorder(m_, a_.for_pressure);
    a_.measure_need();
    spill_to_fit(a_);
    a_.for_pressure = order_of(m_);
    a_.declared = std::max(a_.declared, a_.step_for(a_.need[0]));
    schedule_for_latency(a_);
  }

  // Where an assignment failed.
  struct Site {
    uint32_t budget, origin;
    BlockId block;
  };

  Site site_of(const Bundles& bundles, uint32_t point) const {
    const BlockId block = bundles.block_at(point);
    Site site{a_.budgets.on_entry(block), m_.ir.blocks[block].origin, block};
    for (const InstId id : m_.blocks[block].body) {
      if (bundles.point(id) <= point) site = {a_.budgets.after(m_[id], site.budget), m_[id].origin, block};
    }
    return site;
  }

  bool can_tighten() const { return a_.plan.optimise && m_.ir.is_kernel && a_.headroom < kMaxHeadroom; }

  uint32_t next_step() const {
    if (m_.ir.is_kernel) return a_.step_for(a_.values_in(a_.declared) + 1);
    return std::min(a_.ceiling, a_.declared + a_.declared / 8 + 2);
  }

  // Whether being rid of this share of the work would pay for the warps that the next step costs.
  bool is_worth_a_step(float share) const {
    return a_.declared < a_.ceiling && (!m_.ir.is_kernel || share > a_.work_worth(next_step(), a_.declared));
  }

  void give_way(const Outcome& outcome, Site site) {
    const auto budget = static_cast<int>(a_.budgets.varies() ? site.budget : a_.ceiling);
    const int slack = a_.budgets.slack(site.budget);
    const bool may_serialise = !concessions_.serialises && std::ranges::any_of(m_.insts, is_warpgroup_mma);
    if (can_tighten() && a_.crowded.size() < kLocalRetries) {
      a_.crowded.push_back(site.block);
    } else if (can_tighten()) {
      a_.headroom += kHeadroomStep + static_cast<int>(a_.declared / 32);
      a_.crowded.clear();
    } else if (a_.declared < a_.ceiling) {
      a_.declared = next_step();
      a_.headroom = 1;
      a_.crowded.clear();
    } else if (may_serialise && (outcome.kind == Outcome::NoRun || slack >= kSlackBeforeSerialising)) {
      concessions_.serialises = true;
    } else if (!concessions_.copies_runs[0] && (outcome.kind == Outcome::NoRun || slack >= budget)) {
      concessions_.copies_runs[0] = true;
    } else if (slack < budget) {
      a_.budgets.add_slack(site.budget, 2 + slack);
    } else {
      throw TooFewRegisters(
          a_.plan.source.location(site.origin),
          fmt::format("Insufficient registers ({}) to compile this instruction in '{}'", budget, m_.ir.name));
    }
  }

  void give_way(File file) {
    const size_t n = number_of(file);
    if (file == File::UR && !std::exchange(concessions_.copies_runs[n], true)) return;
    if (a_.limit(file, a_.ceiling) < 0)
      fail("internal error: the predicates or uniform registers of '{}' do not fit", m_.ir.name);
    a_.slack[n] += file == File::UR ? 4 : 1;
  }

  Allocation& a_;
  Function& m_;
  Concessions concessions_;
};

}  // namespace

void assign_registers(Allocation& a) { Assigner(a).run(); }

}  // namespace warpsmith::codegen
