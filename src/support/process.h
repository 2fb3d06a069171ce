// The one way that Warpsmith starts another program.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "support/error.h"

namespace warpsmith {

struct Invocation {
  std::vector<std::string> words;                       // the first is a path, or a name to find on PATH
  std::optional<std::vector<std::string>> environment;  // NAME=VALUE each; ours by default
  int input = -1;                                       // a descriptor for its standard input; ours by default
  int output = -1;                                      // one for both its standard output and its standard error
  std::optional<sigset_t> blocked_signals;              // ours by default
};

class CannotStart : public Error {
 public:
  CannotStart(const std::string& program, int cause);
  int cause;  // an errno
};

// Each of these throws CannotStart. As in a shell, an executable text without a #! line is a script for sh.
pid_t start_process(const Invocation& invocation);

// Turns this process into that program. `words[0]` must be a path.
[[noreturn]] void replace_process(const std::vector<std::string>& words, const std::vector<std::string>& environment);

// Gives waitpid's status.
int wait_for_process(pid_t process);

struct Finished {
  int status = 0;      // waitpid's
  std::string output;  // the first 64 KiB of its standard output and error

  // What it printed, or else how it ended.
  std::string complaint(const std::string& program) const;
};

// Runs a program to its end, with nothing to read.
Finished run_process(Invocation invocation);

// Our own environment, less one variable.
std::vector<std::string> environment_without(std::string_view name);

// The null-terminated array that the exec functions take. It points into `words`.
std::vector<char*> c_strings(const std::vector<std::string>& words);

}  // namespace warpsmith
