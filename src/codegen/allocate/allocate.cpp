// Decides how many registers to aim for, and repeats scheduling, spilling and assignment until everything fits.
#include "codegen/allocate/allocate.h"

#include <algorithm>

#include <optional>
#include <utility>

#include "codegen/collective.h"
#include "codegen/copies.h"
#include "codegen/schedule/schedule.h"
#include "support/error.h"

namespace warpsmith::codegen {
namespace {

constexpr uint32_t kUsualThreads = 128;  // where the block's size is unknown, this gives the finest steps
constexpr int kCarefulSpillRounds = 4, kMaxSpillRounds = 12, kMaxAttempts = 48;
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
  Allocator(Function& function, const Plan& plan)
      : m_(function), plan_(plan), budgets_(m_, plan.max_registers), live_(find_liveness(m_)) {
    m_.uses_stack |= !m_.ir.is_kernel || m_.frame_bytes != 0 || plan.calls_driver ||
                     std::ranges::any_of(plan.footprints, &Footprint::uses_stack);
    need_ = order_for_pressure(m_, live_, plan_, plan.optimise);
  }

  void run() {
    for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
      for (const File file : {File::UP, File::P, File::UR, File::R}) relieve(file);
      if (attempt == 0) {
        choose_target();
      } else {
        base_ = order();
        target_ = std::max(target_, step_for(need_[0]));
        schedule();
      }
      const Bundles bundles(m_, live_, thrift());
      Assignment assignment{std::vector<uint8_t>(bundles.bundles.size())};
      const std::optional<File> failed = assign_all(bundles, assignment);
      if (!failed) {
        const Locations locations(m_, bundles, std::move(assignment));
        apply(m_, live_, locations);
        check_allocation(m_, live_, plan_, locations);
        return;
      }
      reorder(base_);
      give_way(*failed);
    }
    fail("Register allocation failed with register count of '{}' in '{}'", plan_.max_registers, m_.ir.name);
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
    const auto declared =
        static_cast<uint32_t>(values + static_cast<int>(plan_.max_registers) - usable(plan_.max_registers));
    if (budgets_.varies() || declared >= plan_.max_registers) return plan_.max_registers;
    if (!m_.ir.is_kernel) return std::min(plan_.max_registers, declared + kSubroutineRoom);
    if (plan_.tuning.registers != 0) return plan_.max_registers;
    const uint32_t most = machine::most_registers(plan_.machine, plan_.threads != 0 ? plan_.threads : kUsualThreads,
                                                  std::max(1U, occupancy(declared).blocks));
    return std::clamp(most, declared, plan_.max_registers);
  }

  // A file that is spilled to the brim would make each load wait for the register of the one before.
  int room_for_loads(File file) const {
    if (file != File::R || !plan_.optimise || need_[0] <= limit(file, plan_.max_registers) || budgets_.varies())
      return 0;
    return std::max(0, std::min(kMaxLoadRoom, usable(plan_.max_registers) / 8 - 2) - slack_[0]);
  }

