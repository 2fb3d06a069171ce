// Orders copies that are meant to happen at once. Private to this folder.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace warpsmith::codegen {

// Places are small numbers, and each is written at most once. A copy can go when nothing else still reads its target.
// Those that are then left form disjoint cycles (Boissinot et al., "Revisiting Out-of-SSA Translation").
//
//   a <- b, b <- a, c <- a      gives      copy(c, a), then rotate({a, b})
class ParallelCopy {
 public:
  // A second copy to the same place is the same copy again.
  void add(uint32_t to, uint32_t from) {
    if (to == from) return;
    places_.resize(std::max<size_t>({places_.size(), to + 1, from + 1}));
    if (places_[to].source != kNone) return;
    places_[to].source = from;
    ++places_[from].readers;
    targets_.push_back(to);
  }

  bool empty() const { return targets_.empty(); }

  // `rotate(cycle)` must give each place the old value of the next, and the last that of the first.
  template <typename Copy, typename Rotate>
  void flush(Copy copy, Rotate rotate) {
    for (uint32_t to : targets_) {
      while (places_[to].source != kNone && places_[to].readers == 0) {
        const uint32_t from = take(to);
        copy(to, from);
        to = from;
      }
    }
    for (const uint32_t first : targets_) {
      std::vector<uint32_t> cycle;
      for (uint32_t to = first; places_[to].source != kNone; to = take(to)) cycle.push_back(to);
      if (!cycle.empty()) rotate(cycle);
    }
    targets_.clear();
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;
  struct Place {
    uint32_t source = kNone;
    uint32_t readers = 0;
  };

  uint32_t take(uint32_t to) {
    const uint32_t from = std::exchange(places_[to].source, kNone);
    --places_[from].readers;
    return from;
  }

  std::vector<Place> places_;
  std::vector<uint32_t> targets_;
};

}  // namespace warpsmith::codegen
