// Private to this folder.
#pragma once

#include "codegen/schedule/region.h"

namespace warpsmith::codegen {

// Reorders a connected region so that values die soon after they are made. Both orders are last first.
void pull_users_forward(const Region& region, std::span<const NodeId> order, std::vector<NodeId>& pulled);

}  // namespace warpsmith::codegen
