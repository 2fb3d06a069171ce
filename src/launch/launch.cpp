#include "launch/launch.h"

#include <algorithm>
#include <cstring>

#include "machine/machine.h"
#include "support/error.h"

namespace warpsmith::launch {
namespace {

constexpr Dim3 kMaxGrid{0x7fffffff, 65535, 65535};

std::string describe(const Dim3& size) { return fmt::format("{},{},{}", size[0], size[1], size[2]); }

void check_range(std::string_view what, const Dim3& size, const Dim3& limit) {
  for (size_t axis = 0; axis < 3; ++axis) {
    if (size[axis] == 0 || size[axis] > limit[axis]) {
      fail("the {} {} is not between 1,1,1 and {}", what, describe(size), describe(limit));
    }
  }
}

void check_block(const Launch& launch, const cubin::Function& kernel, const machine::Machine& machine) {
  check_range("block", launch.block, kMaxBlock);
  const uint64_t threads = volume(launch.block);
  const uint64_t limit = std::min<uint64_t>(machine.max_block_threads, volume(kernel.max_threads.value_or(kMaxBlock)));
  if (threads > limit) fail("the block has {} threads, and '{}' takes at most {}", threads, kernel.name, limit);
  if (kernel.required_threads && launch.block != *kernel.required_threads) {
    fail("'{}' needs the block {}, not {}", kernel.name, describe(*kernel.required_threads), describe(launch.block));
  }
  if (machine::occupancy(machine, {kernel.registers, static_cast<uint32_t>(threads)}).blocks == 0) {
    fail("{} threads with {} registers each do not fit one multiprocessor", threads, kernel.registers);
  }
  const uint64_t shared = uint64_t{kernel.shared_bytes} + launch.dynamic_shared;
  if (shared > machine.max_block_shared_bytes)
    fail("{} bytes of shared memory are over the limit of {}", shared, machine.max_block_shared_bytes);
}

void check_cluster(const Launch& launch, const cubin::Function& kernel, uint32_t max_blocks) {
  const std::optional<Dim3>& cluster = launch.cluster ? launch.cluster : kernel.required_cluster;
  if (!cluster) {
    if (kernel.explicit_cluster) fail("'{}' needs a cluster size", kernel.name);
    return;
  }
  check_range("cluster", *cluster, {max_blocks, max_blocks, max_blocks});
  if (kernel.required_cluster && *cluster != *kernel.required_cluster) {
    fail("'{}' needs the cluster {}, not {}", kernel.name, describe(*kernel.required_cluster), describe(*cluster));
  }
  const uint64_t limit = kernel.max_cluster_rank != 0 ? kernel.max_cluster_rank : max_blocks;
  if (volume(*cluster) > limit) fail("the cluster {} has more than {} blocks", describe(*cluster), limit);
  for (size_t axis = 0; axis < 3; ++axis) {
    if (!kernel.blocks_are_clusters && launch.grid[axis] % (*cluster)[axis] != 0) {
      fail("the grid {} is not a multiple of the cluster {}", describe(launch.grid), describe(*cluster));
    }
  }
}

void check_parameters(const Launch& launch, const cubin::Function& kernel) {
  if (launch.parameters.size() != kernel.parameters.size()) {
    fail("'{}' takes {} arguments, not {}", kernel.name, kernel.parameters.size(), launch.parameters.size());
  }
  for (size_t i = 0; i < launch.parameters.size(); ++i) {
    if (launch.parameters[i].size() != kernel.parameters[i].size) {
      fail("argument {} of '{}' takes {} bytes, not {}", i + 1, kernel.name, kernel.parameters[i].size,
           launch.parameters[i].size());
    }
  }
  for (const Pointer& pointer : launch.pointers) {
    if (pointer.parameter >= launch.parameters.size() ||
        pointer.at + sizeof(uint64_t) > launch.parameters[pointer.parameter].size()) {
      fail("a pointer at byte {} of parameter {} lies outside the parameters", pointer.at, pointer.parameter);
    }
    if (pointer.buffer >= launch.buffers.size()) fail("a pointer names buffer {}, which is missing", pointer.buffer);
  }
}

}  // namespace

Dim3 grid_of_blocks(const Launch& launch, const cubin::Function& kernel) {
  Dim3 grid = launch.grid;
  for (size_t axis = 0; axis < 3 && kernel.blocks_are_clusters && kernel.required_cluster; ++axis) {
    grid[axis] = std::min<uint64_t>(uint64_t{grid[axis]} * (*kernel.required_cluster)[axis], UINT32_MAX);
  }
  return grid;
}

void check(const Launch& launch, const cubin::Function& kernel, const target::Target& target) {
  check_range("grid", grid_of_blocks(launch, kernel), kMaxGrid);
  check_block(launch, kernel, target.machine);
  check_cluster(launch, kernel, target.max_cluster_blocks);
  check_parameters(launch, kernel);
}

Bytes pack_parameters(const Launch& launch, const cubin::Function& kernel, std::span<const uint64_t> addresses) {
  Bytes packed(kernel.parameter_bytes());
  for (size_t i = 0; i < launch.parameters.size(); ++i) {
    std::copy(launch.parameters[i].begin(), launch.parameters[i].end(), packed.begin() + kernel.parameters[i].offset);
  }
  for (const Pointer& pointer : launch.pointers) {
    const uint64_t address = addresses[pointer.buffer] + pointer.offset;
    std::memcpy(&packed[kernel.parameters[pointer.parameter].offset + pointer.at], &address, sizeof address);
  }
  return packed;
}

}  // namespace warpsmith::launch
