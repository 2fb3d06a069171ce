// Building live ranges, and work on the sorted lists of them.
#include <algorithm>
#include <utility>

#include "codegen/assign/bundles.h"

namespace warpsmith::codegen {
namespace {

// In instructions. Overwriting a source any sooner would wait for the unit to have read it.
constexpr uint32_t kMemoryLinger = 10, kOtherLinger = 3;
// And overwriting a word that was loaded but is not wanted would wait for the whole load.
constexpr uint32_t kUnwantedLinger = 40;

}  // namespace

void Bundles::number_points() {
  uint32_t next = 0;
  for (const Block& block : m_.blocks) {
    block_starts.push_back(next);
    for (const InstId id : block.body) points_[id] = next += kPoints;
    next += kPoints;
  }
  block_starts.push_back(next);
}

BlockId Bundles::block_at(uint32_t point) const {
  return static_cast<BlockId>(std::ranges::upper_bound(block_starts, point) - block_starts.begin() - 1);
}

// Ranges arrive last first.
void Bundles::cover(Reg reg, uint32_t start, uint32_t end, uint32_t linger) {
  Lane& own = lanes[index_of(reg)];
  if (own.head != 0 && ranges[own.head].start <= end) {
    ranges[own.head].start = start;
    return;
  }
  ranges.push_back({start, end, own.head, linger});
  own.head = static_cast<uint32_t>(ranges.size() - 1);
  if (own.tail == 0) own.tail = own.head;
}

void Bundles::begin_at(Reg reg, uint32_t point, uint32_t linger_if_dead) {
  const uint32_t head = lanes[index_of(reg)].head;
  if (head == 0 || ranges[head].start > point) return cover(reg, point, point + 1, linger_if_dead);
  ranges[head].start = point;
}

void Bundles::find_ranges(InstId id, uint32_t block_start) {
  const Inst& inst = m_[id];
  const uint32_t at = points_[id];
  const isa::Timing& timing = m_.timing(inst);
  const auto pin = [&](const Ref& ref, uint32_t point) {
    fixed.push_back({point, ref.fixed});
    bundles[index_of(ref.reg)].hint = ref.fixed;
  };
  for (const Ref& def : m_.defs(inst)) {
    begin_at(def.reg, at + (def.fixed == kUnset ? kWritePoint : kCopyOutPoint),
             timing.variable ? kPoints * kUnwantedLinger : 0);
    if (def.fixed != kUnset) pin(def, at + kWritePoint);
    has_scratch |= bundles[index_of(def.reg)].scratch = !inst.converged && is_uniform(m_[def.reg].file);
  }
  if (inst.pseudo == Pseudo::Call) calls.push_back(id);
  has_scratch |= inst.pseudo == Pseudo::Call;  // the callee may use them while other threads are elsewhere
  if (is_warpgroup_mma(inst)) mmas_.push_back(id);
  const uint32_t linger =
      !timing.reads_late ? 0 : kPoints * (timing.pipe == isa::Pipe::Memory ? kMemoryLinger : kOtherLinger);
  for (const Ref& use : m_.uses(inst)) {
    const uint32_t end = at + (use.fixed == kUnset ? kWritePoint : kReadPoint);
    const uint32_t head = lanes[index_of(use.reg)].head;
    if (head != 0 && ranges[head].start <= end) ranges[head].end = std::max(ranges[head].end, end);
    cover(use.reg, block_start, end, linger);
    if (use.fixed != kUnset) pin(use, at + kReadPoint);
  }
}

void Bundles::find_ranges(const Liveness& live) {
  ranges.reserve(m_.regs.size() + 64);
  for (auto id = static_cast<BlockId>(m_.blocks.size()); id-- > 0;) {
    const Block& block = m_.blocks[id];
    const uint32_t start = block_starts[id];
    for (const Reg reg : live.out[id]) cover(reg, start, block_starts[id + 1], 0);
    std::for_each(block.body.rbegin(), block.body.rend(), [&](InstId inst) { find_ranges(inst, start); });
    for (const InstId phi : block.phis) begin_at(m_.defs(m_[phi])[0].reg, start, 0);
  }
}

// A range of the lane that starts at or before `point`, as late as is cheap to find; or 0.
uint32_t Bundles::seek(const Lane& lane, uint32_t point) const {
  for (const uint32_t known : {lane.tail, lane.cursor, lane.head}) {
    if (known != 0 && ranges[known].start <= point) return known;
  }
  return 0;
}

bool Bundles::overlap(const Lane& a, const Lane& b) const {
  if (a.head == 0 || b.head == 0) return false;
  const auto start_in = [this](const Lane& own, const Lane& other) {
    const uint32_t near = seek(own, ranges[other.head].start);
    return near != 0 ? near : own.head;
  };
  for (uint32_t x = start_in(a, b), y = start_in(b, a); x != 0 && y != 0;) {
    if (ranges[x].end <= ranges[y].start) {
      x = ranges[x].next;
    } else if (ranges[y].end <= ranges[x].start) {
      y = ranges[y].next;
    } else {
      return true;
    }
  }
  return false;
}

bool Bundles::is_free(const Lane& lane, uint32_t point) const {
  for (uint32_t at = seek(lane, point); at != 0 && ranges[at].start <= point; at = ranges[at].next) {
    if (point < ranges[at].end) return false;
  }
  return true;
}

// The union of a lane and a list, whose nodes it takes over.
void Bundles::absorb(Lane& into, uint32_t list) {
  uint32_t last = list == 0 ? 0 : seek(into, ranges[list].start);
  while (list != 0) {
    const uint32_t node = std::exchange(list, ranges[list].next);
    uint32_t next = last == 0 ? into.head : ranges[last].next;
    for (; next != 0 && ranges[next].start <= ranges[node].start; next = ranges[next].next) last = next;
    (last == 0 ? into.head : ranges[last].next) = node;
    ranges[node].next = next;
    if (last == 0 || ranges[last].end < ranges[node].start) last = node;
    for (Range& kept = ranges[last]; kept.next != 0 && ranges[kept.next].start <= kept.end;
         kept.next = ranges[kept.next].next) {
      if (ranges[kept.next].end > kept.end) kept.linger = ranges[kept.next].linger;
      kept.end = std::max(kept.end, ranges[kept.next].end);
    }
    if (ranges[last].next == 0) into.tail = last;
    into.cursor = last;
  }
}

void Bundles::occupy(LanePlace place, uint32_t start, uint32_t end) {
  ranges.push_back({start, end});
  absorb(lane(place), static_cast<uint32_t>(ranges.size() - 1));
}

}  // namespace warpsmith::codegen
