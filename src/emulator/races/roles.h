// What each instruction of a kernel means to PTX's memory model.
//
// Machine code says less than PTX does: a volatile access to shared memory is a plain LDS, and __syncwarp() may be
// nothing at all. The compiler's marks fill that gap. For code without them, every doubt goes to the program.
#pragma once

#include <vector>

#include "cubin/module.h"

namespace warpsmith::emulator::races {

// The asynchronous operations of a warp finish in order within each of these.
enum class Queue : uint8_t {
  None,
  Copies,      // cp.async
  BulkStores,  // cp.async.bulk to global memory
  Mmas,        // wgmma
  Signals,     // those that end by signalling an mbarrier: one queue for each mbarrier, from here on
};

struct Role {
  enum class Kind : uint8_t {
    None,
    Access,
    Atomic,
    Reduction,  // an atomic that gives no value, and so acquires nothing
    MbarrierInit,
    CopiesArrive,  // cp.async.mbarrier.arrive
    BlockFence,
    DeviceFence,
    Acquire,  // makes weak loads see what other blocks have released
    ProxyFence,
    MmaWait,
    Other,  // it only gathers lanes, or tells the observer itself what it does
  };

  Kind kind = Kind::None;
  Queue queue = Queue::None;
  bool strong = false;
  bool strong_in_shared = false;  // if it turns out to access shared memory
  bool device_scope = false;
  bool may_be_global = false;
  bool gathers = false;  // its lanes have synchronised with their warp, before it and after
  bool follows_warp_barrier = false;

  bool is_atomic() const { return kind == Kind::Atomic || kind == Kind::Reduction; }
  // Whether it goes through the asynchronous proxy.
  bool needs_proxy_fence() const { return queue > Queue::Copies; }
};

class Roles {
 public:
  Roles(const cubin::Function& kernel, const target::Target& target);

  // The place after the last instruction has one too.
  const Role& operator[](uint32_t pc) const { return roles_[pc]; }

  bool lockstep = true;     // a warp's instructions count as ordered, whichever lanes run them
  bool has_queues = false;  // it has asynchronous accesses
  bool has_fences = false;  // without one, no flag or lock orders anything

 private:
  std::vector<Role> roles_;
};

}  // namespace warpsmith::emulator::races
