#include "qualify/hazards/placed_waits.h"

#include "qualify/hazards/kernel.h"
#include "qualify/hazards/random_program.h"

namespace warpsmith::qualify {

std::vector<uint32_t> compare_placed_waits(const gpu::Gpu& gpu, uint32_t number) {
  constexpr unsigned kLength = 300;
  Kernel kernel(gpu.target(), number % 4 == 2 ? 32 : 1024);
  const auto yielding = static_cast<sass::Yielding>((number + number / 4) % 4);
  const uint32_t first_seed = number * kProgramsInKernel;
  for (uint32_t i = 0; i < kProgramsInKernel; ++i) {
    const std::vector<isa::Instruction> code = RandomProgram(first_seed + i, gpu.target().arch).make(kLength);
    for (const bool serialise : {true, false}) {
      kernel.append_placed(code, {serialise, {}, yielding});
      kernel.store_result();
    }
  }
  const std::vector<Lanes> results = kernel.run(gpu, number);
  std::vector<uint32_t> differing;
  for (size_t i = 0; i < kProgramsInKernel; ++i) {
    if (results[2 * i] != results[2 * i + 1]) differing.push_back(first_seed + i);
  }
  return differing;
}

}  // namespace warpsmith::qualify
