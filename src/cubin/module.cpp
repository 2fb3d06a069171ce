#include "cubin/module.h"

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace warpsmith::cubin {

Piece piece_of(RelocationType type) {
  const uint32_t number = static_cast<uint32_t>(type) - kFirstByteRelocation;
  if (number < 8 * kSplittable.size()) return {kSplittable[number / 8], number % 8, 1};
  return {type, 0, std::ranges::count(kSplittable, type) != 0 ? 8U : 4U};
}

RelocationType one_byte_of(RelocationType whole, uint32_t byte) {
  const auto row = static_cast<uint32_t>(std::ranges::find(kSplittable, whole) - kSplittable.begin());
  return RelocationType{kFirstByteRelocation + 8 * row + byte};
}

const LineRow* Function::line_at(uint32_t offset) const {
  const auto after =
      std::partition_point(lines.begin(), lines.end(), [offset](const LineRow& row) { return row.offset <= offset; });
  return after == lines.begin() ? nullptr : &*(after - 1);
}

const Function& Module::kernel(std::string_view name) const {
  for (const Function& function : functions) {
    if (function.is_kernel && function.name == name) return function;
  }
  std::string names;
  for (const Function& function : functions) {
    if (function.is_kernel) add_to_list(names, function.name);
  }
  fail("no kernel is called '{}'; the module has {}", name, names.empty() ? "none" : names);
}

}  // namespace warpsmith::cubin
