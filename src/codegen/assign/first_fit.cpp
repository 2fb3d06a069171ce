// First fit over a bitmap of the points at which each register is taken: wide bundles first, then single words in the
// order that they start. A word that fits nowhere as a whole is split. If a wide bundle does not fit, all of them are
// placed again by their pins.
#include <algorithm>
#include <numeric>

#include "codegen/assign/split.h"

namespace warpsmith::codegen {
namespace {

constexpr int kEitherBank = -1;

enum class Packing : uint8_t {
  Choosy,  // heeds banks, and keeps off registers that a slow reader may still want, which leaves more gaps
  Banked,  // heeds only banks
  Tight,
  ByPins,
};

class Packer {
 public:
  Packer(const Function& m, const Bundles& bundles, File file, uint32_t size, Assignment& assignment)
      : m_(m), b_(bundles), file_(file), size_(size), out_(assignment), earlier_splits_(assignment.splits.size()) {
    sort();
  }

  Outcome run(const RegisterMap& reserved, Packing packing) {
    taken_ = reserved;
    wraps_.clear();
    if (packing == Packing::Choosy) crowded_ = reserved;
    if (packing <= Packing::Banked) {
      team_banks_.assign(b_.bundles.size(), kEitherBank);
      team_banks_[Bundles::kFixedTeam] = 0;
    }
    out_.splits.resize(earlier_splits_);
    for (const BundleId id : order_) out_.first[id] = kUnset;
    std::span<const BundleId> rest = order_;
    Splitter splitter(m_, b_, file_, taken_, out_);
    if (packing == Packing::ByPins) {
      splitter.outcome = place_by_pins(m_, b_, file_, rest.first(wide_), taken_, out_);
      if (!splitter.outcome.fits()) return splitter.outcome;
      rest = rest.subspan(wide_);
    }
    for (const BundleId id : rest) {
      if (place_whole(id, packing)) continue;
      const Bundles::Bundle& bundle = b_.bundles[id];
      // Threads that have diverged would disagree on where a uniform value had moved to.
      if (bundle.width > 1 || is_uniform(file_)) return {Outcome::NoRun};
      if (!splitter.place(bundle.first_lane)) break;
    }
    return splitter.outcome;
  }

 private:
  struct Wrap {
    uint32_t lane, start, end;
  };

  bool place_whole(BundleId id, Packing packing) {
    const bool choosy = packing == Packing::Choosy;
    const Bundles::Bundle& bundle = b_.bundles[id];
    const int bank = packing <= Packing::Banked ? better_bank(bundle) : kEitherBank;
    if (choosy) find_wraps(bundle);
    uint32_t reg = choosy ? lowest_free(bundle, crowded_, true, bank) : size_;
    // What has been split is only in the other map.
    if (reg != size_ && out_.splits.size() != earlier_splits_ && !fits(bundle, reg, taken_, false)) reg = size_;
    if (reg == size_ && bank != kEitherBank) reg = lowest_free(bundle, taken_, false, bank);
    if (reg == size_) reg = lowest_free(bundle, taken_, false, kEitherBank);
    if (reg == size_) return false;
    out_.first[id] = reg;
    if (packing <= Packing::Banked && bundle.first_rival != 0) settle_team(id, reg);
    for (const Wrap& wrap : wraps_) crowded_.take(reg + wrap.lane, wrap.start, wrap.end);
    return b_.all_ranges(bundle, [&](uint32_t lane, const Bundles::Range& range) {
      taken_.take(reg + lane, range.start, range.end);
      if (choosy) crowded_.take(reg + lane, range.start, range.end + range.linger);
      return true;
    });
  }

  // A slow reader near the end of a loop may still want its register at the start of the next iteration.
  void find_wraps(const Bundles::Bundle& bundle) {
    wraps_.clear();
    b_.all_ranges(bundle, [this](uint32_t lane, const Bundles::Range& range) {
      const BlockId loop = range.linger == 0 ? ir::kNoBlock : m_.ir.blocks[b_.block_at(range.end - 1)].loop;
      if (loop == ir::kNoBlock) return true;
      const uint32_t start = b_.block_starts[loop], end = b_.block_starts[m_.ir.blocks[loop].loop_end];
      if (range.end + range.linger > end)
        wraps_.push_back({lane, start, std::min(end, start + range.end + range.linger - end)});
      return true;
    });
  }

