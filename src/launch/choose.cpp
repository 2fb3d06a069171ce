#include "launch/choose.h"

#include <vector>

#include "support/error.h"
#include "support/text.h"

namespace warpsmith::launch {

const cubin::Function& choose_kernel(const cubin::Module& module, const std::string& name, std::string_view how) {
  const std::string mangled = fmt::format("{}{}", name.size(), name);
  std::vector<const cubin::Function*> matches;
  std::string names;
  for (const cubin::Function& function : module.functions) {
    if (!function.is_kernel) continue;
    if (function.name == name) return function;
    if (name.empty() || (function.name.starts_with("_Z") && function.name.find(mangled) != std::string::npos)) {
      matches.push_back(&function);
      add_to_list(names, function.name);
    }
  }
  if (matches.size() > 1) fail("choose one of these {}: {}", how, names);
  return matches.empty() ? module.kernel(name) : *matches[0];
}

}  // namespace warpsmith::launch
