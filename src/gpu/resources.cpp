#include "gpu/resources.h"

#include <algorithm>
#include <thread>

namespace warpsmith::gpu {
namespace {

uint64_t bytes_to_flush(const Driver& driver) {
  constexpr int kL2Bytes = 38;  // a CUdevice_attribute
  constexpr uint64_t kCachesWritten = 5;
  int device = 0, bytes = 0;
  driver.call("cuCtxGetDevice", &device);
  driver.call("cuDeviceGetAttribute", &bytes, kL2Bytes, device);
  return kCachesWritten * bytes;
}

}  // namespace

Allocation::Allocation(const Driver& driver, uint64_t size) : Resource(driver), size(std::max<uint64_t>(size, 8)) {
  driver.call("cuMemAlloc_v2", &address, this->size);
}

Module::Module(const Driver& driver, const void* image) : Resource(driver) {
  driver.call("cuModuleLoadData", &handle, image);
}

Module::~Module() {
  if (handle != nullptr) driver_.attempt("cuModuleUnload", handle);
}

Handle Module::function(const std::string& name) const {
  Handle function = nullptr;
  driver_.call("cuModuleGetFunction", &function, handle, name.c_str());
  return function;
}

Event::Event(const Driver& driver) : Resource(driver) { driver.call("cuEventCreate", &handle, 0U); }

std::optional<int> Event::wait(Seconds patience) const {
  constexpr int kNotReady = 600;
  constexpr auto kSpin = std::chrono::milliseconds(2);
  constexpr auto kNap = std::chrono::microseconds(100);
  for (const auto start = std::chrono::steady_clock::now();;) {
    // The clock is read first, or a thread that was suspended after asking would give up on work that has finished.
    const auto waited = std::chrono::steady_clock::now() - start;
    if (const int status = driver_.attempt("cuEventQuery", handle); status != kNotReady) return status;
    if (waited >= patience) return std::nullopt;
    if (waited > kSpin) std::this_thread::sleep_for(kNap);
  }
}

double Stopwatch::microseconds() const {
  constexpr double kShortest = 0.001;
  float milliseconds = 0;
  driver_.call("cuEventElapsedTime", &milliseconds, start_.handle, stop_.handle);
  return std::max(1000.0 * milliseconds, kShortest);
}

CacheFlusher::CacheFlusher(const Driver& driver) : Resource(driver), scratch(driver, bytes_to_flush(driver)) {}

void CacheFlusher::flush() const {
  driver_.call("cuMemsetD8Async", scratch.address, uint8_t{0}, scratch.size, Handle{});
}

}  // namespace warpsmith::gpu
