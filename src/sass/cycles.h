// A static estimate of the cycles that code takes, and of what limits it. See docs/internals/cycles.md.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "isa/timing.h"
#include "machine/machine.h"

namespace warpsmith::sass {

// One run of a block, or one iteration of a loop, by one warp. Inside a loop, every instruction counts once, but for
// those that a branch skips on the way around a call: those are taken to be a cold path.
struct Region {
  uint32_t first = 0;  // indices of instructions, both inclusive
  uint32_t last = 0;
  uint32_t depth = 0;  // how many loops hold it, itself included

  uint32_t instructions = 0;
  uint32_t issue = 0;    // cycles of its scheduler: one an instruction, and more where sources share a register bank
  uint32_t latency = 0;  // cycles when it runs alone, with its stalls and waits. Global loads are taken to hit L2
  std::array<uint32_t, isa::kPipes> pipes{};  // cycles for which it occupies each

  uint32_t busy(isa::Pipe pipe) const { return pipes[static_cast<size_t>(pipe)]; }
  isa::Pipe busiest() const;

  // The cycles in which each of `warps` warps that share a scheduler makes one iteration.
  double cycles(uint32_t warps) const;
  // What decides that: "latency", "issue", or the name of a pipe.
  std::string_view bound(uint32_t warps) const;
};

struct CycleEstimate {
  std::vector<Region> blocks;  // in layout order
  std::vector<Region> loops;   // each target of a backward branch, up to the last such branch; by `first`
};

// Needs resolved code with its control codes.
CycleEstimate estimate_cycles(std::span<const isa::Instruction> code, const machine::Machine& machine);

std::string_view name(isa::Pipe pipe);

}  // namespace warpsmith::sass
