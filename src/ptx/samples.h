// Valid instructions made from the table of forms, for tests that must meet every form.
#pragma once

#include <string>
#include <vector>

#include "ptx/target.h"

namespace warpsmith::ptx {

// Up to `per_form` spellings of each opcode in each row, with each operand list that they allow. The choice is random
// but fixed. A register is named after its type and place, as in %f32_2, with places up to 255. `label` is a label and
// `targets` a .branchtargets list. call is left out, and so is what needs more than `level`.
std::vector<std::string> sample_instructions(size_t per_form, Level level = kNewestLevel);

// A module whose kernel `k` declares those names and holds the instructions.
std::string sample_module(const std::vector<std::string>& instructions);

}  // namespace warpsmith::ptx
