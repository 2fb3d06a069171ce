#include "cli/session.h"

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "compiler/store.h"
#include "gpu/driver.h"
#include "jit/cache.h"
#include "jit/choice.h"
#include "jit/digest.h"
#include "jit/ledger.h"
#include "opt/probes/request.h"
#include "support/file.h"
#include "support/text.h"

namespace warpsmith::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBuildLength = 16;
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

void warn(std::string_view text) { fmt::print(stderr, "warpsmith: warning: {}\n", text); }

fs::path installed(const fs::path& relative) {
  const fs::path path = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / relative;
  if (!fs::exists(path)) fail("'{}' is missing from this installation", path.string());
  return path;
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
void check_driver() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  void* function = driver != nullptr ? dlsym(driver, "cuDriverGetVersion") : nullptr;
  int version = 0;
  if (function == nullptr || reinterpret_cast<int (*)(int*)>(function)(&version) != 0) return;
  if (const std::string complaint = gpu::complaint_about(version); !complaint.empty()) warn(complaint);
}

fs::path cache_root() {
  if (const std::string chosen = variable("WARPSMITH_CACHE_DIR"); !chosen.empty()) return fs::absolute(chosen);
  if (const fs::path shared = variable("XDG_CACHE_HOME"); shared.is_absolute()) return shared / "warpsmith";
  if (variable("HOME").empty()) fail("HOME is not set");
  return fs::absolute(variable("HOME")) / ".cache/warpsmith";
}

// Each build has a folder of clients' caches, and its time says when it was last used.
void drop_unused_builds(const fs::path& in_use) {
  const auto now = fs::file_time_type::clock::now();
  std::error_code ignored;
  fs::last_write_time(in_use, now, ignored);
  for (const fs::directory_entry& entry : fs::directory_iterator(in_use.parent_path(), ignored)) {
    const std::string build = entry.path().filename().string().substr(0, kBuildLength);
    if (build.size() != kBuildLength || !jit::is_hexadecimal(build)) continue;
    const auto used = entry.last_write_time(ignored);
    if (!ignored && now - used > kKeepOtherBuilds) fs::remove_all(entry, ignored);
  }
}

// Most of these caches are not keyed on the compiler, and would give back ptxas's kernels, or give ours to others.
void point_clients_at(const fs::path& caches) {
  set("TRITON_CACHE_DIR", caches / "triton");
  set("TORCHINDUCTOR_CACHE_DIR", caches / "inductor");
  set("PYTORCH_KERNEL_CACHE_PATH", caches);
  set("CUPY_CACHE_DIR", caches / "cupy");
  set("NUMBA_CACHE_DIR", caches / "numba");
  set("WARP_CACHE_PATH", caches / "warp");
  if (!variable("JAX_COMPILATION_CACHE_DIR").empty()) set("JAX_COMPILATION_CACHE_DIR", caches / "jax");
  set("CCACHE_NAMESPACE", "warpsmith-" + caches.filename().string());
}

// The dynamic linker splits LD_PRELOAD at spaces and colons, and has no way to quote them.
void preload(fs::path library, const fs::path& scratch) {
  if (library.string().find_first_of(" :") != std::string::npos) {
    fs::create_symlink(library, scratch / library.filename());
    library = scratch / library.filename();
  }
  if (library.string().find_first_of(" :") != std::string::npos) fail("set TMPDIR to a path with no space or colon");
  prepend("LD_PRELOAD", library, ':');
  prepend("ASAN_OPTIONS", "verify_asan_link_order=0", ':');  // or it refuses to start after another library
}

}  // namespace

void Session::declare(Arguments& arguments) {
  arguments.required("command", command_, "The program and its arguments, after --");
  arguments.flag("--fallback", fallback_, "Give what Warpsmith refuses to NVIDIA's compiler");
  arguments.optional("--only", settings.only,
                     "Give NVIDIA's compiler each kernel whose name this regex is not found in");
  arguments.optional("--skip", settings.skip, "Give NVIDIA's compiler each kernel whose name this regex is found in");
  arguments.optional("--dump", settings.dump, "Save each module's PTX and SASS in this folder");
  arguments.optional("--override", settings.overrides, "Use the SASS in this folder, named as by --dump");
  arguments.optional("--tuning", settings.tuning, "Use what `warpsmith tune` left in this store");
  arguments.optional("--ptxas", settings.nvidia_ptxas, "NVIDIA's ptxas, where a program does not name its own");
  arguments.flag("--no-cache", fresh, "Reuse no compiled kernel, and keep none");
  arguments.flag("-q,--quiet", quiet_, "Print no summary unless a module was refused");
}

