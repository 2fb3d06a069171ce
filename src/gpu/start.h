// Starting a kernel, with the structures of cuLaunchKernelEx.
#pragma once

#include <array>
#include <vector>

#include "gpu/driver.h"
#include "launch/launch.h"

namespace warpsmith::gpu {

// CUlaunchAttribute.
struct LaunchAttribute {
  static constexpr uint32_t kCooperative = 2, kClusterSize = 4;

  uint32_t id;
  alignas(8) std::array<uint32_t, 16> value;

  // Notes it in the launch, if it is one of the two that can change a kernel's results.
  void apply_to(launch::Launch& launch) const;
};

// CUlaunchConfig.
struct LaunchConfig {
  launch::Dim3 grid;
  launch::Dim3 block;
  uint32_t dynamic_shared;
  Handle stream;
  const LaunchAttribute* attributes;
  uint32_t attribute_count;
};

// Raises the function's limits on shared memory and cluster size to what the launch needs.
void allow(const Driver& driver, Handle function, const launch::Launch& launch);

std::vector<void*> addresses_of(std::vector<Bytes>& parameters);

// Queues a launch of this shape on the default stream. `parameters` point to the arguments.
void start(const Driver& driver, Handle function, const launch::Launch& launch, std::vector<void*> parameters);
// The same, but it gives the driver's status instead of throwing.
int try_start(const Driver& driver, Handle function, const launch::Launch& launch, std::vector<void*> parameters,
              Handle stream = nullptr);

}  // namespace warpsmith::gpu
