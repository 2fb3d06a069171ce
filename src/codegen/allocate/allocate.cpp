// Decides how many registers to aim for, and repeats scheduling, spilling and assignment until everything fits.
#include "codegen/allocate/allocate.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "codegen/allocate/check.h"
#include "codegen/in_flight.h"
#include "codegen/schedule/schedule.h"

namespace warpsmith::codegen {
namespace {

constexpr uint32_t kUsualThreads = 128;  // where the block's size is unknown, this gives the finest steps
constexpr int kCarefulSpillRounds = 4, kMaxSpillRounds = 12;
// The usual sizes of a block. A kernel that states no bounds may be launched with any that fits under ptxas.
constexpr uint32_t kUsualBlocks[] = {1024, 512};
// ptxas has been seen to fit such a block where we need up to 15 registers more, or more still that can be recomputed.
constexpr int kSpillsToLaunch = 16;
constexpr float kWorkToLaunch = 0.3F;  // as a share of all instructions
constexpr int kSlackBeforeSerialising = 24;
constexpr int kStepsTried = 3;
constexpr int kSubroutineRoom = 2;
constexpr int kAlignmentRoom = 1;
constexpr int kMaxLoadRoom = 10;
constexpr float kWorkPerOccupancy = 0.16F;  // the share of instructions that doubling the warps would be worth
constexpr double kEnoughToRemake = 2.4;     // times over that the resident warps could fill every issue slot
// Fitted to kernels that were timed at every step of occupancy.
constexpr double kWaitsFelt = 0.7;
constexpr double kBlockTurnover = 0.5;  // of a block's time, in which its warps start, meet or end and hide nothing
// Grids of large blocks are often sized to fill the GPU once, which needs full occupancy.
constexpr uint32_t kLargeBlock = 256;
constexpr double kSecondWave = 1.15;
constexpr float kFewMoves = 0.01F, kManyMoves = 0.02F;  // as shares of all instructions

class Allocator {
 public:
  Allocator(Function& function, const Plan& plan, Budget budget)
      : m_(function),
        plan_(plan),
        most_(budget.on_entry),
        budgets_(m_, plan, budget),
        before_(m_),
        live_(find_liveness(m_)) {
    m_.uses_stack |= !m_.ir.is_kernel || m_.frame_bytes != 0 || plan.calls_driver || gathers(m_) ||
                     std::ranges::any_of(plan.footprints, &Footprint::uses_stack);
    need_ = order_for_pressure(m_, live_, budgets_, plan.optimise);
  }

  // Every failure makes the next attempt easier, until all values but an instruction's own are in spill slots.
  void run() {
    relieve();
    keep_blocks_launchable();
    choose_target();
    while (!assign_all()) {
      relieve();
      base_ = order();
      target_ = std::max(target_, step_for(need_[0]));
      schedule();
    }
  }

 private:
  // Of vector registers that values can have, when `declared` are declared.
  int usable(uint32_t declared) const {
    return static_cast<int>(declared - kReservedRegisters) - (m_.uses_stack ? 1 : 0) - (m_.ir.exported ? 1 : 0);
  }

  int limit(File file, uint32_t declared) const {
    const size_t n = number_of(file);
    // Scratch registers are not known to be needed until later, so they are always set aside.
    const int size =
        file == File::R ? usable(declared) : static_cast<int>(is_uniform(file) ? kFirstScratch[n] : kFileSizes[n]);
    return size - slack_[n];
  }

  machine::Occupancy occupancy(uint32_t declared) const {
    return machine::occupancy(plan_.machine, {declared, plan_.threads != 0 ? plan_.threads : kUsualThreads,
                                              plan_.threads != 0 ? plan_.shared_bytes : 0});
  }

  bool is_full(uint32_t declared) const {
    return occupancy(declared).warps == occupancy(machine::kLeastRegisters).warps;
  }

