#include "target/targets.h"

#include <algorithm>

namespace warpsmith::target {

const Target* find(std::string_view name) {
  const auto* found = std::ranges::find(kAll, name, &Target::name);
  return found == kAll.end() ? nullptr : *found;
}

const Target* find(uint32_t sm, bool arch_specific) {
  const auto* found = std::ranges::find_if(
      kAll, [&](const Target* target) { return target->sm == sm && target->arch_specific == arch_specific; });
  return found == kAll.end() ? nullptr : *found;
}

std::string list_names() {
  std::string text;
  for (const Target* target : kAll) {
    if (!text.empty()) text += target == kAll.back() ? " or " : ", ";
    text += target->name;
  }
  return text;
}

}  // namespace warpsmith::target