void Session::declare_probes(Arguments& arguments) {
  arguments.optional("--probe", probes_, kProbeHelp);
  arguments.flag("--read-probes", reads_probes_, "Report the probes of cubins that were compiled with them earlier");
  probe_report_.declare(arguments);
}

void Session::set_up_probes(const TemporaryFolder& scratch) {
  for (std::string& probe : probes_) {
    opt::probes::Request::parse(probe);
    std::ranges::replace(probe, '\n', ' ');
    settings.probes += probe + '\n';
  }
  fresh |= !probes_.empty();
  if (probes_.empty() && !reads_probes_) return;
  settings.readings = fs::absolute(scratch.path()) / "readings";
  fs::create_directory(settings.readings);
}

void Session::complete_settings(const TemporaryFolder& scratch) {
  [[maybe_unused]] const jit::Choice checked(settings);
  if (fallback_) settings.fallback = "1";
  if (!settings.dump.empty()) {
    std::error_code error;
    if (fs::create_directories(settings.dump, error); error)
      fail("cannot make '{}': {}", settings.dump, error.message());
  }
  if (!settings.overrides.empty() && !fs::is_directory(settings.overrides)) {
    fail("--override needs a folder, and '{}' is none", settings.overrides);
  }
  if (!settings.nvidia_ptxas.empty() && !fs::is_regular_file(settings.nvidia_ptxas)) {
    fail("--ptxas needs a program's path, and '{}' is none", settings.nvidia_ptxas);
  }
  if (!settings.tuning.empty()) settings.tuning = fs::absolute(compiler::Store(settings.tuning).folder());
  if (settings.nvidia_ptxas.empty()) settings.nvidia_ptxas = find_nvidia_ptxas();
  for (std::string* path : {&settings.dump, &settings.overrides, &settings.nvidia_ptxas, &settings.sources}) {
    if (!path->empty()) *path = fs::absolute(*path);
  }
  fresh |= !(settings.only + settings.skip + settings.dump + settings.overrides + settings.sources).empty();
  settings.our_ptxas = installed("bin/warpsmith-ptxas");
  settings.ledger = fs::absolute(scratch.path()) / "ledger";
  write_file(settings.ledger, "");
}

std::string Session::choose_client_caches(const TemporaryFolder& scratch) {
  try {
    if (!fresh) {
      const fs::path root = cache_root();
      const std::string store = settings.tuning.empty() ? "" : compiler::Store(settings.tuning).digest();
      const std::string build = jit::digest({read_file(settings.our_ptxas), store}).substr(0, kBuildLength);
      const fs::path clients = root / "clients" / (fallback_ ? build + "-fallback" : build);
      for (const fs::path& folder : {root / "jit", clients.parent_path(), clients}) jit::make_private_folder(folder);
      drop_unused_builds(clients);
      settings.cache = root / "jit";
      return clients;
    }
  } catch (const Error& error) {
    warn(fmt::format("running without a cache: {}", error.what()));
  }
  set("CCACHE_DISABLE", "1");
  return fs::absolute(scratch.path());
}

void Session::report() const {
  const std::vector<jit::Entry> entries = jit::parse_ledger(read_file(settings.ledger));
  for (const std::string& line : jit::summarise(entries, quiet_)) fmt::print(stderr, "warpsmith: {}\n", line);
  const auto overridden = [](const jit::Entry& entry) { return entry.kind == jit::Entry::Kind::Overridden; };
  if (!settings.overrides.empty() && std::ranges::none_of(entries, overridden)) {
    warn(fmt::format("no file in '{}' was used", settings.overrides));
  }
}

int Session::run(const std::string& library) {
  const TemporaryFolder scratch;
  complete_settings(scratch);
  set_up_probes(scratch);
  point_clients_at(choose_client_caches(scratch));
  check_driver();
  preload(installed("lib/" + library), fs::absolute(scratch.path()));
  settings.export_to_environment();

  // XLA prefers the copies of NVIDIA's compiler that are linked into it, which nothing can replace.
  prepend("XLA_FLAGS", "--xla_gpu_enable_libnvptxcompiler=false --xla_gpu_enable_libnvjitlink=false", ' ');
  // Starting Triton's own ptxas only to replace it takes longer than compiling. But it is the one to fall back on.
  if (!settings.hands_on()) set("TRITON_PTXAS_PATH", settings.our_ptxas);

  const int status = run_in_foreground(command_);
  report();
  if (!settings.readings.empty()) {
    probe_report_.take(settings.readings, probes_);
    probe_report_.print(stderr);
  }
  return status;
}

}  // namespace warpsmith::cli
