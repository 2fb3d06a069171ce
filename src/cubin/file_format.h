// The container that holds a module. It is independent of the target: the code inside is the same in both.
#pragma once

#include <cstdint>

namespace warpsmith::cubin {

// The values are the CUDA releases that write each. CUDA 13's tools and drivers read both, CUDA 12's only their own.
enum class FileFormat : uint8_t { Cuda12 = 12, Cuda13 = 13 };

}  // namespace warpsmith::cubin
