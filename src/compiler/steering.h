// Runs the passes of opt/memory/steer.h that a Tuning asks for. Private to this folder.
#pragma once

#include "codegen/tuning.h"
#include "ir/ir.h"

namespace warpsmith::compiler {

// Leaves the function simplified, with normalised edges.
void steer(ir::Function& f, const codegen::Tuning& tuning);

}  // namespace warpsmith::compiler