  void relieve(File file) {
    const size_t n = number_of(file);
    if (need_[n] <= limit(file, plan_.max_registers) && !(budgets_.varies() && file == File::R)) return;
    m_.uses_stack |= file == File::R && need_[n] > limit(file, plan_.max_registers);
    const Room room{file, limit(file, plan_.max_registers) - room_for_loads(file), budgets_};
    int round = 0;
    for (; spill(m_, live_, plan_, room, round >= kCarefulSpillRounds); ++round) {
      live_ = find_liveness(m_);
      if (round == kMaxSpillRounds) break;
    }
    if (round != 0) need_ = order_for_pressure(m_, live_, plan_, false);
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
      const Room room{File::R, usable(declared) - kAlignmentRoom, budgets_};
      if (!remake_to_fit(m_, live_, plan_, room, kWorkPerOccupancy * std::min(gain, 0.5F))) break;
      live_ = find_liveness(m_);
      need_ = order_for_pressure(m_, live_, plan_, false);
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
    for (int step = 1; step < kStepsTried && target_ < plan_.max_registers; ++step) {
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

  // Gives the file that did not fit, if any.
  std::optional<File> assign_all(const Bundles& bundles, Assignment& assignment) {
    const float work = weighted_size(m_);
    const auto moves = [&](File file, uint32_t size) {
      return assign(m_, bundles, plan_, {file, static_cast<int>(size), budgets_}, kFewMoves * work, assignment);
    };
    for (const File file : {File::UP, File::P, File::UR}) {
      if (!moves(file, kFileSizes[number_of(file)])) return file;
    }
    const std::optional<float> cost = moves(File::R, budgets_.varies() ? kFileSizes[0] : target_ - kReservedRegisters);
    const bool is_last_chance = !can_tighten() && target_ == plan_.max_registers;
    return cost && (*cost <= kManyMoves * work || is_last_chance) ? std::nullopt : std::optional(File::R);
  }

  // Alignment leaves gaps, so the schedule may have to stay some way below the registers that there are.
  bool can_tighten() const {
    return plan_.optimise && m_.ir.is_kernel && headroom_ < 4 && limit(File::R, target_) - headroom_ > need_[0];
  }

  // Slack must leave room for the widest instruction, so a small register file turns to thrift sooner.
  Thrift thrift() const {
    const int registers = usable(plan_.max_registers);
    if (slack_[0] > std::min(30, registers / 4)) return Thrift::Copy;
    return slack_[0] > std::min(10, registers / 8) ? Thrift::Serialise : Thrift::None;
  }

  void give_way(File file) {
    int& slack = slack_[number_of(file)];
    if (file == File::R && can_tighten()) {
      headroom_ += 3 + static_cast<int>(target_ / 32);
    } else if (file == File::R && target_ < plan_.max_registers) {
      target_ =
          m_.ir.is_kernel ? step_for(usable(target_) + 1) : std::min(plan_.max_registers, target_ + target_ / 8 + 2);
      headroom_ = 1;
    } else if (file == File::R && thrift() == Thrift::Copy && !std::exchange(runs_copied_, true)) {
      copy_out_of_runs(m_);  // words that stay behind in half-empty runs leave no run free
      live_ = find_liveness(m_);
      need_ = order_for_pressure(m_, live_, plan_, false);
    } else if (file == File::R) {
      slack += 2 + slack + static_cast<int>(plan_.max_registers / 64);
    } else {
      slack += file == File::UR ? 4 : 1;
    }
  }

  Function& m_;
  const Plan& plan_;
  Budgets budgets_;
  Liveness live_;
  Pressure need_{};   // in the base order
  Pressure slack_{};  // registers that even the base order must leave free
  int headroom_ = 1;  // vector registers that scheduling leaves free besides
  uint32_t target_ = 0;
  std::vector<InstId> base_;
  bool runs_copied_ = false;
};

Footprint footprint_of(const Function& m, const Plan& plan) {
  Footprint footprint{.uses_stack = m.frame_bytes != 0};
  if (m.gather_slot != UINT32_MAX) footprint.registers = kGatherRegisters;
  for (const Block& block : m.blocks) {
    for (const InstId id : block.body) {
      for (const Ref& ref : m.refs(m[id])) footprint.written[number_of(m[ref.reg].file)].set(ref.fixed);
      footprint.resizes |= m[id].opcode.op == isa::Op::USETMAXREG;
      if (m[id].pseudo != Pseudo::Call) continue;
      const ir::Callee callee = callee_of(m, m[id]);
      const Footprint& below = callee.external ? Footprint{.registers = kExternalMinRegisters - kReservedRegisters}
                                               : plan.footprints[callee.index];
      const RegisterSet clobbered =
          callee.external && (m.ir.is_kernel || m.ir.exported) ? RegisterSet() : plan.clobbers(callee);
      for (size_t file = 0; file < kFiles; ++file) footprint.written[file] |= clobbered[file];
      if (callee.external && m.ir.exported)
        footprint.written[0].set(kExternalReturnAddress).set(kExternalReturnAddress + 1);
      footprint.registers = std::max(footprint.registers, below.registers);
      footprint.stack_bytes = std::max(footprint.stack_bytes, below.stack_bytes);
      footprint.uses_stack |= below.uses_stack;
    }
  }
  if (m.uses_stack || !m.ir.is_kernel) footprint.written[0].set(kStackPointer);
  for (uint32_t reg = footprint.registers; reg < kFileSizes[0]; ++reg) {
    if (footprint.written[0][reg]) footprint.registers = reg + 1;
  }
  return footprint;
}

// In its frame, by its prologue and before each return.
void save_registers(Function& m, Footprint& footprint) {
  const auto save = [&m](uint32_t reg) { m.saved.emplace_back(reg, std::exchange(m.frame_bytes, m.frame_bytes + 4)); };
  if (m.ir.exported && m.ir.dynamic_stack) footprint.written[0].set(kReturnAddress);
  for (uint32_t reg = 0; reg < kFileSizes[0]; ++reg) {
    const bool kept = m.ir.exported ? is_kept_by_callee(reg) : reg >= kFirstSaved && reg < footprint.registers;
    if (kept && footprint.written[0][reg]) save(reg);
  }
  if (m.ir.exported && m.frame_bytes != 0) save(kCallersStackPointer);
}

}  // namespace

RegisterSet Plan::clobbers(ir::Callee callee) const {
  if (callee.never_returns) return {};
  RegisterSet set;
  if (callee.external && relocatable) {
    for (auto& file : std::span(set).subspan(1)) file.set();
    for (uint32_t reg = 0; reg < max_registers - kReservedRegisters; ++reg) set[0][reg] = !is_kept_by_callee(reg);
    set[0].set(kExternalReturnAddress).set(kExternalReturnAddress + 1);
  } else if (callee.external || footprints[callee.index].recursive) {
    for (auto& file : set) file.set();
    set[0] >>= set[0].size() -
               (callee.external ? std::min(kExternalClobbers, max_registers - kReservedRegisters) : kFirstSaved);
  } else {
    set = footprints[callee.index].written;
  }
  set[0].set(kReturnAddress).set(kReturnAddress + 1).reset(kStackPointer);
  return set;
}

void schedule_and_allocate(Function& m, const Plan& plan, Footprint& footprint) {
  Allocator(m, plan).run();
  const uint8_t first_barrier = footprint.first_barrier;
  const bool returns_apart = footprint.returns_apart;
  footprint = footprint_of(m, plan);
  footprint.recursive = m.ir.recursive;
  footprint.first_barrier = first_barrier;
  footprint.returns_apart = returns_apart;
  if (m.ir.recursive || m.ir.exported) save_registers(m, footprint);
  m.frame_bytes = static_cast<uint32_t>(align_up(m.frame_bytes, 16));
  footprint.stack_bytes += m.frame_bytes;
  footprint.uses_stack |= m.frame_bytes != 0;
}

}  // namespace warpsmith::codegen