  // The most registers that cost no more occupancy than `values` of them do.
  uint32_t step_for(int values) const {
    const auto declared = static_cast<uint32_t>(values + static_cast<int>(most_) - usable(most_));
    if (budgets_.varies() || declared >= most_) return most_;
    if (!m_.ir.is_kernel) return std::min(most_, declared + kSubroutineRoom);
    if (plan_.tuning.registers != 0) return most_;
    const uint32_t most = machine::most_registers(plan_.machine, plan_.threads != 0 ? plan_.threads : kUsualThreads,
                                                  std::max(1U, occupancy(declared).blocks));
    return std::clamp(most, declared, most_);
  }

  // A file that is spilled to the brim would make each load wait for the register of the one before.
  int room_for_loads(File file) const {
    if (file != File::R || !plan_.optimise || need_[0] <= limit(file, most_) || budgets_.varies()) return 0;
    return std::max(0, std::min(kMaxLoadRoom, usable(most_) / 8 - 2) - budgets_.slack(budgets_.on_entry(0)));
  }

  void relieve() {
    for (const File file : {File::UP, File::P, File::UR, File::R}) relieve(file);
  }

  void relieve(File file) {
    const size_t n = number_of(file);
    if (need_[n] <= std::max(0, limit(file, most_))) return;
    m_.uses_stack |= file == File::R;
    uniforms_spilled_ |= file == File::UR;
    if (file == File::R && save_around_slow_paths() && need_[n] <= limit(file, most_)) return;
    const Room room{file, limit(file, most_) - room_for_loads(file), budgets_, !uniforms_spilled_};
    int round = 0;
    while (round <= kMaxSpillRounds && spill(m_, live_, plan_, room, round++ >= kCarefulSpillRounds))
      live_ = find_liveness(m_);
    need_ = order_for_pressure(m_, live_, budgets_, false);
  }

  // Stays within the registers that a large block leaves each thread, if ptxas might.
  void keep_blocks_launchable() {
    if (plan_.threads != 0 || budgets_.varies()) return;
    for (const uint32_t threads : kUsualBlocks) {
      const uint32_t most = machine::most_registers(plan_.machine, threads, 1);
      if (most >= most_ || widest_instruction() > most) continue;
      if (!comes_near(most)) continue;
      most_ = most;
      return relieve();
    }
  }

  // Says whether the need is, or has been brought, so near to `declared` that ptxas may be within it.
  bool comes_near(uint32_t declared) {
    if (need_[0] <= usable(declared) || rematerialise(usable(declared), kWorkToLaunch)) return true;
    const Pressure need = need_;
    const bool saves = save_around_slow_paths();
    const int near = usable(declared) + kSpillsToLaunch;
    if (rematerialise(usable(declared) - 1, kWorkToLaunch) || need_[0] <= near || rematerialise(near, kWorkToLaunch)) {
      m_.uses_stack |= saves;
      return true;
    }
    m_.saves_around_slow_paths &= !saves;
    need_ = need;
    return false;
  }

  // Says whether that is a change.
  bool save_around_slow_paths() {
    const auto is_slow_path = [this](const Inst& inst) { return is_slow_path_call(m_, inst); };
    if (m_.saves_around_slow_paths || std::ranges::none_of(m_.insts, is_slow_path)) return false;
    m_.saves_around_slow_paths = true;
    need_ = order_for_pressure(m_, live_, budgets_, false);
    return true;
  }

  // Says whether that brought the need down to `values`, by adding at most this share to the work.
  bool rematerialise(int values, float share) {
    if (!rematerialise_to_fit(m_, live_, plan_, {File::R, values - kAlignmentRoom, budgets_, !uniforms_spilled_},
                              share))
      return false;
    live_ = find_liveness(m_);
    need_ = order_for_pressure(m_, live_, budgets_, false);
    return true;
  }

  // The registers that must be declared for the largest warpgroup MMA.
  uint32_t widest_instruction() const {
    constexpr uint32_t kFragmentWords = 4;
    uint32_t widest = 0;
    for (const Inst& inst : m_.insts) {
      if (is_matrix_product(inst)) widest = std::max<uint32_t>(widest, inst.def_count);
    }
    return kLowestMatrixRegister + widest + kFragmentWords + kReservedRegisters;
  }

