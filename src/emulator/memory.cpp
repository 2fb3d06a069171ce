#include "emulator/memory.h"

namespace warpsmith::emulator {
namespace {

std::string describe(const Warp& warp, Space space, uint64_t address) {
  if (space == Space::Generic) {
    space = space_of(warp, address);
    if (space != Space::Global)
      address = space == Space::Local ? address - kLocalWindow : address - warp.device().shared_window();
  }
  if (space == Space::Global) return warp.device().describe(address);
  if (space == Space::Local) {
    return fmt::format("local address {:#x} (the stack runs from {:#x} to {:#x})", address,
                       kStackTop - warp.device().stack_bytes(), kStackTop);
  }
  const uint32_t reserved = warp.device().target.shared.reserved_bytes;
  return fmt::format("shared address {:#x} (the block's {} bytes start at {:#x})", address,
                     warp.block->shared.size() - reserved, warp.block->rank * kWindowBytes + reserved);
}

uint8_t* find_shared(Block& block, uint64_t offset, uint64_t size) {
  return offset + size <= block.shared.size() ? &block.shared[offset] : nullptr;
}

uint8_t* find_local(Warp& warp, uint32_t lane, uint64_t address, uint64_t size) {
  const uint32_t stack_bytes = warp.device().stack_bytes();
  if (address + size > kStackTop || address < kStackTop - stack_bytes) return nullptr;
  if (warp.stacks.empty()) {
    warp.stacks.resize(size_t{kLanes} * stack_bytes);
    fill_with_garbage(warp.stacks.data(), warp.stacks.size());
  }
  return &warp.stacks[size_t{lane} * stack_bytes + address - (kStackTop - stack_bytes)];
}

uint8_t* find(Warp& warp, uint32_t lane, Space space, uint64_t address, uint64_t size, Use use) {
  if (space == Space::Generic) {
    space = space_of(warp, address);
    if (space != Space::Global)
      address = space == Space::Local ? address - kLocalWindow : address - warp.device().shared_window();
  }
  const uint64_t rank = address / kWindowBytes;
  switch (space) {
    case Space::Shared:
      return rank == 0 || rank == warp.block->rank ? find_shared(*warp.block, address % kWindowBytes, size) : nullptr;
    case Space::Cluster:
      if (rank >= warp.cluster().blocks.size()) return nullptr;
      if (warp.cluster().blocks[rank].live_warps == 0) fault(lane, "block {} of the cluster has exited", rank);
      return find_shared(warp.cluster().blocks[rank], address % kWindowBytes, size);
    case Space::Local: return find_local(warp, lane, address, size);
    default: return warp.device().find(address, size, use);
  }
}

// The launch's own descriptor is 0, and those that createpolicy makes have only bit 60 set in their top three bits.
bool is_descriptor(uint64_t value) { return value == 0 || value >> 60 == 1; }

}  // namespace

Space space_of(const Warp& warp, uint64_t address) {
  if (address - kLocalWindow < kWindowBytes) return Space::Local;
  if (high_word(address) != high_word(kSharedWindow)) return Space::Global;
  if (!warp.device().target.features.clusters)
    return address - kPlainSharedWindow < kWindowBytes ? Space::Shared : Space::Global;
  return low_word(address) / kWindowBytes == warp.block->rank ? Space::Shared : Space::Cluster;
}

uint8_t* locate_slowly(Warp& warp, uint32_t lane, Space space, uint64_t address, uint64_t size, Use use) {
  if (uint8_t* bytes = find(warp, lane, space, address, size, use)) return bytes;
  fault(lane, "out of bounds: a {} of {} bytes at {}", use == Use::Read ? "read" : "write", size,
        describe(warp, space, address));
}

void misaligned(const Warp& warp, uint32_t lane, Space space, uint64_t address, uint32_t alignment) {
  fault(lane, "misaligned: {} is not a multiple of {}", describe(warp, space, address), alignment);
}

std::array<uint8_t*, kLanes> locate_loads(Warp& warp, Mask lanes, Space space, std::array<uint64_t, kLanes> addresses,
                                          uint32_t size) {
  std::array<uint8_t*, kLanes> bytes{};
  for (const uint32_t lane : LanesOf(lanes)) {
    bytes[lane] = locate_unobserved(warp, lane, space, addresses[lane], size, size, Use::Read);
  }
  if (space == Space::Shared) {
    for (uint64_t& address : addresses) address = in_cluster(warp, address);
  }
  warp.observer->load(warp, {addresses, bytes, lanes, size, space == Space::Shared ? Space::Cluster : space});
  return bytes;
}

Address::Address(Decoder& d, Space space) : wide_(space == Space::Global || space == Space::Generic) {
  shift_ = std::array{0, 0, 2, 3, 4}[d.suffix({"", "U32", "X4", "X8", "X16"}, 0)];
  const isa::Operand& operand = d.operand(isa::Kind::Mem);
  const bool pair = (operand.flags & isa::Operand::kWide) != 0;
  low_ = d.registers(isa::Kind::R, operand.reg, pair ? 2 : 1);
  if (pair) high_.first = low_.first + low_.stride;
  wide_ |= pair;
  if (operand.ureg != isa::kAbsent) uniform_ = d.registers(isa::Kind::UR, operand.ureg, wide_ ? 2 : 1);
  if (operand.desc != isa::kAbsent) descriptor_ = d.registers(isa::Kind::UR, operand.desc, 2);
  offset_ = static_cast<int32_t>(operand.value);
}

std::array<uint64_t, kLanes> Address::all(const Warp& warp) const {
  if (descriptor_ && !is_descriptor(descriptor_->uniform_pair(warp))) {
    fault("desc[] holds {:#x}, which is no memory descriptor", descriptor_->uniform_pair(warp));
  }
  const uint64_t base = (wide_ ? uniform_.uniform_pair(warp) : uniform_.uniform(warp)) + offset_;
  const uint64_t mask = wide_ ? ~uint64_t{0} : ~0U;
  const Row& low = low_.row(warp);
  const Row& high = high_.row(warp);
  std::array<uint64_t, kLanes> addresses;
  for (uint32_t lane = 0; lane < kLanes; ++lane)
    addresses[lane] = ((join(low[lane], high[lane]) << shift_) + base) & mask;
  return addresses;
}

Input take_uniform_block(Decoder& d, uint32_t words) {
  return d.registers(isa::Kind::UR, d.operand(isa::Kind::Mem).ureg, words);
}

void ignore_cache_modifiers(Decoder& d) {
  d.ignore({"E", "EF", "EN", "EL", "LU", "EU", "NA", "LTC64B", "LTC128B", "LTC256B", "CONSTANT", "STRONG", "MMIO",
            "CTA", "SM", "GPU", "SYS"});
}

DataSize take_size(Decoder& d) {
  const int size = d.choose({"U8", "S8", "U16", "S16", "32", "", "64", "", "128"}, 4);
  return {1U << (size / 2), size % 2 == 1};
}

Value value_of(const Warp& warp, uint32_t lane, const Input& input, uint32_t words) {
  Value value{};
  for (uint32_t i = 0; i < words; ++i) value[i] = input.row(warp, i)[lane];
  return value;
}

}  // namespace warpsmith::emulator
