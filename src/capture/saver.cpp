#include "capture/saver.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "capture/request.h"
#include "jit/digest.h"
#include "support/error.h"
#include "support/file.h"

namespace warpsmith::capture {

constexpr size_t kMostBuffers = 256;

Saver::Saver(std::string folder, launch::Launch launch, std::string module, const std::vector<std::string>& flags,
             uint64_t most_bytes)
    : folder_(std::move(folder)),
      case_{.name = launch.kernel, .module = std::move(module), .launch = std::move(launch)} {
  const auto names_gpu = [](const std::string& flag) { return flag.starts_with("--gpu-name="); };
  if (std::ranges::none_of(flags, names_gpu)) case_.options.emplace_back("--gpu-name=sm_90a");
  std::ranges::remove_copy(flags, std::back_inserter(case_.options), "--verbose");
  find_pointers(most_bytes);
  save_memory(&launch::RecordedBuffer::before);
}

std::string Saver::finish() {
  save_memory(&launch::RecordedBuffer::after);
  return launch::format_case(case_, folder_);
}

void Saver::find_pointers(uint64_t most_bytes) {
  uint64_t total = 0;
  for_each_word(case_.launch, [&](uint32_t parameter, uint32_t at, uint64_t address) {
    uint64_t base = 0, size = 0;
    if (driver().attempt("cuMemGetAddressRange_v2", &base, &size, address) != 0) return;
    const auto buffer = static_cast<uint32_t>(std::ranges::find(bases_, base) - bases_.begin());
    if (buffer == bases_.size()) {
      bases_.push_back(base);
      case_.buffers.push_back({size});
      total += size;
    }
    case_.launch.pointers.push_back({parameter, at, buffer, static_cast<int64_t>(address - base)});
    std::memset(&case_.launch.parameters[parameter][at], 0, sizeof address);
  });
  if (bases_.empty()) fail("no argument points to device memory");
  if (bases_.size() > kMostBuffers) fail("it points into more than {} allocations", kMostBuffers);
  if (total > most_bytes) fail("the allocations that it points into exceed --max-mib");
}

// Files are named by their contents, so memory that has not changed is stored once.
void Saver::save_memory(std::string launch::RecordedBuffer::*path) {
  if (const int status = driver().attempt("cuCtxSynchronize")) fail("the GPU reported CUDA error {}", status);
  for (size_t i = 0; i < bases_.size(); ++i) {
    std::string bytes(case_.buffers[i].size, 0);
    if (driver().attempt("cuMemcpyDtoH_v2", bytes.data(), bases_[i], bytes.size()) != 0) {
      fail("its memory cannot be read");
    }
    const std::string& file = case_.buffers[i].*path = fmt::format("{}{}/{}", folder_, kBlobs, jit::digest({bytes}));
    if (access(file.c_str(), F_OK) != 0) write_file(file, bytes);
  }
}

}  // namespace warpsmith::capture
