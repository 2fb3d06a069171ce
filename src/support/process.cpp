#include "support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace warpsmith {
namespace {

constexpr size_t kMaxOutputBytes = 64 << 10;

// Gives 0 or an errno.
int spawn(pid_t& child, const std::vector<std::string>& words, const Invocation& invocation) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (invocation.input >= 0) posix_spawn_file_actions_adddup2(&actions, invocation.input, STDIN_FILENO);
  if (invocation.output >= 0) {
    posix_spawn_file_actions_adddup2(&actions, invocation.output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, invocation.output, STDERR_FILENO);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (invocation.blocked_signals) {
    posix_spawnattr_setsigmask(&attributes, &*invocation.blocked_signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  }
  const int cause = posix_spawnp(&child, words[0].c_str(), &actions, &attributes, c_strings(words).data(),
                                 invocation.environment ? c_strings(*invocation.environment).data() : environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return cause;
}

struct Pipe {
  Pipe() {
    if (pipe2(ends, O_CLOEXEC) != 0) fail("cannot make a pipe: {}", std::strerror(errno));
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    close(ends[0]);
    close_writing_end();
  }
  void close_writing_end() {
    if (ends[1] >= 0) close(ends[1]);
    ends[1] = -1;
  }

  int ends[2];
};

}  // namespace

CannotStart::CannotStart(const std::string& program, int cause)
    : Error({}, fmt::format("cannot start '{}': {}", program, std::strerror(cause))), cause(cause) {}

pid_t start_process(const Invocation& invocation) {
  pid_t child = 0;
  int cause = spawn(child, invocation.words, invocation);
  if (cause == ENOEXEC) {
    std::vector<std::string> words{"/bin/sh", "-c", R"(exec "$@")", "sh"};
    words.insert(words.end(), invocation.words.begin(), invocation.words.end());
    cause = spawn(child, words, invocation);
  }
  if (cause != 0) throw CannotStart(invocation.words[0], cause);
  return child;
}

void replace_process(const std::vector<std::string>& words, const std::vector<std::string>& environment) {
  execve(words[0].c_str(), c_strings(words).data(), c_strings(environment).data());
  throw CannotStart(words[0], errno);
}

int wait_for_process(pid_t process) {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(process, &status, 0));
  return status;
}

std::string Finished::complaint(const std::string& program) const {
  if (const size_t last = output.find_last_not_of('\n'); last != std::string::npos) return output.substr(0, last + 1);
  if (WIFSIGNALED(status)) return fmt::format("{} died: {}", program, strsignal(WTERMSIG(status)));
  return fmt::format("{} gave exit status {}", program, WEXITSTATUS(status));
}

Finished run_process(Invocation invocation) {
  Pipe input, output;
  input.close_writing_end();
  invocation.input = input.ends[0];
  invocation.output = output.ends[1];
  const pid_t child = start_process(invocation);
  output.close_writing_end();

  Finished finished;
  char buffer[4096];
  for (ssize_t count; (count = TEMP_FAILURE_RETRY(read(output.ends[0], buffer, sizeof buffer))) > 0;) {
    finished.output.append(buffer, std::min<size_t>(count, kMaxOutputBytes - finished.output.size()));
  }
  finished.status = wait_for_process(child);
  return finished;
}

std::vector<std::string> environment_without(std::string_view name) {
  std::vector<std::string> kept;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable(*entry);
    if (variable.substr(0, variable.find('=')) != name) kept.emplace_back(variable);
  }
  return kept;
}

std::vector<char*> c_strings(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace warpsmith
