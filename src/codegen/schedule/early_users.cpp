// The mirror of ordering bottom-up, for code where one predicate steers several chains, as in a sorting network that
// carries indices. Following any one chain would keep every predicate live until the next chain's turn.
//
// An instruction goes as soon as it can if it leaves no more values live. A predicate's users go at once in any case,
// with what they still need, if that is little.
#include "codegen/schedule/early_users.h"

#include <algorithm>

namespace warpsmith::codegen {
namespace {

constexpr size_t kMaxDetour = 24;  // instructions

class Puller {
 public:
  Puller(const Region& region, std::vector<NodeId>& out)
      : r_(region), out_(out), waiting_(r_.size()), chased_(r_.size()) {
    for (NodeId n = 0; n < r_.size(); ++n) waiting_[n] = static_cast<NodeId>(r_.edges_in(n).size());
    for (const Region::Value& value : r_.values) users_left_.push_back(value.users + (value.outlives ? 1 : 0));
  }

  void take_with_users(NodeId first) {
    if (!is_taken(first)) take(first);
    while (!ready_.empty() || next_wanted_ < wanted_.size()) {
      if (ready_.empty()) {
        take_with_sources(wanted_[next_wanted_++]);
        continue;
      }
      const NodeId n = ready_.back();
      ready_.pop_back();
      if (!is_taken(n) && !makes_predicate(n) && frees_as_much(n)) take(n);
    }
  }

 private:
  bool is_taken(NodeId n) const { return waiting_[n] == kNoNode; }

  bool frees_as_much(NodeId n) const {
    int growth = 0;
    for (const uint32_t v : r_.defs(n)) growth += kScarcity[r_.values[v].file];
    for (const uint32_t v : r_.uses(n)) growth -= users_left_[v] == 1 ? kScarcity[r_.values[v].file] : 0;
    return growth <= 0;
  }

  void take(NodeId n) {
    waiting_[n] = kNoNode;
    out_.push_back(n);
    for (const uint32_t v : r_.uses(n)) --users_left_[v];
    for (uint32_t e = r_.nodes[n].first_out; e != 0; e = r_.edges[e].next_out) {
      if (--waiting_[r_.edges[e].to] == 0) ready_.push_back(r_.edges[e].to);
    }
    want_users(n);
  }

  bool makes_predicate(NodeId n) const {
    return std::ranges::any_of(r_.defs(n), [this](uint32_t v) { return File{r_.values[v].file} == File::P; });
  }

  void want_users(NodeId n) {
    if (!makes_predicate(n) || (chased_[n] && !is_taken(n))) return;
    chased_[n] = true;
    for (uint32_t e = r_.nodes[n].first_out; e != 0; e = r_.edges[e].next_out) {
      if (r_.edges[e].carries_value) wanted_.push_back(r_.edges[e].to);
    }
  }

  void take_with_sources(NodeId user) {
    if (is_taken(user)) return;
    if (makes_predicate(user)) return want_users(user);
    detour_.assign(1, user);
    for (size_t i = 0; i < detour_.size(); ++i) {
      if (r_.edges_in(detour_[i]).size() > kMaxDetour) return;
      for (const Region::Edge& edge : r_.edges_in(detour_[i])) {
        if (!is_taken(edge.from) && std::ranges::find(detour_, edge.from) == detour_.end())
          detour_.push_back(edge.from);
      }
      if (detour_.size() > kMaxDetour) return;
    }
    std::ranges::sort(detour_);
    for (const NodeId n : detour_) take(n);
  }

  const Region& r_;
  std::vector<NodeId>& out_;
  std::vector<NodeId> waiting_;  // predecessors not yet taken
  std::vector<bool> chased_;
  std::vector<uint16_t> users_left_;
  std::vector<NodeId> ready_, wanted_, detour_;
  size_t next_wanted_ = 0;
};

}  // namespace

void pull_users_forward(const Region& region, std::span<const NodeId> order, std::vector<NodeId>& pulled) {
  pulled.clear();
  Puller puller(region, pulled);
  std::for_each(order.rbegin(), order.rend(), [&](NodeId n) { puller.take_with_users(n); });
  std::ranges::reverse(pulled);
}

}  // namespace warpsmith::codegen