  void sort() {
    const std::vector<BundleId>& roots = b_.roots[number_of(file_)];
    std::vector<uint32_t> starts(roots.size(), UINT32_MAX), places(b_.block_starts.back() / kPoints + 2);
    for (size_t i = 0; i < roots.size(); ++i) {
      const Bundles::Bundle& bundle = b_.bundles[roots[i]];
      for (const Bundles::Lane& lane : std::span(b_.lanes).subspan(bundle.first_lane, bundle.width)) {
        if (lane.head != 0) starts[i] = std::min(starts[i], b_.ranges[lane.head].start / kPoints);
      }
      ++places[starts[i] + 1];
    }
    std::partial_sum(places.begin(), places.end(), places.begin());
    std::vector<BundleId> by_start(roots.size());
    for (size_t i = 0; i < roots.size(); ++i) by_start[places[starts[i]]++] = roots[i];
    order_.reserve(roots.size());
    const auto width = [this](BundleId id) { return b_.bundles[id].width; };
    std::ranges::copy_if(by_start, std::back_inserter(order_), [&](BundleId id) { return width(id) > 2; });
    std::ranges::stable_sort(order_, std::greater(), width);
    std::ranges::copy_if(by_start, std::back_inserter(order_), [&](BundleId id) { return width(id) == 2; });
    wide_ = order_.size();
    std::ranges::copy_if(by_start, std::back_inserter(order_), [&](BundleId id) { return width(id) == 1; });
  }

  // The first of a team to be placed decides which side is which bank.
  void settle_team(BundleId id, uint32_t reg) {
    const Bundles::Side side = b_.side_of({id, 0});
    if (team_banks_[side.team] == kEitherBank) team_banks_[side.team] = (reg + (side.odd ? 1 : 0)) % 2;
  }

  // Where it is, or is expected to go.
  int bank_of(LanePlace place) const {
    if (out_.first[place.bundle] != kUnset) return static_cast<int>(out_.first[place.bundle] + place.lane) % 2;
    const Bundles::Side side = b_.side_of(place);
    return team_banks_[side.team] == kEitherBank ? kEitherBank : team_banks_[side.team] ^ (side.odd ? 1 : 0);
  }

  int better_bank(const Bundles::Bundle& bundle) const {
    int64_t odd_rivals = 0;
    for (uint32_t at = bundle.first_rival; at != 0; at = b_.rivals[at].next) {
      const int bank = bank_of(b_.rivals[at].place);
      if (bank != kEitherBank) odd_rivals += bank != 0 ? b_.rivals[at].weight : -b_.rivals[at].weight;
    }
    return odd_rivals == 0 ? kEitherBank : odd_rivals > 0 ? 0 : 1;
  }

  bool fits(const Bundles::Bundle& bundle, uint32_t reg, const RegisterMap& map, bool lingering) const {
    const auto is_free = [&](const Wrap& wrap) { return map.is_free(reg + wrap.lane, wrap.start, wrap.end); };
    if (lingering && !std::ranges::all_of(wraps_, is_free)) return false;
    return b_.all_ranges(bundle, [&](uint32_t lane, const Bundles::Range& range) {
      return map.is_free(reg + lane, range.start, range.end + (lingering ? range.linger : 0));
    });
  }

  uint32_t lowest_free(const Bundles::Bundle& bundle, const RegisterMap& map, bool lingering, int bank) const {
    const uint32_t step = Bundles::alignment(bundle);
    const uint32_t first_scratch = is_uniform(file_) && b_.has_scratch ? kFirstScratch[number_of(file_)] : size_;
    const uint32_t lowest = bundle.scratch ? first_scratch : bundle.lowest;
    const uint32_t end = bundle.scratch ? size_ : first_scratch;
    if (bundle.hint >= lowest && bundle.hint + bundle.width <= end && bundle.hint % step == 0 &&
        fits(bundle, bundle.hint, map, lingering))
      return bundle.hint;
    const Bundles::Range& head = b_.ranges[b_.lanes[bundle.first_lane].head];
    const uint32_t stride = bank == kEitherBank ? step : 2;
    for (uint32_t reg = lowest + std::max(bank, 0);; reg += stride) {
      reg = map.next_candidate(reg, stride, head.start, head.end + (lingering ? head.linger : 0));
      if (reg + bundle.width > end) return size_;
      if (fits(bundle, reg, map, lingering)) return reg;
    }
  }