  // Trades instructions for resident warps, a step at a time. Says whether it did.
  bool reach_for_occupancy(double saturation) {
    const uint32_t threads = plan_.threads != 0 ? plan_.threads : kUsualThreads;
    int tries = 0;
    for (; tries < kStepsTried; ++tries) {
      const uint32_t blocks = occupancy(step_for(need_[0] + kAlignmentRoom)).blocks;
      const uint32_t declared = machine::most_registers(plan_.machine, threads, blocks + 1);
      if (declared == 0 || occupancy(declared).blocks <= blocks || 2 * need_[0] > 3 * usable(declared)) break;
      if (saturation >= kEnoughToRemake && (plan_.threads < kLargeBlock || !is_full(declared))) break;
      const float gain = static_cast<float>(occupancy(declared).blocks - blocks) / static_cast<float>(blocks);
      if (tries == 0) reorder(base_);
      if (!rematerialise(usable(declared), kWorkPerOccupancy * std::min(gain, 0.5F))) break;
      saturation *= 1 + gain;
    }
    return tries != 0;
  }

  std::vector<InstId> order() const {
    std::vector<InstId> all;
    all.reserve(m_.insts.size());
    for (const Block& block : m_.blocks) all.insert(all.end(), block.body.begin(), block.body.end());
    return all;
  }

  void reorder(const std::vector<InstId>& all) {
    const InstId* next = all.data();
    for (Block& block : m_.blocks) {
      for (InstId& id : block.body) id = *next++;
    }
  }

  Estimate schedule() {
    if (!plan_.optimise) return {};
    Pressure limits{};
    for (size_t file = 0; file < kFiles; ++file) limits[file] = limit(static_cast<File>(file), target_);
    limits[0] -= headroom_;
    return order_for_latency(m_, live_, limits, budgets_, plan_.tuning);
  }

  Estimate schedule_at_least_step() {
    base_ = order();
    target_ = step_for(need_[0]);
    return schedule();
  }

  // How many times over the resident warps could keep their scheduler busy.
  double saturation(const Estimate& estimate) const {
    return estimate.issue * occupancy(target_).warps / plan_.machine.schedulers / std::max(1.0, estimate.cycles);
  }

  // The cycles that a warp costs its scheduler: its own issue, and its share of the waits that all of them overlap.
  double cost(double issue, double cycles, uint32_t declared) const {
    const machine::Occupancy resident = occupancy(declared);
    const double overlapped = kWaitsFelt * cycles * plan_.machine.schedulers / std::max(1U, resident.warps);
    const bool may_add_wave = plan_.threads >= kLargeBlock && !is_full(declared);
    return (issue + overlapped) * (1 + kBlockTurnover / std::max(1U, resident.blocks)) *
           (may_add_wave ? kSecondWave : 1);
  }

  // More registers mean fewer warps, which pays only if each is then enough faster.
  void choose_target() {
    Estimate estimate = schedule_at_least_step();
    if (!plan_.optimise || !m_.ir.is_kernel || budgets_.varies() || plan_.tuning.registers != 0) return;
    std::vector<InstId> best = order();
    // With warpgroup products it is shared memory that limits the blocks.
    const bool by_registers = std::ranges::none_of(m_.insts, is_matrix_product);
    if (by_registers && reach_for_occupancy(saturation(estimate))) {
      estimate = schedule_at_least_step();
      best = order();
    }
    for (int step = 1; step < kStepsTried && target_ < most_; ++step) {
      const uint32_t next = step_for(usable(target_) + 1);
      const double now = cost(estimate.issue, estimate.cycles, target_);
      if (cost(estimate.issue, estimate.cycles - estimate.lost, next) >= now) break;
      const uint32_t current = std::exchange(target_, next);
      reorder(base_);
      const Estimate roomier = schedule();
      if (cost(roomier.issue, roomier.cycles, next) >= now) {
        target_ = current;
        break;
      }
      estimate = roomier;
      best = order();
    }
    reorder(best);
  }

