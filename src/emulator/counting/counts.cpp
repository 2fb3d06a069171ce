#include "emulator/counting/counts.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "emulator/counting/traffic.h"
#include "emulator/grid.h"
#include "emulator/linked.h"
#include "emulator/state.h"
#include "isa/shapes.h"
#include "isa/timing.h"

namespace warpsmith::emulator {
namespace {

using isa::Op;

// Work is measured in the emulator's time for a plain warp instruction, so that a sample does not depend on the host.
constexpr uint64_t kSampleWork = 12'000'000;
constexpr uint64_t kProductsWork = kSampleWork / 4;  // after this much in MMAs, they are only counted
constexpr uint32_t kLanesPerWork = 2;                // of an access
constexpr uint32_t kMultiplyAddsPerWork = 32;

struct Kind {
  Traffic traffic = Traffic::None;
  uint32_t work = 1;
  uint32_t product_work = 0;  // of an MMA
  bool is_warpgroup = false;
};

// The host has no instructions for special functions, most conversions, or arithmetic on halves.
uint32_t work_of(const isa::Opcode& opcode) {
  using enum isa::TimingClass;
  const isa::TimingClass of = isa::timing_class(opcode, isa::Arch::Sm90);  // the host does the same work for any target
  return of == Xu ? 10 : of == Half || of == HalfF32 || of == HalfMma || of == HalfAlu ? 4 : of == Double ? 2 : 1;
}

Kind kind_of(const isa::Opcode& opcode) {
  using enum Op;
  Kind kind{traffic_of(opcode), work_of(opcode)};
  const auto is_one_of = [&](std::initializer_list<Op> ops) { return std::ranges::count(ops, opcode.op) != 0; };
  kind.is_warpgroup = is_one_of({HGMMA, QGMMA, IGMMA, BGMMA, WARPGROUP});
  if (is_one_of({HGMMA, QGMMA, IGMMA, BGMMA, HMMA, IMMA, QMMA, BMMA, DMMA})) {
    const auto shape = isa::shape_of(opcode);
    kind.product_work =
        std::min<uint32_t>(shape.m, 16) * shape.n * std::min<uint32_t>(shape.k, 32) / kMultiplyAddsPerWork;
  }
  return kind;
}

// Whether a block may wait for another: some loop has a strong read of global memory.
bool may_poll_global(std::span<const isa::Instruction> code) {
  std::optional<uint32_t> last_poll;
  for (uint32_t pc = 0; pc < code.size(); ++pc) {
    const auto& [op, mods] = code[pc].opcode;
    const bool reads = op == Op::LDG || op == Op::LD || op == Op::ATOMG || op == Op::ATOM;
    if (reads && (code[pc].opcode.has(isa::Mod::GPU) || code[pc].opcode.has(isa::Mod::SYS))) last_poll = pc;
    if (op == Op::BRA && last_poll >= code[pc].operands.back().value / isa::kInstructionBytes) return true;
  }
  return false;
}

// What the counters of one launch share. They all run on one host thread.
struct Totals {
  std::vector<Kind> kinds;
  std::vector<Counts> counts;
  bool whole = false;
  uint64_t clusters = 0;
  uint64_t work = 0;
  uint64_t products_work = 0;
  bool skipped_products = false;
};

class Counter final : public Observer {
 public:
  explicit Counter(Totals& totals) : totals_(totals) {}

  void start(Cluster& /*cluster*/) override { ++totals_.clusters; }

  void execute(Warp& warp, uint32_t pc, Mask lanes, const Handler& run) override {
    const Kind& kind = totals_.kinds[pc];
    Counts& counts = totals_.counts[pc];
    const uint32_t active = std::popcount(warp.threads.active());
    totals_.work += kind.work;
    if (lanes != 0 && kind.product_work != 0) {
      multiply(warp, lanes, kind, run);
    } else if (lanes != 0 && kind.traffic != Traffic::None) {
      request(warp, lanes, kind, run, counts);
    } else if (lanes != 0) {
      run(warp, lanes);
    }
    // The emulator repeats a wait for an MMA, which the GPU issues once.
    if (kind.is_warpgroup && warp.threads.pc == pc) return;
    ++counts.executions;
    counts.lanes += active;
  }

