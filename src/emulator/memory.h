// Addresses, and the checks that every access goes through.
#pragma once

#include "emulator/decoder.h"

namespace warpsmith::emulator {

// What a generic address points into: Global, Shared, Cluster (another block's) or Local.
Space space_of(const Warp& warp, uint64_t address);

uint8_t* locate_slowly(Warp& warp, uint32_t lane, Space space, uint64_t address, uint64_t size, Use use);
[[noreturn]] void misaligned(const Warp& warp, uint32_t lane, Space space, uint64_t address, uint32_t alignment);

// Like locate(), but no observer hears of it.
inline uint8_t* locate_unobserved(Warp& warp, uint32_t lane, Space space, uint64_t address, uint64_t size,
                                  uint32_t alignment, Use use) {
  if ((address & (alignment - 1)) != 0) misaligned(warp, lane, space, address, alignment);
  if (space == Space::Global) {
    if (uint8_t* bytes = warp.device().find(address, size, use)) return bytes;
  } else if (space == Space::Shared && address + size <= warp.block->shared.size()) {
    return &warp.block->shared[address];
  }
  return locate_slowly(warp, lane, space, address, size, use);
}

// An address in the block's own shared memory, as any block of the cluster would name it.
inline uint64_t in_cluster(const Warp& warp, uint64_t shared_address) {
  return warp.block->rank * kWindowBytes + shared_address % kWindowBytes;
}

// Gives an observer the access, with an address that means the same to every thread of the cluster.
inline uint8_t* observe(Warp& warp, Access access) {
  if (access.space == Space::Generic) {
    access.space = space_of(warp, access.address);
    if (access.space != Space::Global)
      access.address -= access.space == Space::Local ? kLocalWindow : warp.device().shared_window();
  }
  if (access.space == Space::Shared) {
    access.space = Space::Cluster;
    access.address = in_cluster(warp, access.address);
  }
  return warp.observer->access(warp, access);
}

// The bytes that a lane accesses. Faults if they are out of bounds or misaligned.
inline uint8_t* locate(Warp& warp, uint32_t lane, Space space, uint64_t address, uint64_t size, uint32_t alignment,
                       Use use) {
  uint8_t* bytes = locate_unobserved(warp, lane, space, address, size, alignment, use);
  if (warp.observer == nullptr) [[likely]] {
    return bytes;
  }
  return observe(warp, {address, bytes, low_word(size), static_cast<uint8_t>(lane), space, use});
}

// What locate() gives for each of `lanes`, when they read `size` aligned bytes. An observer hears of them in one call.
// Precondition: there is an observer, and the space is Global or Shared.
std::array<uint8_t*, kLanes> locate_loads(Warp& warp, Mask lanes, Space space, std::array<uint64_t, kLanes> addresses,
                                          uint32_t size);

// A memory operand.
class Address {
 public:
  // Global and generic addresses have 64 bits, and the others 32.
  Address(Decoder& d, Space space);

  // Each lane's address. Faults if the descriptor's registers hold no descriptor.
  std::array<uint64_t, kLanes> all(const Warp& warp) const;
  int32_t offset() const { return offset_; }

 private:
  Input low_;
  Input high_;
  Input uniform_;
  std::optional<Input> descriptor_;
  int32_t offset_ = 0;
  bool wide_;
  uint32_t shift_ = 0;  // of the register
};

// The run of uniform registers that an operand such as [UR4] names.
Input take_uniform_block(Decoder& d, uint32_t words);
// Eviction, prefetching and scope change no result here: there are no caches, and the host orders more than the GPU.
void ignore_cache_modifiers(Decoder& d);

struct DataSize {
  uint32_t bytes;
  bool is_signed;

  uint32_t words() const { return (bytes + 3) / 4; }
};
DataSize take_size(Decoder& d);

// One lane's value, of up to 16 bytes.
using Value = std::array<uint32_t, 4>;
Value value_of(const Warp& warp, uint32_t lane, const Input& input, uint32_t words);

}  // namespace warpsmith::emulator
