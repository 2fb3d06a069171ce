// Where in a function a log or a trace goes. Private to this folder.
#pragma once

#include "instrument/request.h"
#include "ptx/module.h"

namespace warpsmith::instrument {

// From before one instruction to before or after another. Both are indices in the function.
struct Stretch {
  uint32_t first, last;
  bool includes_last = true;
};

// Whether an instruction is on the request's lines, or was inlined there.
bool is_on_lines(const ptx::Module& module, const ptx::Instruction& instruction, const Request& request);

// Lines of PTX are one stretch. A compiler scatters a source line, so it gives a stretch to each loop and to each gap
// between loops for a trace, and to each basic block for a log.
std::vector<Stretch> find_stretches(const ptx::Module& module, const ptx::Function& function, const Request& request);

// The registers that a log shows, in order. Throws an Error if the request names one that cannot be shown.
using Shown = std::vector<std::pair<ptx::RegisterId, Field>>;
std::vector<Shown> choose_registers(const ptx::Module& module, const ptx::Function& function, const Request& request,
                                    std::vector<Stretch>& stretches);

}  // namespace warpsmith::instrument
