// Loops whose number of passes is a constant.
#pragma once

#include <optional>

#include "ir/ir.h"

namespace warpsmith::opt {

// Whether a block heads a warm loop that has only one test, at the block's end, and an empty latch after it.
bool is_simple_loop(const ir::Function& f, ir::BlockId header);

// A phi that starts at a constant, and gains a constant on each pass.
struct Counter {
  int64_t start;
  int64_t step;
};

std::optional<Counter> match_counter(const ir::Function& f, ir::Value phi);

// How often the header runs if the loop is left only by the test before its back edge, and so at most.
std::optional<int64_t> count_passes(const ir::Function& f, ir::BlockId header);

}  // namespace warpsmith::opt
