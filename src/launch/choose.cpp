#include "launch/choose.h"

#include <vector>

#include "support/names.h"

namespace warpsmith::launch {

std::vector<std::string_view> kernel_symbols(const cubin::Module& module) {
  std::vector<std::string_view> symbols;
  for (const cubin::Function& function : module.functions) {
    if (function.is_kernel) symbols.emplace_back(function.name);
  }
  return symbols;
}

const cubin::Function& choose_kernel(const cubin::Module& module, const std::string& name, std::string_view how) {
  const std::vector<std::string_view> symbols = kernel_symbols(module);
  return module.kernel(symbols[find_kernel(symbols, name, how)]);
}

}  // namespace warpsmith::launch
