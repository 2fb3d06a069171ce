// Keeps function pointers right when subroutines move.
//
// In a whole program from ptxas, a function pointer is its subroutine's offset, and `CALL.REL Rn base` jumps to the
// base plus that. Such numbers are in vtables, constants and immediates, where nothing tells them from other numbers.
// So they all stay as they are. If a subroutine has moved, the calls' base moves instead, to a table after the code
// that has a branch to each subroutine at its old offset.
#pragma once

#include <map>

#include "cubin/module.h"

namespace warpsmith::assembly {

// From a subroutine's offset to what a pointer to it holds.
using Addresses = std::map<uint32_t, uint32_t>;

// A CALL.REL whose target is its last operand plus a register.
bool calls_through_register(const isa::Instruction& instruction);

// Adds the table to finished code.
void add_call_table(cubin::Function& function, const Addresses& addresses);

// Undoes that. Gives nothing if the function has no table.
Addresses remove_call_table(cubin::Function& function);

}  // namespace warpsmith::assembly
