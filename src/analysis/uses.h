#pragma once

#include "ir/ir.h"

namespace warpsmith::analysis {

// How often each value is an operand, a guard or a condition.
IdVector<ir::Value, uint32_t> count_uses(const ir::Function& f);

}  // namespace warpsmith::analysis
