#include "emulator/races/experiment.h"

#include <algorithm>

#include "emulator/state.h"

namespace warpsmith::emulator::races {
namespace {

// As any type of number: zero, NaN or -1, and something large. Zero is first because garbage may have made the results
// NaN already.
constexpr std::array<uint8_t, Experiment::kRounds> kFills{0, 0xff, 0x7b};

auto instruction_of(const Variation* each) { return std::tuple(each->cluster, each->warp, each->time, each->pc); }

// `sorted` is in the order of `project`.
template <typename Key, typename Project>
std::span<const Variation* const> matching(std::span<const Variation* const> sorted, const Key& key, Project project) {
  return {std::ranges::lower_bound(sorted, key, {}, project), std::ranges::upper_bound(sorted, key, {}, project)};
}

class Varier final : public Observer {
 public:
  Varier(const Roles& roles, std::span<const Variation* const> variations, uint32_t round)
      : roles_(roles), all_(variations), round_(round) {}

  void start(Cluster& cluster) override {
    times_.assign(cluster.warps.size(), 0);
    copies_.clear();
    cluster_ = low_word(cluster.index);
    in_cluster_ = matching(all_, cluster_, &Variation::cluster);
  }

  // Time passes as it does in Order.
  void execute(Warp& warp, uint32_t pc, Mask lanes, const Handler& run) override {
    if (lanes == 0) return;
    if (!in_cluster_.empty() && roles_[pc].kind != Role::Kind::None) {
      const uint32_t index = warp.index_in_cluster();
      current_ = matching(in_cluster_, std::tuple(cluster_, index, ++times_[index], pc), instruction_of);
    }
    run(warp, lanes);
    current_ = {};
  }

  uint8_t* access(Warp& /*warp*/, const Access& access) override {
    uint8_t* bytes = access.bytes;
    const uint64_t first = access.address / kSectorBytes * kSectorBytes;
    for (auto each = std::ranges::lower_bound(current_, first, {}, &Variation::sector);
         each != current_.end() && (*each)->sector < access.address + access.size; ++each) {
      if ((*each)->space == access.space && contains((*each)->lanes, access.lane)) apply(**each, access, bytes);
    }
    return bytes;
  }

  void load(Warp& warp, const Loads& loads) override {
    if (!current_.empty()) Observer::load(warp, loads);
  }

 private:
  // The access goes to a copy, so that nobody else sees the change. Only an atomic needs its fill in memory itself.
  void apply(const Variation& variation, const Access& access, uint8_t*& bytes) {
    const bool fills = variation.kind == Variation::Kind::Fill;
    const bool writes = access.use == Use::Write;
    if (!fills && writes != (variation.kind == Variation::Kind::Drop)) return;
    for (const uint32_t byte : LanesOf(variation.bytes)) {
      const uint64_t at = variation.sector + byte - access.address;
      if (at >= access.size) continue;
      if (bytes == access.bytes && !(fills && writes)) bytes = copies_.emplace_back(bytes, bytes + access.size).data();
      if (fills) bytes[at] = kFills[round_];
      if (variation.kind == Variation::Kind::Flip) bytes[at] = access.bytes[at] ^ variation.flips[byte];
    }
  }

  const Roles& roles_;
  std::span<const Variation* const> all_;
  std::span<const Variation* const> in_cluster_;
  std::span<const Variation* const> current_;
  uint32_t round_;
  uint32_t cluster_ = 0;
  std::vector<Time> times_;
  std::vector<Bytes> copies_;
};

}  // namespace

Experiment::Experiment(const Roles& roles, std::span<const Suspect* const> suspects) : roles_(roles) {
  for (const Suspect* suspect : suspects) {
    for (const Variation& variation : suspect->variations) variations_.push_back(&variation);
  }
  std::ranges::stable_sort(variations_, {},
                           [](const Variation* each) { return std::pair(instruction_of(each), each->sector); });
}

bool Experiment::has_fills() const {
  return std::ranges::any_of(variations_, [](const Variation* each) { return each->kind == Variation::Kind::Fill; });
}

std::unique_ptr<Observer> Experiment::make_observer(uint32_t round) const {
  return std::make_unique<Varier>(roles_, variations_, round);
}

}  // namespace warpsmith::emulator::races
