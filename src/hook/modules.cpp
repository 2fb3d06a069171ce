#include "hook/modules.h"

#include <cstring>
#include <unordered_set>

#include "hook/deferred.h"
#include "hook/intercept.h"
#include "hook/probes.h"
#include "hook/states.h"
#include "jit/choice.h"
#include "jit/digest.h"
#include "jit/image.h"
#include "jit/ledger.h"
#include "support/error.h"

namespace warpsmith::hook {
namespace {

using Kind = jit::Entry::Kind;

// NVIDIA's libraries hold packed cubins of many megabytes, and unpacking them only to count would slow the program.
constexpr uint64_t kMaxUnpackedBytes = 2 << 20;

std::string digest_if_ours(ByteView image) try {
  std::string unpacked;
  if (jit::is_fat_binary(image)) {
    const std::optional<jit::FatEntry> entry = jit::choose_entry(image);
    if (!entry || entry->kind != jit::FatEntry::Kind::Cubin) return {};
    if (entry->packing == jit::FatEntry::Packing::None) {
      image = entry->stored;
    } else if (entry->size <= kMaxUnpackedBytes) {
      unpacked = entry->unpack();
      image = bytes_of(unpacked);
    }
  }
  if (!jit::is_our_cubin(image)) return {};
  return jit::digest({text_of(image.first(std::min(jit::image_at(image.data()).size(), image.size())))});
} catch (const Error&) {
  return {};
}

// A program registers far more fat binaries than it uses, so we look inside one only when asked, if we can wait.
class Module {
 public:
  explicit Module(ByteView image) : is_fat(jit::is_fat_binary(image)), unread_(image) {}
  Module(Module&& other) noexcept : is_fat(other.is_fat), unread_(other.unread_) {}

  std::string digest() {
    const std::lock_guard lock(mutex_);
    if (!unread_.empty()) digest_ = digest_if_ours(std::exchange(unread_, {}));
    return digest_;
  }

  bool is_first_use(const char* kernel) {
    const std::lock_guard lock(mutex_);
    return used_.insert(kernel).second;
  }

  const bool is_fat;
  std::shared_ptr<const void> kept;  // what the driver may yet read

 private:
  std::mutex mutex_;
  ByteView unread_;
  std::string digest_;
  std::unordered_set<std::string> used_;
};

struct Kernel {
  std::string digest;
};

template <bool is_library>
int get_kernel(int (*real)(void**, void*, const char*), void** kernel, void* handle, const char* name) {
  if (const int status = is_library ? load_if_deferred(handle) : 0) return status;
  const int status = real(kernel, handle, name);
  const std::shared_ptr<Module> module = status == 0 ? States<Module>::find(handle) : nullptr;
  if (module == nullptr || !module->is_first_use(name)) return status;
  const bool ours =
      !States<Kernel>::put(*kernel, {module->digest()})->digest.empty() && jit::Choice(*settings()).is_ours(name);
  const char* origin = module->is_fat ? "in the program or its libraries: build those under `warpsmith exec`"
                                      : "from a cache, a file, or a compiler that `exec` cannot replace";
  jit::append(settings()->ledger, {ours ? Kind::LoadedOurs : Kind::LoadedOther, name, 0, 0, ours ? "" : origin});
  if (ours) watch_probes(reinterpret_cast<void*>(real), handle, is_library, module.get());
  return status;
}

// A library's module in the current context, or a kernel's function there.
template <typename State>
int get_instance(int (*real)(void**, void*), void** instance, void* handle) {
  const int status = real(instance, handle);
  if (status == 0) States<State>::share(handle, *instance);
  return status;
}

int get_module(int (*real)(void**, void*), void** module, void* library) {
  if (const int status = load_if_deferred(library)) return status;
  return get_instance<Module>(real, module, library);
}

int start_driver(int (*real)(unsigned), unsigned flags) {
  static std::atomic_flag noted;
  const int status = real(flags);
  if (status == 0 && !noted.test_and_set()) jit::append(settings()->ledger, {Kind::StartedDriver});
  return status;
}

int unload(int (*real)(void*), void* handle) {
  collect_probes(States<Module>::find(handle).get());
  States<Module>::erase(handle);
  return real(handle);
}

int unload_library(int (*real)(void*), void* library) {
  if (void* ours = forget_deferred(library)) unload(real, ours);
  return unload(real, library);
}

}  // namespace

void note_loaded(const void* handle, ByteView image, bool preserved, std::shared_ptr<const void> kept) {
  const std::shared_ptr<Module> module = States<Module>::put(handle, Module(image));
  module->kept = std::move(kept);
  if (!preserved) module->digest();
}

std::string digest_of_module(const void* handle) {
  const std::shared_ptr<Module> module = States<Module>::find(handle);
  return module != nullptr ? module->digest() : "";
}

std::string digest_of_kernel(const void* handle) {
  const std::shared_ptr<Kernel> kernel = States<Kernel>::find(handle);
  return kernel != nullptr ? kernel->digest : "";
}

INTERCEPT(kDriver, cuInit, start_driver, (unsigned flags), (flags))
INTERCEPT(kDriver, cuModuleGetFunction, &get_kernel<false>, (void** out, void* module, const char* name),
          (out, module, name))
INTERCEPT(kDriver, cuLibraryGetKernel, &get_kernel<true>, (void** out, void* library, const char* name),
          (out, library, name))
INTERCEPT(kDriver, cuLibraryGetModule, get_module, (void** out, void* library), (out, library))
INTERCEPT(kDriver, cuKernelGetFunction, &get_instance<Kernel>, (void** out, void* kernel), (out, kernel))
INTERCEPT(kDriver, cuModuleUnload, unload, (void* module), (module))
INTERCEPT(kDriver, cuLibraryUnload, unload_library, (void* library), (library))

}  // namespace warpsmith::hook
