// What instructions meant on the first GPUs and in the first versions of PTX.
#pragma once

#include <forward_list>
#include <string>

#include "ptx/spelling.h"
#include "ptx/target.h"

namespace warpsmith::ptx {

constexpr bool implies_modifiers(Level level) { return level.sm < 20 || level.version < 32; }

// Adds those that an old module leaves unsaid, and raises `level` to allow them. `texts` keeps the new text.
void spell_out(Spelling& spelling, Level& level, std::forward_list<std::string>& texts, Location at);

}  // namespace warpsmith::ptx
