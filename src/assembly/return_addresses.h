// Finds the constants that a function's code uses as return addresses.
//
// A cubin does not say which numbers are places in the code, and a number that merely equals one must not move with
// it. So each RET.REL's register is traced backward, through copies, stack slots and calls, to the constants that can
// reach it. They may be set by the caller or inside the callee.
#pragma once

#include <span>

#include "cubin/module.h"

namespace warpsmith::assembly {

// Turns each such constant into a Target operand. Says whether every return was traced to constants.
bool mark_return_addresses(std::span<isa::Instruction> code, const cubin::Function& function);

}  // namespace warpsmith::assembly
