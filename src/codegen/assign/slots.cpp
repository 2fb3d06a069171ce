// Linear scan with as many slots as it takes. A bundle holds its slot from its first point to its last, gaps included.
#include <algorithm>
#include <queue>

#include "codegen/assign/assign.h"

namespace warpsmith::codegen {

void assign_slots(const Bundles& bundles, Assignment& assignment) {
  const auto lane_of = [&](BundleId id) { return bundles.lanes[bundles.bundles[id].first_lane]; };
  const auto start_of = [&](BundleId id) { return bundles.ranges[lane_of(id).head].start; };
  std::vector<BundleId> order = bundles.roots[number_of(kSlotFile)];
  std::ranges::stable_sort(order, {}, start_of);

  using Tenancy = std::pair<uint32_t, uint32_t>;  // its end, and the slot
  std::priority_queue<Tenancy, std::vector<Tenancy>, std::greater<>> first_to_end;
  for (const BundleId id : order) {
    uint32_t slot = assignment.slots;
    if (!first_to_end.empty() && first_to_end.top().first <= start_of(id)) {
      slot = first_to_end.top().second;
      first_to_end.pop();
    } else {
      ++assignment.slots;
    }
    assignment.first[id] = slot;
    first_to_end.emplace(bundles.ranges[lane_of(id).tail].end, slot);
  }
}

}  // namespace warpsmith::codegen
