// Coalescing is optimistic, in Park and Moon's sense: it bundles values as if registers were plenty, and this undoes as
// little of that as it must. Suppose that a quad's first word is made long before the other three, and that the only
// free quad is busy until just before the instruction that reads it:
//
//   points   0        50       99
//   lane 0   ====================|      first in R7, then moved to R24
//   lanes 1 to 3               ==|      in R25 to R27
//   R24      #########
//
// First each bundle gets a home where its pins are clear of the others' pins, and the rest of it overlaps least. Then
// the lanes that are still clear stay at home, and the others are split around their pins.
#include <algorithm>

#include "codegen/assign/split.h"

namespace warpsmith::codegen {
namespace {

// Wide operands of one bundle whose instructions overlap, which therefore lie at one distance from their lanes.
struct Group {
  BundleId bundle;
  uint32_t start, end;
  int first_lane, end_lane;
  int alignment;
  int lowest;
  int base = 0;  // the register that lane 0 would have; it may be negative
};

class Pinner {
 public:
  Pinner(const Function& m, const Bundles& bundles, File file, RegisterMap& taken, Assignment& assignment)
      : b_(bundles), taken_(taken), wished_(taken), out_(assignment), splitter_(m, bundles, file, taken, assignment) {
    for (const Bundles::Run& run : b_.wide_operands(file)) add_to_groups(run);
  }

  Outcome run(std::span<const BundleId> order) {
    for (const BundleId id : order) {
      if (const Group* stuck = pin_bundle(id)) return {Outcome::NoRun, stuck->start};
    }
    std::vector<LanePlace> displaced;
    for (const BundleId id : order) {
      for (int lane = 0; lane < b_.bundles[id].width; ++lane) {
        if (!stay_at_home({id, lane})) displaced.push_back({id, lane});
      }
    }
    for (const LanePlace place : displaced) {
      if (!splitter_.place(b_.index_of_lane(place), pins_of(place))) break;
    }
    return splitter_.outcome;
  }

 private:
  void add_to_groups(const Bundles::Run& run) {
    const auto alignment = static_cast<int>(Bundles::alignment({.width = run.width}));
    const Group own{run.first.bundle,           run.start, run.end,   run.first.lane,
                    run.first.lane + run.width, alignment, run.lowest};
    if (groups_.empty() || groups_.back().bundle != own.bundle || groups_.back().end <= own.start)
      return groups_.push_back(own);
    Group& last = groups_.back();
    last.end = std::max(last.end, own.end);
    last.first_lane = std::min(last.first_lane, own.first_lane);
    last.end_lane = std::max(last.end_lane, own.end_lane);
    last.alignment = std::max(last.alignment, own.alignment);
    last.lowest = std::max(last.lowest, own.lowest);
  }

  std::span<Group> groups_of(BundleId id) {
    return {std::ranges::lower_bound(groups_, id, {}, &Group::bundle),
            std::ranges::upper_bound(groups_, id, {}, &Group::bundle)};
  }

  // Calls `test(register, start, end)` for the parts of the group's lanes that it covers, until one fails.
  template <typename Test>
  bool all_pinned(const Group& group, int base, Test test) {
    for (int lane = group.first_lane; lane < group.end_lane; ++lane) {
      uint32_t& cursor = cursors_[lane];
      while (cursor != 0 && b_.ranges[cursor].end <= group.start) cursor = b_.ranges[cursor].next;
      for (uint32_t at = cursor; at != 0 && b_.ranges[at].start < group.end; at = b_.ranges[at].next) {
        if (!test(base + lane, std::max(group.start, b_.ranges[at].start), std::min(group.end, b_.ranges[at].end)))
          return false;
      }
    }
    return true;
  }

  // A bundle's groups must be visited in order after this.
  void rewind(BundleId id) {
    cursors_.clear();
    for (int lane = 0; lane < b_.bundles[id].width; ++lane)
      cursors_.push_back(b_.lanes[b_.index_of_lane({id, lane})].head);
  }

  bool can_pin(const Group& group, int base) {
    return base % group.alignment == 0 && base + group.first_lane >= group.lowest &&
           base + group.end_lane <= static_cast<int>(taken_.registers()) &&
           all_pinned(group, base,
                      [this](int reg, uint32_t start, uint32_t end) { return taken_.is_free(reg, start, end); });
  }

