#include "emulator/races/clock.h"

#include <algorithm>
#include <array>

namespace warpsmith::emulator::races {
namespace {

constexpr uint32_t kFanOut = 8;

using SharedTimes = std::shared_ptr<const Times>;

const SharedTimes& joined_times(const SharedTimes& a, const SharedTimes& b, SharedTimes& made) {
  if (a == b || !b || (a && a->covers(*b))) return a;
  if (!a || b->covers(*a)) return b;
  auto both = std::make_shared<Times>(*a);
  both->join(*b);
  return made = std::move(both);
}

}  // namespace

bool Times::covers(const Times& other) const {
  for (size_t agent = 0; agent < other.times_.size(); ++agent) {
    if ((*this)[agent] < other.times_[agent]) return false;
  }
  return true;
}

void Times::raise(uint32_t agent, Time time) {
  if (times_.size() <= agent) times_.resize(agent + 1);
  times_[agent] = std::max(times_[agent], time);
}

void Times::join(const Times& other) {
  const size_t count = other.times_.size();
  if (times_.size() < count) times_.resize(count);
  for (size_t agent = 0; agent < count; ++agent) times_[agent] = std::max(times_[agent], other.times_[agent]);
}

// The path to a cluster is its index's digits, from the lowest.
struct RemoteTimes::Node {
  SharedTimes times;
  std::array<Link, kFanOut> children;
};

const Times* RemoteTimes::find(uint32_t cluster) const {
  const Node* node = root_.get();
  for (; node != nullptr && cluster != 0; cluster /= kFanOut) node = node->children[cluster % kFanOut].get();
  return node != nullptr ? node->times.get() : nullptr;
}

void RemoteTimes::join(uint32_t cluster, const Times& times) {
  if (times.empty()) return;
  const auto path = std::make_shared<Node>();
  Node* node = path.get();
  for (; cluster != 0; cluster /= kFanOut) {
    const auto child = std::make_shared<Node>();
    node->children[cluster % kFanOut] = child;
    node = child.get();
  }
  node->times = std::make_shared<Times>(times);
  join(path);
}

void RemoteTimes::join(const Link& other) {
  Link made;
  root_ = joined(root_, other, made);
}

// Gives one of its operands where it can, so that later joins stop early there, and otherwise a new node in `made`.
// It deals in references because each copy of a link is an atomic operation, and most nodes turn out not to be new.
const RemoteTimes::Link& RemoteTimes::joined(const Link& a, const Link& b, Link& made) {
  if (a == b || !b) return a;
  if (!a) return b;
  Node both;
  const SharedTimes& times = joined_times(a->times, b->times, both.times);
  bool is_a = times == a->times;
  bool is_b = times == b->times;
  std::array<const Link*, kFanOut> children;
  for (uint32_t i = 0; i < kFanOut; ++i) {
    const Link& left = a->children[i];
    const Link& right = b->children[i];
    children[i] = left == right ? &left : &joined(left, right, both.children[i]);
    is_a &= *children[i] == left;
    is_b &= *children[i] == right;
  }
  if (is_a || is_b) return is_b ? b : a;
  both.times = times;
  for (uint32_t i = 0; i < kFanOut; ++i) both.children[i] = *children[i];
  return made = std::make_shared<Node>(std::move(both));
}

void Knowledge::join(const Knowledge& other) {
  ordered.local.join(other.ordered.local);
  ordered.remote.join(other.ordered.remote);
  proxy_fenced.local.join(other.proxy_fenced.local);
  proxy_fenced.remote.join(other.proxy_fenced.remote);
  released.join(other.released);
  acquired.join(other.acquired);
}

// The vectors keep their memory, for the next cluster.
void Knowledge::clear() {
  for (Times* times : {&ordered.local, &proxy_fenced.local, &released}) times->clear();
  ordered.remote = proxy_fenced.remote = acquired = {};
}

}  // namespace warpsmith::emulator::races
