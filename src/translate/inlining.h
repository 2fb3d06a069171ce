// Which calls stay calls. Private to this folder.
#pragma once

#include "translate/translate.h"

namespace warpsmith::translate {

// Sets `recursive` and `inlined` for each function, and `has_dispatcher` for each group.
void choose_inlining(Program& program);

}  // namespace warpsmith::translate