  // What a home would cost: a move for each range that meets another, and more for each group that must go elsewhere.
  size_t clashes(BundleId id, int base, size_t enough) {
    constexpr size_t kPerPinnedLane = 4;
    size_t count = 0;
    b_.all_ranges(b_.bundles[id], [&](uint32_t lane, const Bundles::Range& range) {
      count += wished_.is_free(base + lane, range.start, range.end) ? 0 : 1;
      return count < enough;
    });
    if (count == 0 || count >= enough) return count;
    rewind(id);
    for (const Group& group : groups_of(id))
      count += can_pin(group, base) ? 0 : kPerPinnedLane * (group.end_lane - group.first_lane);
    return count;
  }

  int choose_home(BundleId id) {
    const Bundles::Bundle& bundle = b_.bundles[id];
    std::pair<size_t, int> best{SIZE_MAX, kNoHome};
    for (uint32_t base = align_up(bundle.lowest, Bundles::alignment(bundle));
         base + bundle.width <= taken_.registers() && best.first != 0; base += Bundles::alignment(bundle))
      best = std::min(best, {clashes(id, static_cast<int>(base), best.first), static_cast<int>(base)});
    return best.second;
  }

  bool find_base(Group& group, int home, int previous) {
    for (const int base : {home, previous}) {
      if (base != kNoHome && can_pin(group, group.base = base)) return true;
    }
    for (group.base = -group.first_lane; group.base + group.end_lane <= static_cast<int>(taken_.registers());
         ++group.base) {
      if (can_pin(group, group.base)) return true;
    }
    return false;
  }

  // Gives the group that has no room, if there is one.
  const Group* pin_bundle(BundleId id) {
    const int home = choose_home(id);
    out_.first[id] = home;
    rewind(id);
    int previous = home;
    for (Group& group : groups_of(id)) {
      if (!find_base(group, home, previous)) return &group;
      previous = group.base;
      all_pinned(group, group.base, [this](int reg, uint32_t start, uint32_t end) {
        taken_.take(reg, start, end);
        wished_.take(reg, start, end);
        return true;
      });
    }
    if (home == kNoHome) return nullptr;
    b_.all_ranges(b_.bundles[id], [&](uint32_t lane, const Bundles::Range& range) {
      wished_.take(home + lane, range.start, range.end);
      return true;
    });
    return nullptr;
  }

  std::span<const Pin> pins_of(LanePlace place) {
    pins_.clear();
    for (const Group& group : groups_of(place.bundle)) {
      if (group.first_lane <= place.lane && place.lane < group.end_lane)
        pins_.push_back({group.start, group.end, static_cast<uint8_t>(group.base + place.lane)});
    }
    return pins_;
  }

  // Calls `test(start, end)` for the parts of a lane that are not pinned, until one fails.
  template <typename Test>
  bool all_unpinned(LanePlace place, std::span<const Pin> pins, Test test) const {
    for (uint32_t at = b_.lanes[b_.index_of_lane(place)].head; at != 0; at = b_.ranges[at].next) {
      for (uint32_t from = b_.ranges[at].start; from < b_.ranges[at].end;) {
        while (!pins.empty() && pins[0].end <= from) pins = pins.subspan(1);
        const uint32_t until = std::min(b_.ranges[at].end, pins.empty() ? UINT32_MAX : pins[0].start);
        if (from < until && !test(from, until)) return false;
        from = pins.empty() || until == b_.ranges[at].end ? b_.ranges[at].end : pins[0].end;
      }
    }
    return true;
  }

  bool stay_at_home(LanePlace place) {
    if (out_.first[place.bundle] == kNoHome) return false;
    const uint32_t reg = out_.first[place.bundle] + place.lane;
    const std::span<const Pin> pins = pins_of(place);
    if (std::ranges::any_of(pins, [reg](const Pin& pin) { return pin.reg != reg; }) ||
        !all_unpinned(place, pins, [&](uint32_t start, uint32_t end) { return taken_.is_free(reg, start, end); }))
      return false;
    return all_unpinned(place, pins, [&](uint32_t start, uint32_t end) { return taken_.take(reg, start, end), true; });
  }

  static constexpr int kNoHome = kUnset;

  const Bundles& b_;
  RegisterMap& taken_;
  RegisterMap wished_;  // as if every lane could stay at home
  Assignment& out_;
  Splitter splitter_;
  std::vector<Group> groups_;      // by bundle, then by point
  std::vector<uint32_t> cursors_;  // a range of each lane of the bundle at hand
  std::vector<Pin> pins_;
};

}  // namespace

Outcome place_by_pins(const Function& m, const Bundles& bundles, File file, std::span<const BundleId> order,
                      RegisterMap& taken, Assignment& assignment) {
  return Pinner(m, bundles, file, taken, assignment).run(order);
}

}  // namespace warpsmith::codegen
