#include "tune/cost.h"

#include <algorithm>
#include <cmath>

#include "isa/codec.h"
#include "sass/cycles.h"

namespace warpsmith::tune {
namespace {

constexpr double kGuessedTrips = 8;
constexpr uint32_t kDeepestLoop = 16;  // that counts, so that the sums stay finite
constexpr double kLocalAccess = 4;     // instructions that one is as dear as

// A grid may be too small to fill the GPU.
double warps_on_a_scheduler(const Situation& situation) {
  const machine::Occupancy most = situation.occupancy();
  const double blocks =
      std::ceil(static_cast<double>(launch::volume(situation.recorded.launch.grid)) / situation.machine.sms);
  return std::max(1.0, most.warps * std::min(1.0, blocks / std::max(1U, most.blocks)) / situation.machine.schedulers);
}

bool uses_local_memory(const isa::Instruction& instruction) {
  return instruction.opcode.op == isa::Op::LDL || instruction.opcode.op == isa::Op::STL;
}

}  // namespace

Cost estimate_cost(const Situation& situation) {
  std::vector<isa::Instruction> code;
  for (size_t i = 0; i < situation.image.code.size(); ++i) code.push_back(situation.image.decode(i).value());
  machine::Machine cold = situation.machine;  // candidates are timed with L2 emptied
  cold.l2_latency = cold.dram_latency;
  const double warps = warps_on_a_scheduler(situation);
  double cycles = 0, instructions = 0, local = 0;
  for (const sass::Region& block : sass::estimate_cycles(code, cold).blocks) {
    const double runs = std::pow(kGuessedTrips, std::min(block.depth, kDeepestLoop));
    cycles += runs * (block.issue + block.busy(block.busiest()) + block.latency / warps);
    instructions += runs * block.instructions;
    local += runs * static_cast<double>(std::count_if(&code[block.first], &code[block.last] + 1, uses_local_memory));
  }
  return {cycles, 1 + kLocalAccess * local / instructions};
}

Cost ratios(const Cost& first, const Cost& second) {
  Cost result{};
  std::ranges::transform(first, second, result.begin(), std::divides());
  return result;
}

double weigh(const Cost& cost) {
  double product = 1;
  for (size_t i = 0; i < cost.size(); ++i) product *= std::pow(cost[i], kCostTerms[i].exponent);
  return product;
}

}  // namespace warpsmith::tune