  // If it fails, it changes something for the next attempt.
  bool assign_all() {
    const Bundles bundles(m_, live_, thrift_);
    Assignment assignment{std::vector<uint32_t>(bundles.bundles.size())};
    const float work = weighted_size(m_);
    for (const File file : {File::UP, File::P, File::UR, File::R}) {
      const uint32_t size =
          file == File::R && !budgets_.varies() ? target_ - kReservedRegisters : kFileSizes[number_of(file)];
      const Outcome outcome =
          assign(m_, bundles, plan_, {file, static_cast<int>(size), budgets_}, kFewMoves * work, assignment);
      const bool can_do_better =
          file == File::R && outcome.moves > kManyMoves * work && (can_tighten() || target_ < most_);
      if (outcome.fits() && !can_do_better) continue;
      file == File::R ? give_way(outcome, site_of(bundles, outcome.point)) : give_way(file);
      reorder(base_);
      need_ = order_for_pressure(m_, live_, budgets_, false);
      return false;
    }
    assign_slots(bundles, assignment);
    const Locations locations(m_, bundles, std::move(assignment));
    apply(m_, live_, plan_, locations);
    check_allocation(m_, before_, live_, plan_, locations);
    return true;
  }

  // Where an assignment failed.
  struct Site {
    uint32_t budget, origin;
  };

  Site site_of(const Bundles& bundles, uint32_t point) const {
    const BlockId block = bundles.block_at(point);
    Site site{budgets_.on_entry(block), m_.ir.blocks[block].origin};
    for (const InstId id : m_.blocks[block].body) {
      if (bundles.point(id) <= point) site = {budgets_.after(m_[id], site.budget), m_[id].origin};
    }
    return site;
  }

  // Alignment leaves gaps, so the schedule may have to stay some way below the registers that there are.
  bool can_tighten() const { return plan_.optimise && m_.ir.is_kernel && headroom_ < 4; }

  void give_way(const Outcome& outcome, Site site) {
    const auto budget = static_cast<int>(std::min(site.budget, budgets_.varies() ? site.budget : most_));
    const int slack = budgets_.slack(site.budget);
    const bool may_serialise = !thrift_.serialises && std::ranges::any_of(m_.insts, is_matrix_product);
    if (can_tighten()) {
      headroom_ += 3 + static_cast<int>(target_ / 32);
    } else if (target_ < most_) {
      target_ = m_.ir.is_kernel ? step_for(usable(target_) + 1) : std::min(most_, target_ + target_ / 8 + 2);
      headroom_ = 1;
    } else if (may_serialise && (outcome.kind == Outcome::NoRun || slack >= kSlackBeforeSerialising)) {
      thrift_.serialises = true;
    } else if (!thrift_.copies_runs[0] && (outcome.kind == Outcome::NoRun || slack >= budget)) {
      thrift_.copies_runs[0] = true;
    } else if (slack < budget) {
      budgets_.add_slack(site.budget, 2 + slack);
    } else {
      throw TooFewRegisters(
          plan_.module.storage.instructions[site.origin].location(),
          fmt::format("Insufficient registers ({}) to compile this instruction in '{}'", budget, m_.ir.name));
    }
  }

  void give_way(File file) {
    const size_t n = number_of(file);
    if (file == File::UR && !std::exchange(thrift_.copies_runs[n], true)) return;
    if (limit(file, most_) < 0)
      fail("internal error: the predicates or uniform registers of '{}' do not fit", m_.ir.name);
    slack_[n] += file == File::UR ? 4 : 1;
  }

  Function& m_;
  const Plan& plan_;
  uint32_t most_;  // registers that it may declare
  Budgets budgets_;
  const Snapshot before_;
  Liveness live_;
  Pressure need_{};   // in the base order
  Pressure slack_{};  // registers that even the base order must leave free. Budgets has that of the vector file
  int headroom_ = 1;  // vector registers that scheduling leaves free besides
  uint32_t target_ = 0;
  Thrift thrift_;
  bool uniforms_spilled_ = false;
  std::vector<InstId> base_;
};

}  // namespace

void schedule_and_allocate(Function& m, const Plan& plan, Footprint& footprint) {
  keep_fragments_live(m);
  Allocator(m, plan, footprint.budget).run();
  finish_frame(m, plan, footprint);
}

}  // namespace warpsmith::codegen
