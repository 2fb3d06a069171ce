// What one warp's request costs in wavefronts of shared memory, and in sectors of global and local memory.
#pragma once

#include "emulator/counting/counts.h"
#include "emulator/observer.h"
#include "isa/opcode.h"

namespace warpsmith::emulator {

// Instructions of one kind are served by the same rules.
enum class Traffic : uint8_t {
  None,
  Load,
  Store,
  Matrices,  // LDSM and STSM
  Atomic,
  Increment,  // ATOMS.POPC.INC, which serves all the lanes at an address at once
  Copy,       // LDGSTS
  Bulk,       // goes past the load and store unit, and is not counted
};

Traffic traffic_of(const isa::Opcode& opcode);

class Request {
 public:
  void clear() { global_.lanes = shared_.lanes = local_.lanes = 0; }
  void add(const Access& access) {
    Part& part = access.space == Space::Global ? global_ : access.space == Space::Local ? local_ : shared_;
    part.lanes |= lane_bit(access.lane);
    part.addresses[access.lane] = access.address;
    part.size = access.size;
  }
  void add_sources(std::span<const uint64_t> sources) { std::ranges::copy(sources, global_.addresses.begin()); }
  void count(Traffic traffic, Counts& counts) const;

  // The lanes that access one space.
  struct Part {
    Mask lanes = 0;
    uint32_t size = 0;
    std::array<uint64_t, kLanes> addresses{};
  };

 private:
  Part global_, shared_, local_;
};

}  // namespace warpsmith::emulator
