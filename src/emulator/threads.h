// Independent thread scheduling: which lanes of a warp run together, and where the others wait.
//
// One group of lanes is active. It runs until it exits, blocks or yields; then the group that was split off last goes
// on. Lanes join again only at a convergence barrier or a WARPSYNC, as on the GPU.
#pragma once

#include <vector>

#include "emulator/lanes.h"

namespace warpsmith::emulator {

class Threads {
 public:
  static constexpr uint32_t kBarriers = 16;

  enum class Sync : uint8_t {
    Plain,       // the lanes must come to the same instruction
    Exclusive,   // and those that named different masks stay apart
    Collective,  // they may come to different ones, and all run what follows one of them, up to an ENDCOLLECTIVE
  };

  void start(Mask lanes);

  uint32_t pc = 0;  // of the active lanes, in instructions; a handler sees the one after its own
  Mask active() const { return active_; }
  Mask alive() const { return alive_; }
  // The instruction at which a lane waits, or else the one that it runs next. `blocked`: the active lanes wait too.
  uint32_t place_of(uint32_t lane, bool blocked) const;

  // Sends some of the active lanes to `target`. If others stay, `taken_first` says which side runs.
  void branch(Mask lanes, uint32_t target, bool taken_first);
  void exit(Mask lanes);
  // Lets another group run. With `break_up`, no convergence barrier waits for the active lanes until they run again.
  void yield(bool break_up);
  // Lets another group run after a poll has failed, unless the loop seems to yield by itself.
  void give_way();

  void join_barrier(uint32_t barrier, Mask lanes) { members_[barrier] |= lanes; }
  void leave_barrier(uint32_t barrier, Mask lanes) { set_members(barrier, members_[barrier] & ~lanes); }
  void wait_at_barrier(uint32_t barrier, Mask lanes);
  Mask members(uint32_t barrier) const { return members_[barrier]; }
  void set_members(uint32_t barrier, Mask lanes);

  // Each lane waits for those in its entry of `masks`. After a collective, it goes on at `after`.
  void synchronize(Mask lanes, const Row& masks, Sync kind, uint32_t after = 0);
  void end_collective();
  bool in_collective() const { return (active_ & collective_) != 0; }

  // Whether the active lanes are all that live. If not, they repeat their instruction once the others have exited.
  bool alone();

 private:
  struct Group {
    Mask lanes;
    uint32_t pc;
  };

  void park(Mask lanes, uint32_t at);
  void wake(Mask lanes);
  void release_barrier(uint32_t barrier, Mask excused = 0);
  void release_synchronized();
  void release_overtaken();
  void resume(Mask preferred = 0);

  Mask alive_ = 0;
  Mask active_ = 0;
  Mask yielded_ = 0;
  bool has_yielded_ = false;  // the active lanes went on from a yield, and have not polled since
  bool overtaken_ = false;  // since the warp was last whole, a convergence barrier has let lanes go without the others
  std::vector<Group> ready_;  // the last runs next
  Row parked_pc_{};

  std::array<Mask, kBarriers> members_{};
  std::array<Mask, kBarriers> arrived_{};

  Mask synchronizing_ = 0;
  Mask exclusive_ = 0;
  Mask collective_ = 0;
  Row awaited_{};
  Row after_collective_{};

  Mask awaiting_exits_ = 0;
};

}  // namespace warpsmith::emulator