  uint8_t* access(Warp& /*warp*/, const Access& access) override {
    ++accesses_;
    if (requesting_) request_.add(access);
    return access.bytes;
  }

  void copy_from(std::span<const uint64_t> sources) override { request_.add_sources(sources); }

  bool needs_products() const override { return totals_.whole || totals_.products_work < kProductsWork; }

 private:
  void multiply(Warp& warp, Mask lanes, const Kind& kind, const Handler& run) {
    const bool needed = needs_products();
    if (needed || kind.is_warpgroup) run(warp, lanes);
    totals_.skipped_products |= !needed;
    if (!needed) return;
    totals_.products_work += kind.product_work;
    totals_.work += kind.product_work;
  }

  void request(Warp& warp, Mask lanes, const Kind& kind, const Handler& run, Counts& counts) {
    requesting_ = kind.traffic != Traffic::Bulk;
    accesses_ = 0;
    request_.clear();
    run(warp, lanes);
    if (std::exchange(requesting_, false)) request_.count(kind.traffic, counts);
    totals_.work += accesses_ / kLanesPerWork;
  }

  Totals& totals_;
  Request request_;
  bool requesting_ = false;
  uint32_t accesses_ = 0;
};

// Steps of about the golden ratio spread any number of samples evenly, and fall in with no period of the grid.
uint64_t spreading_step(uint64_t count) {
  auto step = static_cast<uint64_t>(std::llround(0.6180339887498949L * count));
  while (std::gcd(step, count) != 1) ++step;
  return step;
}

}  // namespace

Counts& Counts::operator+=(const Counts& other) {
  for (const auto& [name, count] : kCounts) this->*count += other.*count;
  return *this;
}

Tally count(const cubin::Module& module, launch::Launch& launch, const Options& options, bool whole) {
  Tally tally{.code = join_functions(module, launch.kernel).value_or(module)};
  std::erase_if(tally.code.functions, [&](const cubin::Function& each) { return each.name != launch.kernel; });
  const cubin::Function& kernel = tally.code.kernel(launch.kernel);
  launch::check(launch, kernel, *module.target);

  const std::vector<isa::Instruction> code = decode_all(kernel, *module.target);
  Totals totals{.counts = std::vector<Counts>(code.size() + 1), .whole = whole};
  for (const isa::Instruction& instruction : code) totals.kinds.push_back(kind_of(instruction.opcode));
  totals.kinds.emplace_back();

  tally.blocks = launch::volume(launch::grid_of_blocks(launch, kernel));
  const uint64_t cluster_blocks =
      launch::volume(launch.cluster.value_or(kernel.required_cluster.value_or(cubin::Dim3{1, 1, 1})));
  const uint64_t clusters = tally.blocks / cluster_blocks;
  // Blocks that wait for others count on those before them having started.
  const bool waits = may_poll_global(code);
  const Sample sample{.step = waits ? 1 : spreading_step(clusters),
                      .is_enough = [&] { return !whole && totals.work >= kSampleWork; },
                      .may_wait = waits};
  Options alone = options;
  alone.threads = 1;
  run_grid(
      tally.code, launch, alone, [&totals] { return std::make_unique<Counter>(totals); }, sample);

  tally.blocks_run = totals.clusters * cluster_blocks;
  tally.skipped_products = totals.skipped_products;
  totals.counts.pop_back();
  for (Counts& counts : totals.counts) {
    for (const auto& [name, count] : kCounts) {
      counts.*count = std::llround(static_cast<long double>(counts.*count) * clusters / totals.clusters);
    }
  }
  tally.instructions = std::move(totals.counts);
  return tally;
}

}  // namespace warpsmith::emulator
