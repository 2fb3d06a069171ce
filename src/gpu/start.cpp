#include "gpu/start.h"

namespace warpsmith::gpu {

void LaunchAttribute::apply_to(launch::Launch& launch) const {
  if (id == kCooperative) launch.cooperative = value[0] != 0;
  if (id == kClusterSize && value[0] != 0) launch.cluster = {value[0], value[1], value[2]};
}

void allow(const Driver& driver, Handle function, const launch::Launch& launch) {
  constexpr int kMaxDynamicShared = 8, kAllowLargeClusters = 14;  // CUfunction_attribute
  driver.call("cuFuncSetAttribute", function, kMaxDynamicShared, static_cast<int>(launch.dynamic_shared));
  driver.call("cuFuncSetAttribute", function, kAllowLargeClusters, 1);
}

std::vector<void*> addresses_of(std::vector<Bytes>& parameters) {
  std::vector<void*> addresses;
  for (Bytes& parameter : parameters) addresses.push_back(parameter.data());
  return addresses;
}

void start(const Driver& driver, Handle function, const launch::Launch& launch, std::vector<void*> parameters) {
  driver.check("cuLaunchKernelEx", try_start(driver, function, launch, std::move(parameters)));
}

int try_start(const Driver& driver, Handle function, const launch::Launch& launch, std::vector<void*> parameters,
              Handle stream) {
  std::vector<LaunchAttribute> attributes;
  if (launch.cooperative) attributes.push_back({LaunchAttribute::kCooperative, {1}});
  if (const auto& size = launch.cluster) {
    attributes.push_back({LaunchAttribute::kClusterSize, {(*size)[0], (*size)[1], (*size)[2]}});
  }
  const LaunchConfig config{launch.grid, launch.block,      launch.dynamic_shared,
                            stream,      attributes.data(), static_cast<uint32_t>(attributes.size())};
  return driver.attempt("cuLaunchKernelEx", &config, function, parameters.data(), Handle{});
}

}  // namespace warpsmith::gpu
