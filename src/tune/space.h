// The changes that are worth trying on one kernel. Those with a distance or a size take it from the recorded launch.
#pragma once

#include <vector>

#include "codegen/tuning.h"
#include "launch/recording.h"
#include "machine/machine.h"

namespace warpsmith::tune {

using codegen::Tuning;

// How the kernel runs with the choices that are to be changed.
struct Situation {
  const machine::Machine& machine;
  const launch::Case& recorded;
  const cubin::Function& image;

  machine::Occupancy occupancy() const;
};

// Each differs from `from` in one decision. The likeliest to gain come first. Many give the same code.
std::vector<Tuning> changes(const Tuning& from, const Situation& situation);

// `onto`, with what makes `changed` differ from `from`. It stays as it is if it has changed one of those choices
// itself.
Tuning merge(const Tuning& onto, const Tuning& from, const Tuning& changed);

// Whether `tuning` makes every choice that `part` makes.
bool includes(const Tuning& tuning, const Tuning& part);

// Whether the cycle model can compare the two. It knows nothing of caches or of how often each block runs.
bool is_modelled(const Tuning& a, const Tuning& b);

}  // namespace warpsmith::tune
