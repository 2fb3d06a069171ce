// Predicts which of two versions of a kernel is faster on a launch. See docs/internals/cycles.md.
#pragma once

#include <array>
#include <string_view>

#include "tune/space.h"

namespace warpsmith::tune {

struct CostTerm {
  std::string_view name;
  double exponent;  // from bench/tuning/fit_costs.py, on an H200
};

// Most kernels wait for DRAM whatever their code is, which is why the first exponent is so small.
constexpr CostTerm kCostTerms[] = {
    {"cycles", 0.038},  // that a warp keeps its scheduler and busiest pipe, and its share of the time that it waits
    {"local", 0.778},   // 1, and more by the share of instructions that use local memory
};

// It compares only versions that have the same loops, since it guesses at their iterations.
using Cost = std::array<double, std::size(kCostTerms)>;

Cost estimate_cost(const Situation& situation);

// Each term of the first over that of the second.
Cost ratios(const Cost& first, const Cost& second);
// The product of the terms' powers. Of ratios, it is the second version's speed-up over the first.
double weigh(const Cost& cost);

}  // namespace warpsmith::tune
