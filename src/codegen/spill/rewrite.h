// Private to this folder.
#pragma once

#include "codegen/spill/evictions.h"

namespace warpsmith::codegen {

// Adds the stores, reloads and rematerialisations that the evictions need, which outdates any liveness. With
// `reload_always` no two uses share a reload.
void rewrite_evicted(Function& m, const Plan& plan, const Rematerialiser& rematerialiser, Evictions evictions,
                     bool reload_always);

}  // namespace warpsmith::codegen
