#include "verify/search.h"

#include <fmt/core.h>

namespace warpsmith::verify {

std::string Run::name() const {
  constexpr std::array kPrefixes{"R", "UR", "P", "UP", "B"};
  return fmt::format("{}{}", kPrefixes[static_cast<size_t>(file)], first);
}

std::string Run::name_in(const isa::Access& access) const { return Run{file, std::max(first, access.first)}.name(); }

uint8_t Lanes::guard_of(const Node& node) {
  if (node.accesses.empty() || node.accesses[0].operand != isa::Access::kGuard) return 0;
  const isa::Access& guard = node.accesses[0];
  return kGuarded | guard.first | (guard.file == isa::File::UP ? kUniform : 0) |
         (node.instruction->guard_negated ? kNegated : 0);
}

bool Lanes::is_opposite(const Node& node, const isa::Access& access) const {
  if ((guard_of(node) ^ guard_) != kNegated) return false;
  // The reuse cache takes every lane's value, whatever the guard.
  return access.write || (node.instruction->operands[access.operand].flags & isa::Operand::kReuse) == 0;
}

bool Lanes::is_changed_by(const Node& node) const {
  return (node.writes & predicate()) != 0 && std::ranges::any_of(node.accesses, [this](const isa::Access& access) {
           return access.write && as_run().overlaps(access);
         });
}

}  // namespace warpsmith::verify
