#include "emulator/counting/traffic.h"

#include <algorithm>

#include "emulator/device.h"
#include "support/bytes.h"

namespace warpsmith::emulator {
namespace {

using Part = Request::Part;

constexpr uint32_t kBanks = 32;
constexpr uint32_t kWordBytes = 4;
constexpr uint32_t kSectorBytes = 32;

template <typename Key>
uint32_t count_distinct(Mask lanes, Key key) {
  std::array<uint64_t, kLanes> seen;
  uint32_t count = 0;
  uint64_t highest = 0;
  for (const uint32_t lane : LanesOf(lanes)) {
    const uint64_t value = key(lane);
    // Addresses mostly rise or repeat from lane to lane, which needs no search.
    if (count != 0 && value <= highest &&
        (value == seen[count - 1] || std::find(seen.data(), seen.data() + count, value) != seen.data() + count)) {
      continue;
    }
    seen[count++] = value;
    highest = std::max(highest, value);
  }
  return count;
}

// A bank gives one word in a wavefront, to any number of lanes if they `share` it. Wide accesses are aligned, so their
// first words tell. Nsight Compute sees no conflict between the same word of two blocks in a cluster.
uint32_t wavefronts_of(const Part& part, Mask lanes, bool share) {
  std::array<uint8_t, kBanks> depth{};
  std::array<std::array<uint32_t, kLanes>, kBanks> words;
  for (const uint32_t lane : LanesOf(lanes)) {
    const uint32_t word = part.addresses[lane] % kWindowBytes / kWordBytes;
    uint32_t* seen = words[word % kBanks].data();
    uint8_t& count = depth[word % kBanks];
    if (!share || std::find(seen, seen + count, word) == seen + count) seen[count++] = word;
  }
  return std::ranges::max(depth);
}

// Whether each lane has the address of the lane at this distance, where that one is active.
bool is_paired(const Part& part, uint32_t distance) {
  for (const uint32_t lane : LanesOf(part.lanes)) {
    if (contains(part.lanes, lane ^ distance) && part.addresses[lane] != part.addresses[lane ^ distance]) return false;
  }
  return true;
}

// A copy of 16 bytes a lane writes what comes from each line of global memory in a wavefront of its own.
uint32_t wavefronts_of_copy(const Part& to, const Part& from, Mask lanes) {
  constexpr uint32_t kLineBytes = 128;
  uint32_t wavefronts = 0;
  while (lanes != 0) {
    const uint64_t line = from.addresses[std::countr_zero(lanes)] / kLineBytes;
    Mask alike = 0;
    for (const uint32_t lane : LanesOf(lanes)) alike |= from.addresses[lane] / kLineBytes == line ? lane_bit(lane) : 0;
    wavefronts += wavefronts_of(to, alike, true);
    lanes &= ~alike;
  }
  return wavefronts;
}

// Accesses of 8 and 16 bytes are served for a half and a quarter of the warp at a time. A load serves twice as many
// lanes at once if they come in pairs.
void count_shared(const Part& part, const Part& global, Traffic traffic, Counts& counts) {
  uint32_t group = kLanes * kWordBytes / std::max(part.size, kWordBytes);
  if (traffic == Traffic::Load && group < kLanes && (is_paired(part, 1) || is_paired(part, 2))) group *= 2;
  for (uint32_t first = 0; first < kLanes; first += group) {
    const Mask lanes = part.lanes & field(kAllLanes, 0, group) << first;
    if (lanes == 0) continue;
    counts.wavefronts += traffic == Traffic::Copy && part.size == 16
                             ? wavefronts_of_copy(part, global, lanes)
                             : wavefronts_of(part, lanes, traffic != Traffic::Atomic);
    ++counts.ideal_wavefronts;
  }
}

void count_global(const Part& part, Counts& counts) {
  const uint32_t sectors =
      count_distinct(part.lanes, [&](uint32_t lane) { return part.addresses[lane] / kSectorBytes; });
  const uint32_t addresses = count_distinct(part.lanes, [&](uint32_t lane) { return part.addresses[lane]; });
  counts.sectors += sectors;
  counts.ideal_sectors += std::min<uint64_t>(sectors, align_up(addresses * part.size, kSectorBytes) / kSectorBytes);
}

// The lanes' stacks are interleaved by words, so a sector has one word of eight lanes.
void count_local(const Part& part, Counts& counts) {
  constexpr uint32_t kSectorLanes = kSectorBytes / kWordBytes;
  const auto sector = [&](uint32_t lane) { return (part.addresses[lane] / kWordBytes * kLanes + lane) / kSectorLanes; };
  counts.local_sectors += uint64_t{count_distinct(part.lanes, sector)} * std::max(part.size / kWordBytes, 1U);
}

}  // namespace

Traffic traffic_of(const isa::Opcode& opcode) {
  using enum isa::Op;
  switch (opcode.op) {
    case LD:
    case LDG:
    case LDS:
    case LDL: return Traffic::Load;
    case ST:
    case STG:
    case STS:
    case STL: return Traffic::Store;
    case LDSM:
    case STSM: return Traffic::Matrices;
    case ATOM:
    case ATOMG:
    case ATOMS:
    case REDG: return opcode.has(isa::Mod::POPC) ? Traffic::Increment : Traffic::Atomic;
    case LDGSTS: return Traffic::Copy;
    case UTMALDG:
    case UTMASTG:
    case UTMAREDG: return Traffic::Bulk;
    default: return Traffic::None;
  }
}

void Request::count(Traffic traffic, Counts& counts) const {
  if (shared_.lanes != 0) count_shared(shared_, global_, traffic, counts);
  if (global_.lanes != 0) count_global(global_, counts);
  if (local_.lanes != 0) count_local(local_, counts);
}

}  // namespace warpsmith::emulator
