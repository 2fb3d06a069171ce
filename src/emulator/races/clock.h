// Vector clocks, as in Mattern's "Virtual Time and Global States of Distributed Systems" (1989).
//
// An agent is a warp, or one of its queues of asynchronous operations. A time counts the warp's instructions that have
// a role, from 1. The agents of a thread's own cluster are few, and have a plain vector. Those of other clusters have
// a persistent trie, so that a counter that every block increments costs each block only a path.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace warpsmith::emulator::races {

using Time = uint32_t;

// A time for each agent of one cluster.
class Times {
 public:
  Time operator[](uint32_t agent) const { return agent < times_.size() ? times_[agent] : 0; }
  bool empty() const { return times_.empty(); }
  bool covers(const Times& other) const;

  void raise(uint32_t agent, Time time);
  void join(const Times& other);
  void clear() { times_.clear(); }

 private:
  std::vector<Time> times_;
};

// Times for any number of clusters. A copy shares all of its nodes.
class RemoteTimes {
 public:
  const Times* find(uint32_t cluster) const;
  Time at(uint32_t cluster, uint32_t agent) const {
    const Times* times = root_ ? find(cluster) : nullptr;
    return times != nullptr ? (*times)[agent] : 0;
  }
  bool empty() const { return root_ == nullptr; }

  void join(const RemoteTimes& other) {
    if (other.root_ && other.root_ != root_) join(other.root_);
  }
  void join(uint32_t cluster, const Times& times);

 private:
  struct Node;
  using Link = std::shared_ptr<const Node>;

  void join(const Link& other);
  static const Link& joined(const Link& a, const Link& b, Link& made);

  Link root_;
};

struct Clock {
  Times local;
  RemoteTimes remote;
};

// What a warp, a barrier or a flag knows of other agents' accesses. Synchronisation passes on all of it.
struct Knowledge {
  Clock ordered;         // they happen before
  Clock proxy_fenced;    // and a proxy fence came after them
  Times released;        // and a fence of the device's scope came after them
  RemoteTimes acquired;  // and no cache has what they overwrote

  void join(const Knowledge& other);
  void clear();
};

}  // namespace warpsmith::emulator::races
