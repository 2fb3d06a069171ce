// How race tracking and profiling watch a cluster run. Instructions tell the observer only what it cannot see from
// outside: each access, through `locate` or `locate_loads`, and what happens at barriers.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "emulator/device.h"

namespace warpsmith::emulator {

struct Cluster;
struct Warp;

// Runs an instruction for the active lanes whose guard holds.
using Handler = std::function<void(Warp&, Mask)>;

enum class Space : uint8_t {
  Global,
  Shared,   // of this block
  Cluster,  // shared memory of the block whose rank is in the top byte
  Local,
  Generic,
};

// One lane's access, which is in bounds and has not happened yet.
struct Access {
  uint64_t address;
  uint8_t* bytes;
  uint32_t size;
  uint8_t lane;
  Space space;  // Global, Cluster or Local
  Use use;
};

// The accesses of one load instruction, each aligned to its size. A call for each lane would cost more than the load.
struct Loads {
  const std::array<uint64_t, kLanes>& addresses;
  std::array<uint8_t*, kLanes>& bytes;
  Mask lanes;
  uint32_t size;  // a power of two, up to 16
  Space space;    // Global or Cluster
};

// Only one host thread calls it. A barrier, of any kind, is known by the address of its state.
class Observer {
 public:
  virtual ~Observer() = default;

  // The cluster is about to run from its start.
  virtual void start(Cluster& cluster) = 0;
  // Must call `run`, unless `lanes` is empty.
  virtual void execute(Warp& warp, uint32_t pc, Mask lanes, const Handler& run) = 0;
  // Gives the bytes for the instruction to use, which must last until the cluster has finished.
  virtual uint8_t* access(Warp& warp, const Access& access) = 0;
  // Does what access() would do for each lane in turn, and leaves the results in `loads.bytes`.
  virtual void load(Warp& warp, const Loads& loads) {
    for (const uint32_t lane : LanesOf(loads.lanes)) {
      loads.bytes[lane] = access(warp, {loads.addresses[lane], loads.bytes[lane], loads.size,
                                        static_cast<uint8_t>(lane), loads.space, Use::Read});
    }
  }
  // Each lane's source address in an LDGSTS, even where it reads nothing.
  virtual void copy_from(std::span<const uint64_t> /*sources*/) {}

  virtual void arrive(Warp& /*warp*/, const void* /*barrier*/) {}
  // A warp that exits arrives at its block and at its cluster. `exits` is the one whose arrivals count too, or null.
  virtual void complete(const void* /*barrier*/, const void* /*exits*/) {}
  // The warp runs nothing more until the barrier has completed, if it has not just done so.
  virtual void wait(Warp& /*warp*/, const void* /*barrier*/) {}
  // An asynchronous operation will signal an mbarrier. Gives what to call just before it does, if anything.
  virtual std::function<void()> will_signal(Warp& /*warp*/, const void* /*barrier*/, uint32_t /*address*/) {
    return nullptr;
  }
  // malloc gave these bytes.
  virtual void allocate(uint64_t /*address*/, uint64_t /*size*/) {}

  // Whether an MMA must work out its product. If not, it leaves its accumulators as they are.
  virtual bool needs_products() const { return true; }
};

// Called on any host thread, for each cluster that is resident at once.
using MakeObserver = std::function<std::unique_ptr<Observer>()>;

}  // namespace warpsmith::emulator
