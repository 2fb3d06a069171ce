// Spellings that mean the same on Hopper as older ones. Nothing after the parser needs to know them.
#pragma once

#include "ptx/spelling.h"
#include "ptx/target.h"

namespace warpsmith::ptx {

// Gives a checked spelling the opcode and modifiers of the older one. Its text stays, for messages.
void resolve_synonyms(Spelling& spelling, Level level);

}  // namespace warpsmith::ptx
