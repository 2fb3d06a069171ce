#pragma once

#include <string>
#include <string_view>

#include "cubin/module.h"

namespace warpsmith::launch {

std::vector<std::string_view> kernel_symbols(const cubin::Module& module);

// The kernel that a user means. No name finds the only one, and "saxpy" also finds _Z5saxpyifPf, so that a C++ kernel
// needs no extern "C". Where several fit, the Error says "choose one of these `how`".
const cubin::Function& choose_kernel(const cubin::Module& module, const std::string& name, std::string_view how);

}  // namespace warpsmith::launch
