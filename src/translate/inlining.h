// Which calls stay calls. Private to this folder.
#pragma once

#include "translate/translate.h"

namespace warpsmith::translate {

// The calls in one function's body, with an entry for each.
struct CallSites {
  std::vector<ptx::FunctionId> direct;  // to functions that the module defines
  std::vector<uint32_t> groups;         // through pointers; in Program::call_groups
};

// Sets `recursive` and `inlined` for each function, and `has_dispatcher` for each group. `sites` goes by function.
void choose_inlining(Program& program, std::span<const CallSites> sites);

}  // namespace warpsmith::translate
