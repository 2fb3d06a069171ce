// A seed says how slow each class of instruction is taken to be, which moves whole groups, and how much noise to add
// to single edges, which breaks ties.
#include "codegen/schedule/perturb.h"

#include <algorithm>

namespace warpsmith::codegen {
namespace {

constexpr unsigned kVariableQuarters[] = {1, 2, 4, 4, 8, 12, 20, 32};
constexpr unsigned kFixedQuarters[] = {1, 4, 4, 4, 4, 6, 8, 12};
constexpr unsigned kNoises[] = {0, 0, 2, 4, 4, 8, 16, 32};
constexpr unsigned kMostLatency = 2000;

// The same on every machine, as the standard's distributions are not.
uint32_t mix(uint32_t seed, uint32_t salt) {
  uint64_t bits = (uint64_t{seed} << 32 | salt) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9;
  return static_cast<uint32_t>((bits ^ bits >> 31) * 0x94d049bb133111eb >> 40);
}

}  // namespace

void perturb(Region& region, uint32_t seed) {
  if (region.m.ir.blocks[region.block].cold) return;
  const unsigned noise = kNoises[mix(seed, 0) % 8];
  for (Region::Edge& edge : std::span(region.edges).subspan(1)) {
    if (!edge.carries_value) continue;
    const InstId producer = region.nodes[edge.from].id;
    const isa::TimingClass timing = region.m[producer].timing;
    const unsigned quarters = region.m.timing(region.m[producer]).variable
                                  ? kVariableQuarters[mix(seed, 2 + static_cast<uint32_t>(timing)) % 8]
                                  : kFixedQuarters[mix(seed, 1) % 8];
    const unsigned extra = mix(seed, 256 + index_of(producer)) % (noise + 1);
    edge.latency = static_cast<uint16_t>(std::clamp(edge.latency * quarters / 4 + extra, 1U, kMostLatency));
  }
}

}  // namespace warpsmith::codegen
