#include "cli/foreground.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <memory>
#include <utility>

#include "support/file.h"
#include "support/process.h"
#include "support/text.h"

namespace warpsmith::cli {
namespace {

constexpr int kSignalStatus = 128;
constexpr int kForwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGABRT};

int fatal_signal = 0;  // of the last program in the foreground

// A signal does not say whether it was sent to us alone or to our process group, which holds the program too. So we
// keep an idle process in the group, with our signals blocked: a signal for the group stays pending there. Linux
// signals a group's youngest members first, so the witness has it by the time that we do.
class Witness {
 public:
  // It is `cat` reading a pipe, which ends when we do, and which `pkill warpsmith` does not match.
  Witness() {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return;
    lifeline_ = ends[1];
    try {
      process_ = start_process({.words = {"/bin/cat"}, .environment = {{"LC_ALL=C"}}, .input = ends[0]});
    } catch (const CannotStart&) {
      // Every signal is then passed on.
    }
    close(ends[0]);
  }
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness() {
    close(lifeline_);
    if (process_ == 0) return;
    kill(process_, SIGKILL);
    wait_for_process(process_);
  }

  // Bit N - 1 is set if the group has had signal N since this began.
  uint64_t seen() const try {
    constexpr std::string_view kField = "ShdPnd:";
    const std::string status = read_file(fmt::format("/proc/{}/status", process_));
    for (const std::string_view line : lines_of(status)) {
      if (line.starts_with(kField)) return parse_number<uint64_t>(trimmed(line.substr(kField.size())), 16).value_or(0);
    }
    return 0;
  } catch (const Error&) {
    return 0;
  }

 private:
  pid_t process_ = 0;
  int lifeline_ = -1;
};

// Gives waitpid's status. The `awaited` signals are blocked.
int forward_signals_until_exit(pid_t child, const sigset_t& awaited) {
  auto witness = std::make_unique<Witness>();
  int status = 0;
  uint64_t for_group = 0;  // signals that a witness saw, and that we have yet to take
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t sent{};
    const int signal = sigwaitinfo(&awaited, &sent);
    if (signal <= 0 || signal == SIGCHLD) continue;
    // Nothing clears a pending signal from outside, so a witness serves once.
    if (witness->seen() != 0) for_group |= std::exchange(witness, std::make_unique<Witness>())->seen();
    const uint64_t bit = uint64_t{1} << (signal - 1);
    const bool has_it = (for_group & bit) != 0 && getpgid(child) == getpgrp();
    for_group &= ~bit;
    if (!has_it && sent.si_pid != child) kill(child, signal);
  }
  return status;
}

}  // namespace

int run_in_foreground(const std::vector<std::string>& command) {
  sigset_t awaited, before;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  for (const int signal : kForwarded) sigaddset(&awaited, signal);
  std::signal(SIGCHLD, SIG_DFL);  // if our parent ignores it, it would never come
  sigprocmask(SIG_BLOCK, &awaited, &before);

  int status = 0;
  try {
    const pid_t child = start_process({.words = command, .blocked_signals = before});
    status = forward_signals_until_exit(child, awaited);
    fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    status = WIFSIGNALED(status) ? kSignalStatus + fatal_signal : WEXITSTATUS(status);
  } catch (const CannotStart& error) {
    fmt::print(stderr, "warpsmith: error: {}\n", error.what());
    status = error.cause == ENOENT ? 127 : 126;
  }

  // What is still pending was meant for the program, and must not cut our report short.
  for (const timespec now{}; sigtimedwait(&awaited, nullptr, &now) > 0;) continue;
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return status;
}

void pass_on_death(int status) {
  if (fatal_signal == 0 || status != kSignalStatus + fatal_signal) return;
  std::fflush(nullptr);
  prctl(PR_SET_DUMPABLE, 0);  // our core would replace the program's
  std::signal(fatal_signal, SIG_DFL);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_UNBLOCK, &all, nullptr);
  raise(fatal_signal);
}

}  // namespace warpsmith::cli