  const Function& m_;
  const Bundles& b_;
  File file_;
  uint32_t size_;
  Assignment& out_;
  size_t earlier_splits_;
  std::vector<BundleId> order_;
  size_t wide_ = 0;                 // of those, which come first
  std::vector<int8_t> team_banks_;  // of each team's even side
  std::vector<Wrap> wraps_;         // of the bundle that is being placed
  RegisterMap taken_;
  RegisterMap crowded_;  // also where a slow reader may still want the register
};

void reserve_for_calls(const Function& m, const Bundles& bundles, const Plan& plan, File file, RegisterMap& map) {
  for (const InstId call : bundles.calls) {
    const auto clobbered = lost_at_call(m, plan, m[call], file);
    for (uint32_t reg = 0; reg < map.registers(); ++reg) {
      if (clobbered[reg]) map.take(reg, bundles.point(call) + kWritePoint, bundles.point(call) + kCopyOutPoint);
    }
  }
  for (uint32_t reg = 0; file == File::UR && reg < kFirstScratch[number_of(file)]; ++reg) {
    if (!lasting_range(plan.shelters_uniforms).contains(reg)) map.take(reg, 0, bundles.block_starts.back());
  }
  if (file != File::R) return;
  if (m.uses_stack) map.take(kStackPointer, 0, bundles.block_starts.back());
  if (m.ir.exported) map.take(kReturnAddress, 0, bundles.block_starts.back());  // to use it would take a frame
  for (const auto [point, reg] : bundles.fixed) {
    if (reg < map.registers()) map.take(reg, point, point + 1);
  }
}

void reserve_past_budgets(const Function& m, const Bundles& bundles, const Budgets& budgets, RegisterMap& map) {
  for (BlockId id = 0; id < m.blocks.size(); ++id) {
    uint32_t budget = budgets.on_entry(id);
    uint32_t start = bundles.block_starts[id];
    const auto close = [&](uint32_t end) {
      for (uint32_t reg = budget - kReservedRegisters; reg < map.registers(); ++reg) map.take(reg, start, end);
      start = end;
    };
    for (const InstId inst : m.blocks[id].body) {
      if (budgets.after(m[inst], budget) == budget) continue;
      close(bundles.point(inst) + kWritePoint);
      budget = budgets.after(m[inst], budget);
    }
    close(bundles.block_starts[id + 1]);
  }
}

}  // namespace

Outcome first_fit(const Function& m, const Bundles& bundles, const Plan& plan, Room room, float tolerated,
                  Assignment& assignment) {
  if (bundles.roots[number_of(room.file)].empty()) return {};
  RegisterMap reserved(bundles.block_starts.back(), room.limit);
  reserve_for_calls(m, bundles, plan, room.file, reserved);
  Packer packer(m, bundles, room.file, room.limit, assignment);
  if (room.file != File::R) return packer.run(reserved, Packing::Tight);
  if (room.budgets.varies()) reserve_past_budgets(m, bundles, room.budgets, reserved);
  // A subroutine's registers are lost to its callers, so it takes as few as it can.
  Outcome banked{Outcome::NoWord};
  for (const Packing packing : {Packing::Choosy, Packing::Banked}) {
    if (!m.ir.is_kernel) break;
    banked = packer.run(reserved, packing);
    if (banked.fits() && banked.moves <= tolerated) return banked;
  }
  const Outcome tight = packer.run(reserved, Packing::Tight);
  // Conflicts between banks are worth having only if that saves many of the moves.
  if (banked.fits() && (!tight.fits() || banked.moves <= tight.moves + tolerated))
    return packer.run(reserved, Packing::Banked);
  return tight.kind == Outcome::NoRun ? packer.run(reserved, Packing::ByPins) : tight;
}

}  // namespace warpsmith::codegen
