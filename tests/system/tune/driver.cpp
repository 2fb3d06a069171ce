// A stand-in for libcuda.so.1 that runs kernels on the emulator. Device memory is host memory.
//
// Its clock is a fiction that the tests can steer. A kernel takes 100 us, plus 10 for each register that it declares,
// and half of that if it has the modifier named in FAST. One with the modifier in FAULT faults, one with that in WRONG
// leaves another result, and one with that in HANG never returns.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <utility>

#include "emulator/emulator.h"
#include "isa/codec.h"

namespace {

using namespace warpsmith;  // NOLINT(google-build-using-namespace)

constexpr int kInvalidValue = 1, kNotFound = 500, kIllegalAddress = 700;

struct Function {
  const cubin::Module* module;
  const cubin::Function* image;
};

struct Config {
  launch::Dim3 grid, block;
  uint32_t dynamic_shared;
};

std::map<uint8_t*, size_t, std::greater<>> allocations;
float now = 0;
int status = 0;

bool has_modifier(const cubin::Function& kernel, const char* variable) {
  const char* name = std::getenv(variable);
  if (name == nullptr) return false;
  const auto mod = static_cast<isa::Mod>(std::ranges::find(isa::kModNames, name) - std::begin(isa::kModNames));
  return std::ranges::any_of(kernel.code,
                             [mod](const isa::Word& word) { return isa::decode(word, 0)->opcode.has(mod); });
}

auto holder(uint8_t* address) {
  const auto found = allocations.lower_bound(address);
  return found != allocations.end() && address < found->first + found->second ? found : allocations.end();
}

void emulate(const Function& function, const Config& config, void** arguments) {
  launch::Launch launch{function.image->name, config.grid, config.block, {}, config.dynamic_shared};
  std::vector<uint8_t*> bases;
  for (uint32_t i = 0; i < function.image->parameters.size(); ++i) {
    auto* bytes = static_cast<uint8_t*>(arguments[i]);
    launch.parameters.emplace_back(bytes, bytes + function.image->parameters[i].size);
    uint8_t* address = nullptr;
    if (launch.parameters.back().size() == sizeof address) std::memcpy(&address, bytes, sizeof address);
    const auto found = holder(address);
    if (found == allocations.end()) continue;
    const auto buffer = static_cast<uint32_t>(std::ranges::find(bases, found->first) - bases.begin());
    if (buffer == bases.size()) {
      bases.push_back(found->first);
      launch.buffers.emplace_back(found->first, found->first + found->second);
    }
    launch.pointers.push_back({i, 0, buffer, address - found->first});
  }
  emulator::run(*function.module, launch, {.threads = 1});
  if (has_modifier(*function.image, "WRONG")) launch.buffers[0][launch.pointers[0].offset] ^= 1;
  for (size_t i = 0; i < bases.size(); ++i) std::ranges::copy(launch.buffers[i], bases[i]);
}

template <typename T, typename V>
int give(T* out, V value) {
  *out = value;
  return status;
}

int copy(void* to, const void* from, size_t size) {
  std::memcpy(to, from, size);
  return status;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuInit() { return 0; }
int cuCtxSetCurrent() { return 0; }
int cuFuncSetAttribute() { return 0; }
int cuModuleUnload() { return 0; }
int cuDevicePrimaryCtxRelease_v2() { return 0; }
int cuCtxSynchronize() { return status; }
int cuDriverGetVersion(int* version) { return give(version, 13000); }
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGet(int* device) { return give(device, 0); }
int cuCtxGetDevice(int* device) { return give(device, 0); }
int cuDeviceGetAttribute(int* value, int id) { return give(value, id == 75 ? 9 : id == 38 ? 64 : id == 16 ? 1 : 0); }
int cuDeviceGetName(char* name) { return copy(name, "Emulated", sizeof "Emulated"); }
int cuDevicePrimaryCtxRetain(void** context) { return give(context, &now); }
int cuGetErrorString(int, const char** text) { return give(text, "an illegal memory access was encountered"); }
int cuStreamIsCapturing(void* stream, int* capturing) {
  return give(capturing, reinterpret_cast<uintptr_t>(stream) > 2);
}

int cuMemAlloc_v2(uint8_t** address, size_t size) {
  allocations[*address = new uint8_t[size]()] = size;
  return status;
}

int cuMemFree_v2(uint8_t* address) {
  allocations.erase(address);
  delete[] address;
  return status;
}

int cuMemGetAddressRange_v2(uint8_t** base, size_t* size, uint8_t* address) {
  const auto found = holder(address);
  return found == allocations.end() ? kNotFound : give(base, found->first) | give(size, found->second);
}

int cuMemsetD8_v2(void* to, uint8_t value, size_t size) {
  std::memset(to, value, size);
  return status;
}

int cuMemsetD8Async(void* to, uint8_t value, size_t size) { return cuMemsetD8_v2(to, value, size); }
int cuMemcpyHtoD_v2(void* to, const void* from, size_t size) { return copy(to, from, size); }
int cuMemcpyDtoH_v2(void* to, const void* from, size_t size) { return copy(to, from, size); }
int cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t size) { return copy(to, from, size); }

int cuEventCreate(float** event) { return give(event, new float); }
int cuEventRecord(float* event) { return give(event, std::exchange(now, 0)); }
int cuEventElapsedTime(float* milliseconds, const float*, const float* end) { return give(milliseconds, *end / 1000); }

// The reader looks only where the file's own headers point.
int cuModuleLoadData(cubin::Module** module, const uint8_t* image) {
  return give(module, new cubin::Module(cubin::read({image, size_t{1} << 24})));
}

int cuModuleGetFunction(Function** function, const cubin::Module* module, const char* name) {
  return give(function, new Function{module, &module->kernel(name)});
}

int cuFuncGetName(const char** name, const Function* function) { return give(name, function->image->name.c_str()); }

int cuFuncGetParamInfo(const Function* function, size_t index, size_t* offset, size_t* size) {
  const std::vector<cubin::Parameter>& all = function->image->parameters;
  return index < all.size() ? give(offset, all[index].offset) | give(size, all[index].size) : kInvalidValue;
}

int cuLaunchKernelEx(const Config* config, const Function* function, void** arguments) try {
  if (has_modifier(*function->image, "HANG")) pause();
  if (has_modifier(*function->image, "FAULT")) status = kIllegalAddress;
  if (status == 0) emulate(*function, *config, arguments);
  now +=
      static_cast<float>(100 + 10 * function->image->registers) / (has_modifier(*function->image, "FAST") ? 2.F : 1.F);
  return 0;
} catch (const std::exception&) {
  status = kIllegalAddress;
  return 0;
}

int cuLaunchKernel(const Function* function, uint32_t gx, uint32_t gy, uint32_t gz, uint32_t bx, uint32_t by,
                   uint32_t bz, uint32_t shared, void*, void** arguments) {
  const Config config{{gx, gy, gz}, {bx, by, bz}, shared};
  return cuLaunchKernelEx(&config, function, arguments);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
