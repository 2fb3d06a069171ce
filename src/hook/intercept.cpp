#include "hook/intercept.h"

#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <span>
#include <string_view>

#include "support/error.h"

extern "C" [[gnu::visibility("hidden")]] warpsmith::hook::detail::Hook __start_warpsmith_hooks[];
extern "C" [[gnu::visibility("hidden")]] warpsmith::hook::detail::Hook __stop_warpsmith_hooks[];
extern "C" [[gnu::visibility("hidden")]] const uint8_t __ehdr_start[];

namespace warpsmith::hook {
namespace {

using detail::Hook;
using Dlsym = void* (*)(void*, const char*);

#ifdef __x86_64__
constexpr const char* kFirstGlibc = "GLIBC_2.2.5";
#else
constexpr const char* kFirstGlibc = "GLIBC_2.17";
#endif

// Sanitizers and allocators call dlsym before they can allocate or lock, so this does neither.
Dlsym real_dlsym() {
  static constinit std::atomic<Dlsym> known = nullptr;
  if (known == nullptr) known = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", kFirstGlibc));
  return known;
}

const Hook* find_hook(std::string_view name) {
  // __nvJitLinkCreate_12_4 is nvJitLinkCreate of one release.
  if (name.starts_with("__nvJitLink")) name = name.substr(2, name.find('_', 2) - 2);
  for (const Hook& hook : std::span(__start_warpsmith_hooks, __stop_warpsmith_hooks)) {
    if (hook.name == name) return &hook;
  }
  return nullptr;
}

bool is_ours(const void* function) {
  Dl_info place;
  return dladdr(function, &place) != 0 && place.dli_fbase == __ehdr_start;
}

// Looks in a library that is loaded already, and in those that it needs. It then stays loaded, as we keep the result.
void* find_in(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  return handle != nullptr ? real_dlsym()(handle, name) : nullptr;
}

void* find_beside(const void* function, const char* name) {
  Dl_info place;
  return dladdr(function, &place) != 0 ? find_in(place.dli_fname, name) : nullptr;
}

void* wrapped(const Hook* hook, void* function) {
  return hook == nullptr || function == nullptr || is_ours(function) ? function : hook->wrap(function);
}

// Programs ask for a name to learn whether a library is loaded. So our own definitions must not show.
[[gnu::noinline]] void* look_up(const Hook& hook, void* handle, const char* name, const void* caller) {
  void* function = real_dlsym()(handle, name);
  if (is_ours(function)) {
    function = real_dlsym()(RTLD_NEXT, name);
    if (function == nullptr && handle == RTLD_DEFAULT) function = find_beside(caller, name);
    if (function == nullptr || is_ours(function)) return real_dlsym()(RTLD_NEXT, name);  // null, and sets dlerror
  }
  return wrapped(&hook, function);
}

void wrap_driver_function(const char* name, void** function, int version) {
  constexpr int kFirstWithStatus = 12000;
  const bool has_status = std::string_view(name) == "cuGetProcAddress" && version >= kFirstWithStatus;
  *function = wrapped(find_hook(has_status ? "cuGetProcAddress_v2" : name), *function);
}

template <typename... Status>
int get_address(int (*real)(const char*, void**, int, uint64_t, Status...), const char* name, void** function,
                int version, uint64_t flags, Status... status) {
  const int result = real(name, function, version, flags, status...);
  if (result == 0) wrap_driver_function(name, function, version);
  return result;
}

}  // namespace

// Never freed: programs unload their modules after our destructors would have run.
const jit::Settings* settings() {
  static const auto* const found = new std::optional(jit::Settings::from_environment());
  return *found ? &**found : nullptr;
}

void* sibling(const void* real, const char* name) {
  void* function = find_beside(real, name);
  if (function == nullptr) fail("NVIDIA's library lacks {}", name);
  return function;
}

bool has_sibling(const void* real, const char* name) { return find_beside(real, name) != nullptr; }

// The first is right where another library intercepts the driver too; the second where NVIDIA's was loaded privately.
void* detail::linked(const char* soname, const char* name) {
  void* next = std::string_view(soname).starts_with("libcuda.") ? real_dlsym()(RTLD_NEXT, name) : nullptr;
  return next != nullptr ? next : find_in(soname, name);
}

void detail::complain(const std::exception& error) { std::fprintf(stderr, "warpsmith: error: %s\n", error.what()); }

INTERCEPT(kDriver, cuGetProcAddress, &get_address<>, (const char* name, void** function, int version, uint64_t flags),
          (name, function, version, flags))
INTERCEPT(kDriver, cuGetProcAddress_v2, &get_address<int*>,
          (const char* name, void** function, int version, uint64_t flags, int* status),
          (name, function, version, flags, status))

// glibc takes the meaning of RTLD_NEXT and RTLD_DEFAULT from the return address. So the last call must be a jump.
extern "C" [[gnu::visibility("default")]] void* dlsym(void* __restrict handle, const char* __restrict name) noexcept {
  const bool may_be_hooked = handle != RTLD_NEXT && (name[0] == 'c' || name[0] == 'n' || name[0] == '_');
  if (const Hook* hook = may_be_hooked ? find_hook(name) : nullptr) {
    return look_up(*hook, handle, name, __builtin_return_address(0));
  }
  return reinterpret_cast<void* (*)(void*, const char*) noexcept>(real_dlsym())(handle, name);
}

}  // namespace warpsmith::hook
