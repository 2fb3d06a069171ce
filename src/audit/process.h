// The audit, as one of the program's processes sees it.
#pragma once

#include "audit/journal.h"

namespace warpsmith::audit {

const Options& options();

// Never fails: the program's work matters more than our account of it.
void append(const Entry& entry);

}  // namespace warpsmith::audit
