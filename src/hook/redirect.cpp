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

#include "hook/intercept.h"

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

const char* value_of(std::string_view name, Words environment) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view variable(*environment);
    if (variable.starts_with(name) && variable.substr(name.size()).starts_with('='))
      return *environment + name.size() + 1;
  }
  return nullptr;
}

bool is_named_as_ptxas(std::string_view path, Words environment) {
  const auto is_named_by = [&](const char* variable) {
    const char* value = value_of(variable, environment);
    return value != nullptr && path == value;
  };
  return path.ends_with("/ptxas") || path.ends_with("/ptxas-blackwell") || is_named_by("TRITON_PTXAS_PATH") ||
         is_named_by("TRITON_PTXAS_BLACKWELL_PATH");
}

// That rules out warpsmith-ptxas under another name, and a script, which must get to start its own ptxas.
bool is_dynamic_program(const char* path) {
  char start[2048];
  const int file = access(path, X_OK) == 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return false;
  const std::string_view head(start, std::max<ssize_t>(read(file, start, sizeof start), 0));
  close(file);
  return head.starts_with(ELFMAG) && head.find("/ld-linux") != std::string_view::npos;
}

// Calls start(path, words) for our ptxas if `path` is NVIDIA's, and gives whether that worked.
template <typename Start>
bool start_ours(const char* path, Words words, Words environment, Start start) {
  if (our_ptxas == nullptr || path == nullptr || path[0] != '/' || words == nullptr || words[0] == nullptr)
    return false;
  if (!is_named_as_ptxas(path, environment) || value_of(jit::kLedgerVariable, environment) == nullptr) return false;
  if (!is_dynamic_program(path)) return false;
  size_t count = 0;
  while (words[count] != nullptr) ++count;
  const auto ours = static_cast<const char**>(alloca((count + 3) * sizeof(char*)));
  std::copy(words + 1, words + count + 1, std::ranges::copy(std::array{our_ptxas, +jit::kInPlaceOf, path}, ours).out);
  return start(our_ptxas, const_cast<Words>(ours)) == 0;
}

void become_ours(const char* path, Words words, Words environment) {
  start_ours(path, words, environment,
             [&](const char* program, Words ours) { return next_execve.load()(program, ours, environment); });
}

// glibc passes constructors the arguments of main.
[[gnu::constructor]] void redirect_this_process(int, char** words) {
  next(next_execve, "execve");
  next(next_spawn, "posix_spawn");
  if (settings() == nullptr) return;  // reads them now, before the program can change its environment
  our_ptxas = settings()->our_ptxas.c_str();
  char program[PATH_MAX] = {};
  if (readlink("/proc/self/exe", program, sizeof program - 1) > 0) become_ours(program, words, environ);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int execve(const char* path, Words words, Words environment) noexcept {
  become_ours(path, words, environment);
  return next(next_execve, "execve")(path, words, environment);
}

extern "C" [[gnu::visibility("default")]] int execv(const char* path, Words words) noexcept {
  return execve(path, words, environ);
}

extern "C" [[gnu::visibility("default")]] int posix_spawn(pid_t* child, const char* path,
                                                          const posix_spawn_file_actions_t* actions,
                                                          const posix_spawnattr_t* attributes, Words words,
                                                          Words environment) {
  const auto start = [&](const char* program, Words arguments) {
    return next(next_spawn, "posix_spawn")(child, program, actions, attributes, arguments, environment);
  };
  return start_ours(path, words, environment, start) ? 0 : start(path, words);
}

}  // namespace warpsmith::hook
