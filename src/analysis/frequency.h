// Guesses at how often blocks run. They only steer heuristics, so a wrong one costs speed and nothing else.
#pragma once

#include "ir/ir.h"

namespace warpsmith::analysis {

// For each run of the function. Every loop is taken to run eight times, and a cold block once in 200.
inline float frequency(const ir::Block& block) {
  constexpr uint32_t kDeepest = 8;
  return static_cast<float>(1U << 3 * (block.depth < kDeepest ? block.depth : kDeepest)) * (block.cold ? 0.005F : 1);
}

// The successor that only an infinity, a NaN or a huge number leads to, or kNoBlock. Math libraries keep their long
// cases there.
ir::BlockId rare_successor(const ir::Function& f, const ir::Block& block);

}  // namespace warpsmith::analysis
