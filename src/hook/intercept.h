// Stands between a program and a function of NVIDIA's, however the program finds it: through the dynamic linker, dlsym
// or cuGetProcAddress. This knows nothing of compiling. To intercept one more function, write in any file of the
// preloaded library:
//
//   int unload(int (*real)(void*), void* module) { ...; return real(module); }
//   INTERCEPT(kDriver, cuModuleUnload, unload, (void* module), (module))
//
// `real` is the very function that the program would have called: of its release, and with its default stream.
#pragma once

#include <array>
#include <atomic>
#include <exception>
#include <utility>

#include "jit/settings.h"

namespace warpsmith::hook {

// Null in a process that is not under `exec`, where no handler runs.
const jit::Settings* settings();

struct Library {
  int failure;  // the status for an exception
};
inline constexpr Library kDriver{999};
inline constexpr Library kNvrtc{11};
inline constexpr Library kNvJitLink{6};

// Another function of the library that holds `real`, without interception. Throws an Error if there is none.
void* sibling(const void* real, const char* name);
bool has_sibling(const void* real, const char* name);

template <typename Real, typename... Args>
int call_sibling(Real* real, const char* name, Args... args) {
  return reinterpret_cast<int (*)(Args...)>(sibling(reinterpret_cast<const void*>(real), name))(args...);
}

namespace detail {

struct Hook {
  const char* name;
  void* (*wrap)(void* real);
};

void* linked(const char* soname, const char* name);
void complain(const std::exception& error);

template <const Library& library, auto handler>
struct Wrappers;

// A function pointer carries no data, so each real function that turns up gets one of a few wrappers to itself.
template <const Library& library, typename... Args, int (*handler)(int (*)(Args...), Args...)>
struct Wrappers<library, handler> {
  static constexpr size_t kCount = 8;
  static inline std::array<std::atomic<void*>, kCount> reals{};

  static int call(void* function, Args... args) noexcept try {
    const auto real = reinterpret_cast<int (*)(Args...)>(function);
    if (real == nullptr) return library.failure;
    return settings() != nullptr ? handler(real, args...) : real(args...);
  } catch (const std::exception& error) {
    complain(error);
    return library.failure;
  }

  template <size_t index>
  static int wrapper(Args... args) {
    return call(reals[index], args...);
  }

  static void* wrap(void* real) {
    constexpr auto kWrappers = []<size_t... index>(std::index_sequence<index...>) {
      return std::array{&wrapper<index>...};
    }
    (std::make_index_sequence<kCount>());
    for (size_t i = 0; i < kCount; ++i) {
      void* held = nullptr;
      if (reals[i].compare_exchange_strong(held, real) || held == real) return reinterpret_cast<void*>(kWrappers[i]);
    }
    return real;
  }
};

}  // namespace detail
}  // namespace warpsmith::hook

// The linker gathers the rows into one table, which is therefore complete before any constructor runs.
#define INTERCEPT(library, name, handler, parameters, arguments)                                         \
  [[gnu::used, gnu::retain, gnu::section("warpsmith_hooks")]] static constinit detail::Hook hook_##name{ \
      #name, &detail::Wrappers<library, handler>::wrap};                                                 \
  EXPORT_FOR_##library(name, library, handler, parameters, arguments)

// The rest defines the symbols that a program may be linked to. Each passes on to its namesake in `soname`.
#define EXPORT_AS(function, symbol, soname, library, handler, parameters, arguments)       \
  extern "C" [[gnu::visibility("default")]] int function parameters {                      \
    static std::atomic<void*> known;                                                       \
    if (known == nullptr) known = detail::linked(soname, #symbol);                         \
    return detail::Wrappers<library, handler>::call(known, WITHOUT_PARENTHESES arguments); \
  }
#define WITHOUT_PARENTHESES(...) __VA_ARGS__

// A toolkit library's symbols have its soname for their version, and one process may hold two releases. A single @
// hides ours from a program that names no version, such as one with a static copy of the library.
#define EXPORT_VERSIONED(symbol, stem, major, ...)                       \
  EXPORT_AS(versioned_##major##symbol, symbol, stem #major, __VA_ARGS__) \
  asm(".symver versioned_" #major #symbol ", " #symbol "@" stem #major);

// NOLINTBEGIN(readability-identifier-naming)
#define EXPORT_FOR_kDriver(name, ...) EXPORT_AS(name, name, "libcuda.so.1", __VA_ARGS__)
#define EXPORT_FOR_kNvrtc(name, ...)                      \
  EXPORT_VERSIONED(name, "libnvrtc.so.", 12, __VA_ARGS__) \
  EXPORT_VERSIONED(name, "libnvrtc.so.", 13, __VA_ARGS__)
#define EXPORT_FOR_kNvJitLink(name, ...)                      \
  EXPORT_VERSIONED(name, "libnvJitLink.so.", 12, __VA_ARGS__) \
  EXPORT_VERSIONED(name, "libnvJitLink.so.", 13, __VA_ARGS__)
// NOLINTEND(readability-identifier-naming)

// nvJitLink.h calls names that end in its own release, as in __nvJitLinkCreate_12_4.
#define INTERCEPT_NVJITLINK(name, ...)             \
  INTERCEPT(kNvJitLink, name, __VA_ARGS__)         \
  EXPORT_MINORS(name, 12, kNvJitLink, __VA_ARGS__) \
  EXPORT_MINORS(name, 13, kNvJitLink, __VA_ARGS__)
#define EXPORT_MINOR(minor, name, major, ...) \
  EXPORT_VERSIONED(__##name##_##major##_##minor, "libnvJitLink.so.", major, __VA_ARGS__)
// clang-format off
#define EXPORT_MINORS(...) \
  EXPORT_MINOR(0, __VA_ARGS__) EXPORT_MINOR(1, __VA_ARGS__) EXPORT_MINOR(2, __VA_ARGS__) EXPORT_MINOR(3, __VA_ARGS__) \
  EXPORT_MINOR(4, __VA_ARGS__) EXPORT_MINOR(5, __VA_ARGS__) EXPORT_MINOR(6, __VA_ARGS__) EXPORT_MINOR(7, __VA_ARGS__) \
  EXPORT_MINOR(8, __VA_ARGS__) EXPORT_MINOR(9, __VA_ARGS__)
// clang-format on
