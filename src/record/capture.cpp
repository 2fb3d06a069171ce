#include "record/capture.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "hook/intercept.h"
#include "hook/modules.h"
#include "jit/digest.h"
#include "launch/recording.h"
#include "record/protocol.h"
#include "support/error.h"
#include "support/file.h"
#include "support/text.h"

namespace warpsmith::record {
namespace {

constexpr size_t kMostBuffers = 256;
constexpr uintptr_t kPackedParameters = 1;  // CU_LAUNCH_PARAM_BUFFER_POINTER

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) fail("{} is not set", name);
  return value;
}

void append(const char* file, const std::string& line) {
  const std::string path = variable(kFolderVariable) + file;
  if (!append_line(path, line)) fail("cannot add to '{}'", path);
}

// What this process has saved or missed so far. Like the hook's other tables, it is never freed.
struct History {
  std::mutex mutex;
  std::map<std::string, std::set<std::array<launch::Dim3, 2>>> shapes;  // by module and kernel
  std::set<std::string> missed;

  static History& get() {
    static auto* const only = new History;
    return *only;
  }
};

class Capture {
 public:
  explicit Capture(const Request& request) : request_(request) { case_.launch = request.shape; }

  // Says whether the launch is one to save.
  bool begin() {
    const char* name = nullptr;
    is_function_ = call("cuFuncGetName", &name, request_.kernel) == 0;
    if (!is_function_ && call("cuKernelGetName", &name, request_.kernel) != 0) return false;
    case_.name = case_.launch.kernel = name;
    const std::string digest = hook::digest_of_kernel(request_.kernel);
    if (digest.empty()) fail("it was not compiled from PTX in this run");
    auto& shapes = History::get().shapes[digest + name];
    const std::array shape{case_.launch.grid, case_.launch.block};
    if (shapes.contains(shape) || shapes.size() >= std::stoull(variable(kLaunchesVariable))) return false;
    int capturing = 0;
    if (call("cuStreamIsCapturing", request_.stream, &capturing) != 0 || capturing != 0) {
      fail("it went into a CUDA graph");
    }
    shapes.insert(shape);

    folder_ = variable(kFolderVariable);
    find_source(fmt::format("{}{}/{}", folder_, kModules, digest));
    read_parameters();
    find_pointers();
    save_memory(&launch::RecordedBuffer::before);
    return true;
  }

  void end() {
    save_memory(&launch::RecordedBuffer::after);
    append(kCaptured, launch::format_case(case_, folder_));
  }

  void miss(std::string_view why) const noexcept try {
    const std::string line = fmt::format("{}\t{}\n", case_.launch.kernel, why);
    if (History::get().missed.insert(line).second) append(kMissed, line);
  } catch (const std::exception& error) {
    hook::detail::complain(error);
  }

 private:
  template <typename... Args>
  int call(const char* name, Args... args) const {
    return hook::call_sibling(request_.driver, name, args...);
  }

  void find_source(const std::string& stem) {
    case_.module = stem + ".ptx";
    if (access(case_.module.c_str(), R_OK) != 0) fail("it was compiled before this run");
    const std::string flags = read_file(stem + ".flags");
    if (flags.find("--gpu-name=") == std::string::npos) case_.options.emplace_back("--gpu-name=sm_90a");
    for (const std::string_view flag : split(flags, "\n")) {
      if (flag != "--verbose") case_.options.emplace_back(flag);
    }
  }

  void read_parameters() {
    const uint8_t* packed = nullptr;
    for (void** pair = request_.extra; pair != nullptr && pair[0] != nullptr; pair += 2) {
      if (reinterpret_cast<uintptr_t>(pair[0]) == kPackedParameters) packed = static_cast<const uint8_t*>(pair[1]);
    }
    const char* describe = is_function_ ? "cuFuncGetParamInfo" : "cuKernelGetParamInfo";
    size_t offset = 0, size = 0;
    for (size_t i = 0; call(describe, request_.kernel, i, &offset, &size) == 0; ++i) {
      if (packed == nullptr && request_.arguments == nullptr) fail("it was given no arguments");
      const uint8_t* bytes = packed != nullptr ? packed + offset : static_cast<const uint8_t*>(request_.arguments[i]);
      case_.launch.parameters.emplace_back(bytes, bytes + size);
    }
  }

  // A parameter has no types, so any aligned word that falls in an allocation is taken to point there.
  void find_pointers() {
    uint64_t total = 0;
    for (uint32_t i = 0; i < case_.launch.parameters.size(); ++i) {
      Bytes& bytes = case_.launch.parameters[i];
      for (uint32_t at = 0; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) {
        uint64_t address = 0, base = 0, size = 0;
        std::memcpy(&address, &bytes[at], sizeof address);
        if (address == 0 || call("cuMemGetAddressRange_v2", &base, &size, address) != 0) continue;
        const auto buffer = static_cast<uint32_t>(std::ranges::find(bases_, base) - bases_.begin());
        if (buffer == bases_.size()) {
          bases_.push_back(base);
          case_.buffers.push_back({size});
          total += size;
        }
        case_.launch.pointers.push_back({i, at, buffer, static_cast<int64_t>(address - base)});
        std::memset(&bytes[at], 0, sizeof address);
      }
    }
    if (bases_.empty()) fail("no argument points to device memory");
    if (bases_.size() > kMostBuffers) fail("it points into more than {} allocations", kMostBuffers);
    if (total > std::stoull(variable(kBytesVariable))) fail("the allocations that it points into exceed --max-mib");
  }

  // Files are named by their contents, so memory that has not changed is stored once.
  void save_memory(std::string launch::RecordedBuffer::*path) {
    if (const int status = call("cuCtxSynchronize"); status != 0) fail("the GPU reported CUDA error {}", status);
    for (size_t i = 0; i < bases_.size(); ++i) {
      std::string bytes(case_.buffers[i].size, 0);
      if (call("cuMemcpyDtoH_v2", bytes.data(), bases_[i], bytes.size()) != 0) fail("its memory cannot be read");
      const std::string& file = case_.buffers[i].*path = fmt::format("{}{}/{}", folder_, kBlobs, jit::digest({bytes}));
      if (access(file.c_str(), F_OK) != 0) write_file(file, bytes);
    }
  }

  const Request& request_;
  bool is_function_ = false;
  std::string folder_;
  launch::Case case_;
  std::vector<uint64_t> bases_;
};

}  // namespace

int capture(const Request& request, const std::function<int()>& launch) {
  // Held until the results are saved, so that no other thread's launch gets between.
  std::unique_lock lock(History::get().mutex);
  Capture saving(request);
  std::optional<int> status;
  try {
    if (saving.begin() && (status = launch()) == 0) saving.end();
  } catch (const std::exception& error) {
    saving.miss(error.what());
  }
  lock.unlock();
  return status ? *status : launch();
}

}  // namespace warpsmith::record
