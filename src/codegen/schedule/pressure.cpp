// Bottom-up list scheduling for few registers. An instruction that can go just before its users without making more
// values live goes there at once. For the rest it tries both the source's order and depth-first order, which finishes
// one element of a vector before starting the next, and keeps the better. Where many are still
// live, it then tries pulling their users forward.
#include <algorithm>
#include <numeric>
#include <utility>

#include "codegen/schedule/early_users.h"
#include "codegen/schedule/region.h"
#include "codegen/schedule/schedule.h"

namespace warpsmith::codegen {
namespace {

// Within these nothing is gained by trying harder.
constexpr Pressure kComfortable{22, 32, 6, 4};
constexpr int kWorthPulling = 30;  // vector registers, past which occupancy starts to fall

class Orderer {
 public:
  explicit Orderer(Region& region) : r_(region) {}

  Pressure order(std::span<InstId> instructions, bool reorder) {
    best_ = as_written();
    Pressure peak = measure(best_);
    if (!reorder || instructions.size() < 3) return peak;
    if (excess(peak) == 0) return peak;
    r_.connect();
    for (const bool depth_first : {false, true}) {
      if (excess(peak) == 0) break;
      schedule(depth_first);
      const Pressure reached = measure(trial_);
      if (excess(reached) < excess(peak)) keep_trial(peak, reached);
    }
    if (words(peak) > kWorthPulling) try_pulling(best_, peak);
    if (words(peak) > 2 * kWorthPulling) try_pulling(as_written(), peak);
    for (size_t i = 0; i < best_.size(); ++i) instructions[i] = r_.nodes[best_[best_.size() - 1 - i]].id;
    return peak;
  }

 private:
  std::vector<NodeId> as_written() const {
    std::vector<NodeId> order(r_.size());
    std::iota(order.rbegin(), order.rend(), 0);
    return order;
  }

  static int excess(const Pressure& peak) {
    int sum = 0;
    for (size_t file = 0; file < kFiles; ++file)
      sum += std::max(0, peak[file] - kComfortable[file]) * (file == 1 ? 1 : 2);
    return sum;
  }

  // With those that spilled predicates would take.
  static int words(const Pressure& peak) { return peak[0] + std::max(0, peak[number_of(File::P)] - isa::kPT); }

  void keep_trial(Pressure& peak, const Pressure& reached) {
    peak = reached;
    best_.swap(trial_);
  }

  // It also separates loads that could have gone together, so it must save a fifth.
  void try_pulling(std::span<const NodeId> order, Pressure& peak) {
    pull_users_forward(r_, order, trial_);
    const Pressure reached = measure(trial_);
    if (5 * words(reached) <= 4 * words(peak) && excess(reached) < excess(peak)) keep_trial(peak, reached);
  }

  void reset_live() {
    live_.resize(r_.values.size());
    for (size_t i = 0; i < live_.size(); ++i) live_[i] = r_.values[i].outlives ? 1 : 0;
  }

  // Takes the nodes last first.
  Pressure measure(std::span<const NodeId> order) {
    reset_live();
    Pressure now = r_.on_entry;
    for (const Region::Value& value : r_.values)
      now[value.file] += (value.outlives ? 1 : 0) - (value.definer == kNoNode ? 1 : 0);
    Pressure peak = r_.on_entry;
    for (const NodeId n : order) {
      for (const uint32_t v : r_.defs(n)) now[r_.values[v].file] += 1 - live_[v];
      for (size_t file = 0; file < kFiles; ++file) peak[file] = std::max(peak[file], now[file]);
      for (const uint32_t v : r_.defs(n)) --now[r_.values[v].file];
      for (const uint32_t v : r_.uses(n)) now[r_.values[v].file] += 1 - std::exchange(live_[v], 1);
    }
    return peak;
  }

  bool is_free(NodeId n) const {
    int growth = 0;
    for (const uint32_t v : r_.defs(n)) growth -= live_[v];
    for (const uint32_t v : r_.uses(n)) growth += 1 - live_[v];
    return growth <= 0;
  }

  void schedule(bool depth_first) {
    const auto count = static_cast<NodeId>(r_.nodes.size());
    reset_live();
    waiting_.assign(count, 0);
    for (size_t e = 1; e < r_.edges.size(); ++e) ++waiting_[r_.edges[e].from];
    trial_.clear();
    free_.clear();
    stack_.clear();
    for (NodeId n = 0; n < count; ++n) {
      // A result that only later regions need is best made last.
      if (waiting_[n] == 0 && !r_.defs(n).empty() && is_free(n)) free_.push_back(n);
    }
    for (NodeId latest = count; trial_.size() < count;) {
      std::vector<NodeId>& source = free_.empty() ? stack_ : free_;
      NodeId n = 0;
      if (source.empty()) {
        n = --latest;
      } else {
        n = source.back();
        source.pop_back();
      }
      if (waiting_[n] == 0) take(n, depth_first);
    }
  }

  void take(NodeId n, bool depth_first) {
    waiting_[n] = kNoNode;
    trial_.push_back(n);
    for (const uint32_t v : r_.uses(n)) live_[v] = 1;
    const size_t older = stack_.size();
    for (const Region::Edge& edge : r_.edges_in(n)) {
      if (--waiting_[edge.from] != 0) continue;
      const bool feeds = !r_.defs(edge.from).empty();
      if (feeds && is_free(edge.from)) {
        free_.push_back(edge.from);
      } else if (feeds && depth_first) {
        stack_.push_back(edge.from);
      }
    }
    std::sort(stack_.begin() + static_cast<ptrdiff_t>(older), stack_.end());
  }

  Region& r_;
  std::vector<NodeId> best_, trial_, free_, stack_;
  std::vector<NodeId> waiting_;  // successors not yet taken
  std::vector<uint8_t> live_;
};

Pressure pressure_at_call(const Region& region, const Budgets& budgets) {
  Pressure across = region.on_entry;
  Pressure after = region.on_entry;
  for (const Region::Value& value : region.values) {
    const int dies = value.definer == kNoNode && !value.outlives ? 1 : 0;
    across[value.file] -= dies;
    after[value.file] += value.definer != kNoNode ? 1 : -dies;
  }
  Pressure pressure{};
  for (size_t file = 0; file < kFiles; ++file) {
    const int surviving = budgets.limit_to_survive(region.m[region.nodes[0].id], static_cast<File>(file), across[file]);
    pressure[file] = std::max({region.on_entry[file], after[file], surviving});
  }
  return pressure;
}

}  // namespace

Pressure order_for_pressure(Function& m, const Liveness& live, const Budgets& budgets, bool reorder) {
  Region region(m, live, budgets, Region::Aim::Pressure);
  Orderer orderer(region);
  Pressure peak{};
  region.for_each([&](std::span<InstId> instructions) {
    const bool calls = m[instructions[0]].pseudo == Pseudo::Call;
    Pressure reached = calls ? pressure_at_call(region, budgets) : orderer.order(instructions, reorder);
    reached[0] -= region.surplus;
    for (size_t file = 0; file < kFiles; ++file) peak[file] = std::max(peak[file], reached[file]);
  });
  return peak;
}

int need_between_calls(Allocation& a) {
  Region region(a.m, a.live, a.budgets, Region::Aim::Pressure);
  Orderer orderer(region);
  int peak = 0;
  region.for_each(
      [&](std::span<InstId> instructions) { peak = std::max(peak, orderer.order(instructions, false)[0]); });
  return peak;
}

void schedule_for_pressure(Allocation& a) { a.need = order_for_pressure(a.m, a.live, a.budgets, a.plan.optimise); }

}  // namespace warpsmith::codegen
