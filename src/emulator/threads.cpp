#include "emulator/threads.h"

#include <algorithm>
#include <utility>

#include "emulator/fault.h"

namespace warpsmith::emulator {

void Threads::start(Mask lanes) {
  *this = Threads();
  alive_ = active_ = lanes;
}

uint32_t Threads::place_of(uint32_t lane, bool blocked) const {
  if (contains(active_, lane)) return blocked ? pc - 1 : pc;
  for (const Group& group : ready_) {
    if (contains(group.lanes, lane)) return group.pc;
  }
  return contains(awaiting_exits_, lane) ? parked_pc_[lane] : parked_pc_[lane] - 1;
}

void Threads::branch(Mask lanes, uint32_t target, bool taken_first) {
  if (lanes == active_) {
    pc = target;
  } else if (taken_first) {
    ready_.push_back({active_ & ~lanes, pc});
    active_ = lanes;
    pc = target;
  } else {
    ready_.push_back({lanes, target});
    active_ &= ~lanes;
  }
}

void Threads::exit(Mask lanes) {
  alive_ &= ~lanes;
  active_ &= ~lanes;
  if (alive_ == 0) return;
  for (uint32_t barrier = 0; barrier < kBarriers; ++barrier) {
    members_[barrier] &= ~lanes;
    release_barrier(barrier);
  }
  release_synchronized();
  if (awaiting_exits_ == alive_) wake(std::exchange(awaiting_exits_, 0));
  resume();
}

void Threads::yield(bool break_up) {
  if (break_up) {
    yielded_ |= active_;
    // The active lanes may spin for ever, so a barrier cannot hold the others until nothing else can run.
    Mask excused = synchronizing_ | awaiting_exits_;
    for (const Mask waiting : arrived_) excused |= overtaken_ ? waiting : 0;
    for (uint32_t barrier = 0; barrier < kBarriers; ++barrier) release_barrier(barrier, excused);
  }
  ready_.insert(ready_.begin(), {std::exchange(active_, 0), pc});
  resume();
}

// A group that stops here is not excused. Two that stopped here and at their YIELD in turn would never be so together.
void Threads::give_way() {
  if (!std::exchange(has_yielded_, false)) yield(false);
}

void Threads::wait_at_barrier(uint32_t barrier, Mask lanes) {
  // Lanes in a deeper call have put the barrier aside, so these do not wait for them.
  overtaken_ |= !covers(members_[barrier], lanes);
  if (lanes == active_ && covers(lanes, members_[barrier])) {
    members_[barrier] = 0;
    return;
  }
  park(lanes, pc);
  members_[barrier] |= lanes;
  arrived_[barrier] |= lanes;
  release_barrier(barrier);
  resume(members_[barrier] & ~yielded_);
}

void Threads::set_members(uint32_t barrier, Mask lanes) {
  members_[barrier] = lanes & alive_;
  release_barrier(barrier);
}

void Threads::synchronize(Mask lanes, const Row& masks, Sync kind, uint32_t after) {
  if (kind == Sync::Plain && lanes == alive_ && lanes_holding(masks, kAllLanes, lanes) == lanes) return;
  for (const uint32_t lane : LanesOf(lanes)) {
    if (!contains(masks[lane], lane)) fault(lane, "the thread is not in its own mask {:#010x}", masks[lane]);
    awaited_[lane] = masks[lane];
    after_collective_[lane] = after;
  }
  park(lanes, pc);
  synchronizing_ |= lanes;
  exclusive_ = kind == Sync::Plain ? exclusive_ & ~lanes : exclusive_ | lanes;
  if (kind == Sync::Collective) collective_ |= lanes;
  release_synchronized();
  resume();
}

void Threads::end_collective() {
  if (!covers(collective_, active_)) fault("no WARPSYNC.COLLECTIVE came before");
  const Mask lanes = std::exchange(active_, 0);
  collective_ &= ~lanes;
  for (const uint32_t lane : LanesOf(lanes)) parked_pc_[lane] = after_collective_[lane];
  wake(lanes);
  resume();
}

bool Threads::alone() {
  if (active_ == alive_) return true;
  if (awaiting_exits_ != 0) {
    fault("the warp is diverged: lanes {:#010x} are here, and lanes {:#010x} came without them", active_,
          awaiting_exits_);
  }
  awaiting_exits_ = active_;
  park(active_, pc - 1);
  resume();
  return false;
}

void Threads::park(Mask lanes, uint32_t at) {
  for (const uint32_t lane : LanesOf(lanes)) parked_pc_[lane] = at;
  active_ &= ~lanes;
}

void Threads::wake(Mask lanes) {
  while (lanes != 0) {
    const uint32_t at = parked_pc_[first_lane(lanes)];
    const Mask group = lanes_holding(parked_pc_, at, lanes);
    ready_.push_back({group, at});
    lanes &= ~group;
  }
}

// Lanes that have arrived and are no members wait on a value of the barrier that a BMOV has put aside.
void Threads::release_barrier(uint32_t barrier, Mask excused) {
  const Mask waiting = arrived_[barrier] & members_[barrier];
  if (waiting == 0 || !covers(waiting | yielded_ | excused, members_[barrier])) return;
  arrived_[barrier] &= ~waiting;
  members_[barrier] &= ~waiting;
  overtaken_ |= members_[barrier] != 0;
  wake(waiting);
}

// Lanes that have overtaken others reuse barriers that those still need, and may nest them in another order. Each side
// then waits for the other. ptxas writes such code and the GPU finishes it, so one of the barriers gives way.
void Threads::release_overtaken() {
  for (uint32_t barrier = 0; barrier < kBarriers && ready_.empty(); ++barrier) {
    members_[barrier] &= ~arrived_[barrier];
    wake(std::exchange(arrived_[barrier], 0));
  }
}

void Threads::release_synchronized() {
  Mask together = 0;
  for (Mask rest = synchronizing_; rest != 0;) {
    const uint32_t leader = first_lane(rest);
    const bool collective = contains(collective_, leader);
    const Mask partners = collective ? rest & collective_ : lanes_holding(parked_pc_, parked_pc_[leader], rest);
    const Mask group = lanes_holding(awaited_, awaited_[leader], partners);
    rest &= ~group;
    if (!covers(group, awaited_[leader] & alive_)) continue;
    synchronizing_ &= ~group;
    if (collective) {
      ready_.push_back({group, parked_pc_[leader]});
    } else if ((group & exclusive_) != 0) {
      wake(group);
    } else {
      together |= group;
    }
  }
  wake(together);
}

void Threads::resume(Mask preferred) {
  if (active_ != 0) return;
  // A convergence barrier does not hold lanes back for others that are themselves waiting for the warp.
  if (ready_.empty()) {
    for (uint32_t barrier = 0; barrier < kBarriers; ++barrier)
      release_barrier(barrier, synchronizing_ | awaiting_exits_);
  }
  if (ready_.empty() && overtaken_) release_overtaken();
  if (ready_.empty()) return;
  auto next = std::find_if(ready_.rbegin(), ready_.rend(), [&](Group group) { return (group.lanes & preferred) != 0; });
  if (next == ready_.rend()) next = ready_.rbegin();
  active_ = next->lanes;
  pc = next->pc;
  has_yielded_ = (yielded_ & active_) != 0;
  yielded_ &= ~active_;
  overtaken_ &= active_ != alive_;
  ready_.erase(std::next(next).base());
}

}  // namespace warpsmith::emulator
