// The audit of one launch, from start to end.
#pragma once

#include <optional>

#include "audit/journal.h"
#include "audit/module.h"
#include "live/experiment.h"

namespace warpsmith::audit {

struct Subject {
  const capture::Request& request;
  const cubin::Module& ours;
  const live::Reach& reach;
  Module* module;
};

// For the holder of a Pause. Sets `made` as soon as the program's own launch has been made. Throws an Error that says
// why, if the launch must be skipped, before or after that.
Finding examine(const Subject& subject, std::optional<live::Made>& made);

}  // namespace warpsmith::audit
