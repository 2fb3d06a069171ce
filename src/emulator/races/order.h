// Happens-before within one cluster, and from other clusters to it.
//
// Between warps, order is tracked for whole warps: what one lane releases or acquires counts for all of them. Within a
// warp, a lane that has synchronised knows of every lane's past. Both can only hide a race, and never invent one.
#pragma once

#include <deque>
#include <mutex>

#include "emulator/races/clock.h"
#include "emulator/races/roles.h"
#include "emulator/state.h"
#include "support/hash_map.h"

namespace warpsmith::emulator::races {

// What strong writes have released at each word: flags, locks and counters.
class Flags {
 public:
  using Snapshot = std::shared_ptr<const Knowledge>;

  const Snapshot* find(uint64_t word) const;
  void release(uint64_t word, const Snapshot& snapshot);
  void clear() { *this = {}; }
  uint64_t joins() const { return joins_; }

 private:
  HashMap<uint64_t, Snapshot> words_;
  std::array<Snapshot, 3> last_join_;  // two operands and the result, which a warp's other lanes will want too
  uint64_t joins_ = 0;
};

// Those of global memory, for other clusters. An instruction holds the mutex from before its access until it has
// released, so that nobody sees the value without the release.
//
// Many blocks that take many locks would need a long clock for each lock, and quadratic time. So past a limit, all
// words become one flag, which has all that was ever released.
class DeviceFlags {
 public:
  const Flags::Snapshot* find(uint64_t word) const { return merged() ? &everything_ : words_.find(word); }
  // Comes before a release, with what it adds to all that its cluster has acquired.
  void publish(const Knowledge& news);
  void release(uint64_t word, const Flags::Snapshot& snapshot) {
    if (!merged()) words_.release(word, snapshot);
  }

  std::mutex mutex;

 private:
  static constexpr uint32_t kMostJoins = 2048;

  bool merged() const { return words_.joins() > kMostJoins; }

  Flags words_;
  Flags::Snapshot everything_ = std::make_shared<Knowledge>();
};

class Order {
 public:
  struct WarpState {
    Time time = 0;
    Knowledge knowledge;
    Row synchronised{};  // for each lane, the time up to which it knows its own warp's accesses
    Time all_synchronised = 0;
    Mask synchronising = 0;  // lanes whose time is set when they run again
    std::vector<const void*> awaited;

    // For each of the warp's Deferred queues, the operations that have not been seen to finish.
    struct Issued {
      uint64_t end;
      Time time;
    };
    std::array<std::deque<Issued>, 3> issued;
    Time last_copy = 0;
    Time last_finished_mma = 0;

    // `knowledge` as it goes into flags, until it changes.
    Flags::Snapshot for_cluster;
    Flags::Snapshot for_device;
    Flags::Snapshot last_acquired;
  };

  explicit Order(DeviceFlags& device_flags) : device_flags_(device_flags) {}

  void start(Cluster& cluster);
  WarpState& state(const Warp& warp) { return warps_[&warp - first_warp_]; }

  // Before any instruction: takes note of the waits that have ended.
  void resume(const Warp& warp, WarpState& state, const Role& role) {
    if (role.follows_warp_barrier) state.synchronising |= warp.threads.active();
    if (state.synchronising != 0 || !state.awaited.empty()) end_waits(warp, state);
  }
  // Around an instruction that has a role.
  void begin(const Warp& warp, Mask lanes, const Role& role);
  void end(Warp& warp, Mask lanes, const Role& role);
  // Who makes the current instruction's accesses.
  uint32_t agent(const Warp& warp, const Role& role) const;

  // For a strong access to the word at `address`.
  void acquire(const Warp& warp, Mask lanes, uint64_t address, bool global);
  void release(const Warp& warp, uint64_t address, bool global);

  // Whether a barrier that has completed orders all that the cluster's lanes have done before all that they will do.
  bool orders_everything(const void* barrier);

  // As in Observer.
  void arrive(const Warp& warp, const void* barrier);
  void complete(const void* barrier, const void* exits);
  void wait(const Warp& warp, const void* barrier);
  std::function<void()> will_signal(const Warp& warp, const void* barrier, uint32_t address, const Role& role);

 private:
  struct Barrier {
    Knowledge arrived;  // since the cluster started
    Knowledge completed;
    std::pair<const Warp*, Time> last_arrival{};
  };

  uint32_t agent(const Warp& warp, Queue queue) const {
    return static_cast<uint32_t>(queue) * warps_.size() + (&warp - first_warp_);
  }
  Barrier& barrier_at(const void* identity);
  Knowledge& learn(const Warp& warp);
  void end_waits(const Warp& warp, WarpState& state);
  Time newly_finished(const Warp& warp, Queue queue);
  void notice_finished_copies(const Warp& warp);
  void notice_finished_mmas(const Warp& warp);
  void fence(const Warp& warp, Role::Kind kind);
  void acquire_from(const Warp& warp, Mask lanes, const Flags::Snapshot* snapshot);

  DeviceFlags& device_flags_;
  uint32_t cluster_ = 0;
  const Warp* first_warp_ = nullptr;
  std::vector<WarpState> warps_;
  HashMap<const void*, uint32_t> barrier_index_;
  std::deque<Barrier> barriers_;  // those past the size of the index are spare
  Flags cluster_flags_;
  std::vector<uint32_t> signalled_;            // the addresses of mbarriers that have a queue
  std::pair<const Warp*, Time> signalling_{};  // the last instruction that will signal one
  uint32_t signal_queue_ = 0;                  // its queue, counted from Queue::Signals
};

}  // namespace warpsmith::emulator::races
