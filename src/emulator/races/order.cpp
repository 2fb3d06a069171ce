#include "emulator/races/order.h"

#include <algorithm>

namespace warpsmith::emulator::races {
namespace {

using Kind = Role::Kind;

// More mbarriers than this share queues, which keeps an agent's number within 16 bits.
constexpr uint32_t kSignalQueues = 32;
constexpr uint32_t kWarpgroup = 4;

const Deferred& deferred(const Warp& warp, Queue queue) {
  return queue == Queue::Copies ? warp.copies : queue == Queue::BulkStores ? warp.bulk_stores : warp.mmas;
}

auto& issued(Order::WarpState& state, Queue queue) { return state.issued[static_cast<size_t>(queue) - 1]; }

void synchronise(const Warp& warp, Order::WarpState& state, Mask lanes, Time time) {
  if (covers(lanes, warp.threads.alive())) {
    state.all_synchronised = std::max(state.all_synchronised, time);
  } else {
    for (const uint32_t lane : LanesOf(lanes)) state.synchronised[lane] = std::max(state.synchronised[lane], time);
  }
}

}  // namespace

const Flags::Snapshot* Flags::find(uint64_t word) const {
  const auto found = words_.find(word);
  return found == words_.end() ? nullptr : &found->second;
}

// A word keeps all that was ever released at it, as if every write continued the release sequence.
void Flags::release(uint64_t word, const Snapshot& snapshot) {
  Snapshot& kept = words_[word];
  if (!kept) kept = snapshot;
  if (kept == snapshot || (snapshot == last_join_[1] && kept == last_join_[2])) return;
  if (kept != last_join_[0] || snapshot != last_join_[1]) {
    const auto both = std::make_shared<Knowledge>(*kept);
    both->join(*snapshot);
    last_join_ = {kept, snapshot, both};
    ++joins_;
  }
  kept = last_join_[2];
}

void DeviceFlags::publish(const Knowledge& news) {
  const auto both = std::make_shared<Knowledge>(*everything_);
  both->join(news);
  everything_ = both;
}

void Order::start(Cluster& cluster) {
  cluster_ = low_word(cluster.index);
  first_warp_ = cluster.warps.data();
  warps_.resize(cluster.warps.size());
  for (WarpState& state : warps_) {
    state.time = state.all_synchronised = state.synchronising = state.last_copy = state.last_finished_mma = 0;
    state.synchronised = {};
    state.knowledge.clear();
    state.awaited.clear();
    for (auto& queue : state.issued) queue.clear();
    state.for_cluster = state.for_device = state.last_acquired = nullptr;
  }
  barrier_index_.clear();
  cluster_flags_.clear();
  signalled_.clear();
  signalling_ = {};
}

Knowledge& Order::learn(const Warp& warp) {
  WarpState& own = state(warp);
  own.for_cluster = own.for_device = nullptr;
  return own.knowledge;
}

void Order::end_waits(const Warp& warp, WarpState& state) {
  for (const void* barrier : state.awaited) learn(warp).join(barrier_at(barrier).completed);
  state.awaited.clear();
  synchronise(warp, state, state.synchronising & warp.threads.active(), state.time);
  state.synchronising &= warp.threads.alive() & ~warp.threads.active();
}

void Order::begin(const Warp& warp, Mask lanes, const Role& role) {
  WarpState& own = state(warp);
  if (role.gathers) synchronise(warp, own, lanes, own.time);
  ++own.time;
  notice_finished_copies(warp);
}

void Order::end(Warp& warp, Mask lanes, const Role& role) {
  WarpState& own = state(warp);
  if (role.gathers) own.synchronising |= lanes;
  if (role.queue == Queue::Copies) own.last_copy = own.time;
  if (role.queue != Queue::None && role.queue != Queue::Signals) {
    issued(own, role.queue).push_back({deferred(warp, role.queue).issued(), own.time});
  }
  if (role.kind >= Kind::BlockFence && role.kind <= Kind::ProxyFence) fence(warp, role.kind);
  if (role.kind == Kind::MmaWait) notice_finished_mmas(warp);
}

uint32_t Order::agent(const Warp& warp, const Role& role) const {
  return agent(warp, role.queue) + (role.queue == Queue::Signals ? signal_queue_ * warps_.size() : 0);
}

// The time of the last operation that has finished since the last call, or 0.
Time Order::newly_finished(const Warp& warp, Queue queue) {
  auto& open = issued(state(warp), queue);
  Time time = 0;
  for (; !open.empty() && open.front().end <= deferred(warp, queue).finished(); open.pop_front()) {
    time = open.front().time;
  }
  return time;
}

// The emulator finishes a copy only when something waits for it.
void Order::notice_finished_copies(const Warp& warp) {
  for (const Queue queue : {Queue::Copies, Queue::BulkStores}) {
    if (const Time time = newly_finished(warp, queue)) learn(warp).ordered.local.raise(agent(warp, queue), time);
  }
}

// One warp's wait is for the MMAs of all four.
void Order::notice_finished_mmas(const Warp& warp) {
  const std::span<Warp> warps = warp.block->warps;
  const size_t first = size_t{warp.index} / kWarpgroup * kWarpgroup;
  for (const Warp& each : warps.subspan(first, std::min<size_t>(kWarpgroup, warps.size() - first))) {
    Time& finished = state(each).last_finished_mma;
    finished = std::max(finished, newly_finished(each, Queue::Mmas));
    learn(warp).ordered.local.raise(agent(each, Queue::Mmas), finished);
  }
}

void Order::fence(const Warp& warp, Kind kind) {
  Knowledge& known = learn(warp);
  const uint32_t self = agent(warp, Queue::None);
  if (kind == Kind::Acquire) {
    known.acquired = known.ordered.remote;
  } else if (kind == Kind::ProxyFence) {
    known.proxy_fenced = known.ordered;
    known.proxy_fenced.local.raise(self, state(warp).time);
  } else {
    known.ordered.local.raise(self, state(warp).time);
    if (kind == Kind::DeviceFence) known.released = known.ordered.local;
  }
}

void Order::acquire(const Warp& warp, Mask lanes, uint64_t address, bool global) {
  acquire_from(warp, lanes, cluster_flags_.find(address / 4));
  if (global) acquire_from(warp, lanes, device_flags_.find(address / 4));
}

void Order::acquire_from(const Warp& warp, Mask lanes, const Flags::Snapshot* snapshot) {
  if (snapshot == nullptr) return;
  WarpState& own = state(warp);
  if (own.last_acquired != *snapshot) {
    own.last_acquired = *snapshot;
    Knowledge& known = learn(warp);
    known.join(**snapshot);
    // Other clusters may pass on what they had from this one.
    if (const Times* times = known.ordered.remote.find(cluster_)) known.ordered.local.join(*times);
    if (const Times* times = known.proxy_fenced.remote.find(cluster_)) known.proxy_fenced.local.join(*times);
  }
  synchronise(warp, own, lanes, own.knowledge.ordered.local[agent(warp, Queue::None)]);
}

// The warp's knowledge has its own accesses only up to its last fence or barrier, which is what a release covers.
void Order::release(const Warp& warp, uint64_t address, bool global) {
  WarpState& own = state(warp);
  const Knowledge& known = own.knowledge;
  if (known.ordered.local.empty() && known.ordered.remote.empty()) return;
  if (!own.for_cluster) own.for_cluster = std::make_shared<Knowledge>(known);
  cluster_flags_.release(address / 4, own.for_cluster);

  if (!global || (known.released.empty() && known.ordered.remote.empty())) return;
  if (!own.for_device) {
    Knowledge outside;
    outside.ordered.remote.join(cluster_, known.released);
    outside.proxy_fenced.remote.join(cluster_, known.proxy_fenced.local);
    device_flags_.publish(outside);
    outside.ordered.remote.join(known.ordered.remote);
    outside.proxy_fenced.remote.join(known.proxy_fenced.remote);
    own.for_device = std::make_shared<Knowledge>(std::move(outside));
  }
  device_flags_.release(address / 4, own.for_device);
}

Order::Barrier& Order::barrier_at(const void* identity) {
  const auto [entry, is_new] = barrier_index_.try_emplace(identity, barrier_index_.size());
  if (entry->second == barriers_.size()) barriers_.emplace_back();
  Barrier& barrier = barriers_[entry->second];
  if (is_new) {
    barrier.arrived.clear();
    barrier.completed.clear();
    barrier.last_arrival = {};
  }
  return barrier;
}

void Order::arrive(const Warp& warp, const void* barrier) {
  const WarpState& own = state(warp);
  Barrier& at = barrier_at(barrier);
  const std::pair arrival(&warp, own.time);
  if (warp.threads.alive() == 0) {
    notice_finished_copies(warp);
  } else if (std::exchange(at.last_arrival, arrival) == arrival) {
    return;  // another lane of the same instruction
  }
  at.arrived.join(own.knowledge);
  at.arrived.ordered.local.raise(agent(warp, Queue::None), own.time);
}

void Order::complete(const void* barrier, const void* exits) {
  Barrier& at = barrier_at(barrier);
  if (exits != nullptr) at.arrived.join(barrier_at(exits).arrived);
  at.completed = at.arrived;
}

// Each warp must have done nothing since it arrived. Unless it has exited, it must also be waiting, with all its lanes.
bool Order::orders_everything(const void* barrier) {
  const Times& arrivals = barrier_at(barrier).completed.ordered.local;
  return std::ranges::all_of(std::span(first_warp_, warps_.size()), [&](const Warp& warp) {
    const WarpState& own = state(warp);
    const Mask alive = warp.threads.alive();
    const bool waits = !own.awaited.empty() && own.awaited.back() == barrier && covers(own.synchronising, alive);
    return arrivals[agent(warp, Queue::None)] == own.time && (alive == 0 || waits);
  });
}

void Order::wait(const Warp& warp, const void* barrier) {
  std::vector<const void*>& awaited = state(warp).awaited;
  if (awaited.empty() || awaited.back() != barrier) awaited.push_back(barrier);
}

std::function<void()> Order::will_signal(const Warp& warp, const void* barrier, uint32_t address, const Role& role) {
  arrive(warp, barrier);
  const WarpState& own = state(warp);
  uint32_t finishing = agent(warp, Queue::Copies);
  if (role.kind != Kind::CopiesArrive) {
    // An instruction's accesses all belong to the queue of its first mbarrier.
    if (std::exchange(signalling_, std::pair(&warp, own.time)) != std::pair(&warp, own.time)) {
      const size_t index = std::ranges::find(signalled_, address % kWindowBytes) - signalled_.begin();
      if (index == signalled_.size()) signalled_.push_back(address % kWindowBytes);
      signal_queue_ = index % kSignalQueues;
    }
    finishing = agent(warp, role);
  }
  const Time time = role.kind == Kind::CopiesArrive ? own.last_copy : own.time;
  return [&arrived = barrier_at(barrier).arrived, finishing, time] { arrived.ordered.local.raise(finishing, time); };
}

}  // namespace warpsmith::emulator::races
