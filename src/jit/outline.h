// What can be told of a module without parsing it, and so also of one that we refuse.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/compiler.h"

namespace warpsmith::jit {

// Each once, in order.
std::vector<std::string_view> kernel_names(std::string_view ptx);

// The first name after .target, as in "sm_90a". Empty if there is none.
std::string_view target_of(std::string_view ptx);

// Whether it names a device function other than to declare or call it, or calls through a register.
bool uses_function_pointers(std::string_view ptx);

// Fit for a file: the first kernel's name and a hash. The hash leaves out comments and debug data, which hold paths
// that differ from one run of a program to the next.
std::string stable_name(std::string_view ptx, const compiler::Options& options);

}  // namespace warpsmith::jit
