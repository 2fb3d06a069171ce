// Turns any ptxas that starts under `exec` into warpsmith-ptxas. Triton, nvcc, XLA and others each find theirs by rules
// that no one setting reaches, but all of them pass on their environment, and so this library is loaded into it.
//
// Loading NVIDIA's ptxas only to replace it takes up to ten times as long as we take to compile. So we also catch the
// usual calls that start it. Those may run after vfork, where nothing may allocate or lock.
#include <alloca.h>
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "hook/inputs.h"

namespace warpsmith::hook {
namespace {

using Words = char* const*;

template <typename Function>
Function* next(std::atomic<Function*>& known, const char* name) {
  if (known == nullptr) known = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
  return known;
}

constinit std::atomic<int (*)(const char*, Words, Words)> next_execve;
constinit std::atomic<int (*)(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*, Words,
                              Words)>
    next_spawn;
constinit const char* our_ptxas = nullptr;  // in a process under `exec`, once it has started

// That rules out warpsmith-ptxas under another name, and a script, which must get to start its own ptxas.
bool is_dynamic_program(const char* path) {
  char start[2048];
  const int file = access(path, X_OK) == 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return false;
  const std::string_view head(start, std::max<ssize_t>(read(file, start, sizeof start), 0));
  close(file);
  return head.starts_with(ELFMAG) && head.find("/ld-linux") != std::string_view::npos;
}

bool is_to_be_replaced(const char* path, Words environment) {
  return our_ptxas != nullptr && path != nullptr && path[0] == '/' && is_named_as_ptxas(path, environment) &&
         value_of(jit::kLedgerVariable, environment) != nullptr;
}

// Calls start(program, words) for our ptxas, in place of the one at `path`. Gives whether that worked.
template <typename Start>
bool start_ours(const char* path, Words words, Start start) {
  if (words == nullptr || words[0] == nullptr) return false;
  size_t count = 0;
  while (words[count] != nullptr) ++count;
  const auto ours = static_cast<const char**>(alloca((count + 3) * sizeof(char*)));
  std::copy(words + 1, words + count + 1, std::ranges::copy(std::array{our_ptxas, +jit::kInPlaceOf, path}, ours).out);
  return start(our_ptxas, const_cast<Words>(ours)) == 0;
}

template <typename Start>
int start_either(const char* path, Words words, Words environment, Start start) {
  const bool ours = is_to_be_replaced(path, environment) && is_dynamic_program(path) && start_ours(path, words, start);
  return ours ? 0 : start(path, words);
}

// glibc passes constructors the arguments of main.
[[gnu::constructor]] void redirect_this_process(int, char** words) {
  next(next_execve, "execve");
  next(next_spawn, "posix_spawn");
  if (settings() == nullptr) return;  // reads them now, before the program can change its environment
  our_ptxas = settings()->our_ptxas.c_str();
  char path[PATH_MAX] = {};
  if (readlink("/proc/self/exe", path, sizeof path - 1) < 0 || !is_to_be_replaced(path, environ)) return;
  start_ours(path, words, [](const char* program, Words ours) { return next_execve.load()(program, ours, environ); });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int execve(const char* path, Words words, Words environment) noexcept {
  return start_either(path, words, environment, [&](const char* program, Words arguments) {
    return next(next_execve, "execve")(program, arguments, environment);
  });
}

extern "C" [[gnu::visibility("default")]] int execv(const char* path, Words words) noexcept {
  return execve(path, words, environ);
}

extern "C" [[gnu::visibility("default")]] int posix_spawn(pid_t* child, const char* path,
                                                          const posix_spawn_file_actions_t* actions,
                                                          const posix_spawnattr_t* attributes, Words words,
                                                          Words environment) {
  return start_either(path, words, environment, [&](const char* program, Words arguments) {
    return next(next_spawn, "posix_spawn")(child, program, actions, attributes, arguments, environment);
  });
}

}  // namespace warpsmith::hook
