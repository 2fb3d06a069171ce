// Tries a version of a kernel in a sandbox, on a copy of an experiment's memory, before it runs in the program.
#pragma once

#include <optional>
#include <string>

#include "live/experiment.h"

namespace warpsmith::live {

struct Rehearsal {
  std::optional<Run> failure;  // a run that faulted or hung, which must not be repeated in the program
  std::string untried;         // why nothing was learnt, if so
};

// For the holder of a Pause. `twin` is from make_twin(). The sandbox may lack something that the kernel needs, such as
// a texture, so a failure does not count if the driver's own compilation of `ptx` fails there too.
Rehearsal rehearse(const Experiment& experiment, const Bytes& twin, const std::string& ptx,
                   std::span<const Region> variables);

}  // namespace warpsmith::live
