// What a kernel can do besides using the memory that it is pointed to, by its PTX and that of all that it may call.
#pragma once

#include <string>
#include <vector>

#include "ptx/module.h"

namespace warpsmith::live {

struct Reach {
  std::vector<std::string> variables;        // the .global and .const ones that it names, as their symbols
  std::vector<std::string> function_tables;  // those of them that start with a function's address in them
  bool uses_function_pointers = false;
  bool prints = false;
  bool uses_heap = false;
  bool uses_atomics = false;
  bool sums_in_any_order = false;  // it adds floats atomically, or has a compare-and-swap, with which a loop does so
  // Why two compilers' code for it cannot be run in turn from one snapshot. Empty if it can.
  std::string obstacle;
};

// Throws an Error if the module has no such kernel.
Reach reach_of(const ptx::Module& module, std::string_view kernel);

}  // namespace warpsmith::live
