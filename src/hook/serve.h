// The compiler, called on a thread of the program's. That thread may have a small stack, so the work gets its own.
#pragma once

#include "jit/serve.h"

namespace warpsmith::hook {

// jit::serve, with this process's settings.
std::optional<jit::Response> serve(const jit::Request& request);

// Whether the flags and the PTX pass our checks. It compiles nothing, and tells the ledger nothing.
bool is_valid(std::string_view ptx, std::span<const std::string> flags);

}  // namespace warpsmith::hook
