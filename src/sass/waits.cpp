#include "sass/waits.h"

#include <algorithm>

#include "isa/codec.h"
#include "isa/control.h"
#include "sass/waits/steps.h"

namespace warpsmith::sass {
namespace waits {
namespace {

bool may_yield(const Step& step) {
  const isa::Timing& timing = step.timing();
  return !timing.variable && timing.pipe != isa::Pipe::Branch && timing.pipe != isa::Pipe::Tensor;
}

// `turn` is the cycles since the warp last gave way.
bool yields(const Step& step, unsigned turn, Yielding yielding) {
  constexpr unsigned kLongestTurn = 10;
  if (must_yield(step, yielding)) return true;
  if (step.stall != 2 || !may_yield(step) || step.holds_reuse) return false;
  return yielding == Yielding::Eager || (yielding != Yielding::Never && turn >= kLongestTurn);
}

// FP8 kernels add each MMA's result to a wider sum, in long runs of arithmetic that never stalls. Meanwhile the other
// warpgroup could not issue its MMAs, so such a run gives way at every other instruction, as ptxas's does.
void share_issue(Steps& steps) {
  constexpr unsigned kLongRun = 8;  // instructions
  const auto is_fp8_mma = [](const isa::Instruction& each) { return each.opcode.op == isa::Op::QGMMA; };
  const Yielding yielding = steps.options.yielding;
  if (yielding != Yielding::InRuns && (yielding != Yielding::Usual || std::ranges::none_of(steps.code, is_fp8_mma)))
    return;
  unsigned run = 0;
  for (Step& step : steps.steps) {
    const bool is_arithmetic = step.timing_class == isa::TimingClass::Fma;
    run = step.stall > 1 ? 0 : run + (is_arithmetic ? 1 : 0);
    step.gives_way = !step.kept && is_arithmetic && run >= kLongRun && run % 2 == 0;
  }
}

void count_groups(Steps& steps) {
  if (steps.reserved_scoreboards == 0) return;
  for (uint32_t at = 0; at < steps.size(); ++at) {
    isa::Instruction& instruction = steps.code[at];
    if (steps[at].kept) continue;
    if (instruction.opcode.op == isa::Op::LDGDEPBAR) instruction.control.write_scoreboard = 0;
    if (instruction.opcode.op == isa::Op::UTMACMDFLUSH) instruction.control.read_scoreboard = 0;
  }
}

void serialise_scoreboards(Steps& steps) {
  constexpr uint8_t kBusy = isa::kScoreboards - 1;
  for (uint32_t at = 0; at < steps.size(); ++at) {
    if (steps[at].kept) continue;
    isa::Control& control = steps.code[at].control;
    if (isa::can_wait(steps.code[at])) control.wait_mask = 1U << kBusy;
    for (const Touch& touch : steps.touches_of(at)) {
      if (touch.stage == kSources) control.read_scoreboard = kBusy;
      if (touch.stage == kResults) control.write_scoreboard = kBusy;
    }
    steps[at].settles = true;
  }
}

void serialise_stalls(Steps& steps) {
  for (Step& step : steps.steps) {
    if (!step.kept) step.stall = std::max<uint8_t>(step.stall, isa::kMaxStall);
  }
}

// Lets the NOPs that the code came with carry a long stall, as it would otherwise take more of them.
void spread_over_nops(Steps& steps) {
  for (uint32_t at = steps.size(); at-- > 1;) {
    Step& step = steps[at];
    if (step.stall <= isa::kMaxStall || steps.code[at].opcode.op != isa::Op::NOP || step.is_label) continue;
    if (!steps[at - 1].falls_through) continue;
    steps[at - 1].stall += step.stall - isa::kMaxStall;
    step.stall = isa::kMaxStall;
  }
}

// Leaves in Step::stall the cycles that did not fit, and gives whether there are any.
bool write_stalls(Steps& steps) {
  bool overflows = false;
  unsigned turn = 0;
  for (uint32_t at = 0; at < steps.size(); ++at) {
    Step& step = steps[at];
    isa::Control& control = steps.code[at].control;
    if (step.is_label) turn = 0;
    if (step.kept) {
      if (step.stall > isa::stall_cycles(control)) control.stall = std::min<unsigned>(step.stall, isa::kMaxStall);
      control.yield |= step.stall > isa::kMaxStallWithoutYield;
    } else {
      control.stall = step.timing().least_stall == isa::kLongStall ? 0 : std::min<unsigned>(step.stall, isa::kMaxStall);
      control.yield = yields(step, turn, steps.options.yielding);
    }
    turn = control.yield ? 0 : turn + step.stall;
    step.stall -= std::min<unsigned>(step.stall, isa::stall_cycles(control));
    overflows |= step.stall != 0;
  }
  return overflows;
}

std::vector<uint32_t> insert_nops(Steps& steps) {
  isa::Instruction nop{.arch = steps.arch};
  isa::resolve(nop);
  std::vector<uint32_t> moved;
  std::vector<isa::Instruction> code;
  size_t size = 0;
  for (const Step& step : steps.steps) size += 1 + (step.stall + isa::kMaxStall - 1) / isa::kMaxStall;
  code.reserve(size);
  moved.reserve(steps.steps.size());
  for (uint32_t at = 0; at < steps.size(); ++at) {
    moved.push_back(code.size());
    code.push_back(steps.code[at]);
    nop.origin = code.back().origin;
    for (unsigned left = steps[at].stall; left > 0; left -= nop.control.stall) {
      nop.control = {static_cast<uint8_t>(std::min(left, isa::kMaxStall)), true};
      code.push_back(nop);
    }
  }
  moved.push_back(code.size());
  for (isa::Instruction& instruction : code) {
    for (isa::Operand& operand : instruction.operands) {
      const uint32_t index = operand.value / isa::kInstructionBytes;
      if (operand.kind == isa::Kind::Target && index < moved.size())
        operand.value = moved[index] * isa::kInstructionBytes;
    }
  }
  steps.code = std::move(code);
  return moved;
}

}  // namespace

bool must_yield(const Step& step, Yielding yielding) {
  return step.gives_way || step.stall > isa::kMaxStallWithoutYield ||
         (step.stall > 2 && may_yield(step) && yielding != Yielding::Never);
}

}  // namespace waits

std::vector<uint32_t> place_waits(std::vector<isa::Instruction>& code, const WaitOptions& options) {
  using namespace waits;  // NOLINT(google-build-using-namespace)
  const auto kept = std::count(options.keep.begin(), options.keep.end(), true);
  if (static_cast<size_t>(kept) >= code.size()) return {};

  Steps steps(code, options);
  count_groups(steps);
  if (options.serialise) {
    serialise_scoreboards(steps);
    place_stalls(steps);
    serialise_stalls(steps);
  } else {
    choose_scoreboards(steps);
    place_wait_masks(steps);
    place_stalls(steps);
    share_issue(steps);
    place_reuse_flags(steps);
  }
  spread_over_nops(steps);
  return write_stalls(steps) ? insert_nops(steps) : std::vector<uint32_t>();
}

}  // namespace warpsmith::sass
