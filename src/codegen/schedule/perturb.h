// Other schedules for tuning to try. Private to this folder.
#pragma once

#include "codegen/schedule/region.h"

namespace warpsmith::codegen {

// Changes the latencies that a connected region's edges claim, if its block is hot. Every dependence stands, and stalls
// are placed afterwards from the true latencies, so each seed gives a valid order.
void perturb(Region& region, uint32_t seed);

}  // namespace warpsmith::codegen
