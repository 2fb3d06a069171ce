#include "cli/client_environment.h"

#include <dlfcn.h>

#include <chrono>
#include <cstdlib>
#include <utility>

#include "jit/digest.h"
#include "support/error.h"
#include "support/text.h"

namespace warpsmith::cli {
namespace {

namespace fs = std::filesystem;

constexpr auto kKeepOtherBuilds = std::chrono::days(30);

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void set(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

// Puts `value` first, unless an outer `exec` has.
void prepend(const char* name, const std::string& value, char separator) {
  const std::string old = variable(name);
  if (!old.starts_with(value)) set(name, old.empty() ? value : value + separator + old);
}

}  // namespace

fs::path cache_root() {
  if (const std::string chosen = variable("WARPSMITH_CACHE_DIR"); !chosen.empty()) return fs::absolute(chosen);
  if (const fs::path shared = variable("XDG_CACHE_HOME"); shared.is_absolute()) return shared / "warpsmith";
  if (variable("HOME").empty()) fail("HOME is not set");
  return fs::absolute(variable("HOME")) / ".cache/warpsmith";
}

// A folder's time says when it was last used.
void drop_unused_builds(const fs::path& in_use) {
  const auto now = fs::file_time_type::clock::now();
  std::error_code ignored;
  fs::last_write_time(in_use, now, ignored);
  for (const fs::directory_entry& entry : fs::directory_iterator(in_use.parent_path(), ignored)) {
    const std::string build = entry.path().filename().string().substr(0, kBuildNameLength);
    if (build.size() != kBuildNameLength || !jit::is_hexadecimal(build)) continue;
    const auto used = entry.last_write_time(ignored);
    if (!ignored && now - used > kKeepOtherBuilds) fs::remove_all(entry, ignored);
  }
}

// Most of these caches are not keyed on the compiler, and would give back ptxas's kernels, or give ours to others.
void point_clients_at(const fs::path& caches) {
  set("TRITON_CACHE_DIR", caches / "triton");
  set("TORCHINDUCTOR_CACHE_DIR", caches / "inductor");
  set("TORCH_EXTENSIONS_DIR", caches / "torch_extensions");
  set("PYTORCH_KERNEL_CACHE_PATH", caches);
  set("CUPY_CACHE_DIR", caches / "cupy");
  set("NUMBA_CACHE_DIR", caches / "numba");
  set("WARP_CACHE_PATH", caches / "warp");
  set("DG_JIT_CACHE_DIR", caches / "deep_gemm");
  set("TILELANG_CACHE_DIR", caches / "tilelang");
  if (!variable("JAX_COMPILATION_CACHE_DIR").empty()) set("JAX_COMPILATION_CACHE_DIR", caches / "jax");
  set("CCACHE_NAMESPACE", "warpsmith-" + caches.filename().string());
}

std::unique_ptr<TemporaryFolder> preload(fs::path library) {
  // The dynamic linker splits LD_PRELOAD at spaces and colons, and has no way to quote them. TMPDIR may have them too.
  std::unique_ptr<TemporaryFolder> plain;
  if (library.string().find_first_of(" :") != std::string::npos) {
    plain = std::make_unique<TemporaryFolder>("/tmp");
    const fs::path link = plain->path() / library.filename();
    fs::create_symlink(std::exchange(library, link), link);
  }
  prepend("LD_PRELOAD", library, ':');
  prepend("ASAN_OPTIONS", "verify_asan_link_order=0", ':');  // or it refuses to start after another library
  return plain;
}

std::string find_nvidia_ptxas() {
  const std::string folders = fmt::format("{}:{}/bin:/usr/local/cuda/bin", variable("PATH"), variable("CUDA_HOME"));
  for (const std::string_view folder : split(folders, ":")) {
    std::error_code absent;
    const fs::path path = fs::canonical(fs::path(folder) / "ptxas", absent);
    if (!absent && path.filename() != "warpsmith-ptxas") return path;
  }
  return {};
}

// Asking for the version does not start the driver, which would take far longer.
std::optional<int> driver_release() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  void* function = driver != nullptr ? dlsym(driver, "cuDriverGetVersion") : nullptr;
  int version = 0;
  if (function == nullptr || reinterpret_cast<int (*)(int*)>(function)(&version) != 0) return std::nullopt;
  return version / 1000;
}

}  // namespace warpsmith::cli
