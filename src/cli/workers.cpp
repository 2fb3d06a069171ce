#include "cli/workers.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <optional>
#include <vector>

#include "support/process.h"

namespace warpsmith::cli {
namespace {

// Each worker has a socket, on which it gets a job's number and answers with this and then its result.
struct Answer {
  bool ok;
  bool ends_worker;
  char note[1001];
  size_t result_bytes;
};

Outcome attempt(const std::function<Outcome(size_t)>& job, size_t index) {
  try {
    return job(index);
  } catch (const std::exception& error) {
    return {false, error.what()};
  }
}

[[noreturn]] void serve(int socket, uint32_t seconds, const std::function<Outcome(size_t)>& job) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (size_t index = 0; recv(socket, &index, sizeof index, 0) > 0;) {
    alarm(seconds);
    const Outcome outcome = attempt(job, index);
    alarm(0);
    std::fflush(stdout);
    Answer answer{outcome.ok, outcome.ends_worker, {}, outcome.result.size()};
    outcome.note.copy(answer.note, sizeof answer.note - 1);
    send(socket, &answer, sizeof answer, MSG_NOSIGNAL);
    send(socket, outcome.result.data(), outcome.result.size(), MSG_NOSIGNAL);
  }
  _exit(0);
}

class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { stop(); }

  void assign(size_t index, uint32_t seconds, const std::function<Outcome(size_t)>& job) {
    if (process_ == 0) start(seconds, job);
    send(socket_, &index, sizeof index, MSG_NOSIGNAL);
    busy_with = index;
  }

  Outcome collect(uint32_t seconds) {
    busy_with.reset();
    Answer answer{};
    if (receive(&answer, sizeof answer)) {
      Outcome outcome{.ok = answer.ok, .note = answer.note, .result = std::string(answer.result_bytes, 0)};
      const bool is_whole = receive(outcome.result.data(), outcome.result.size());
      if (is_whole && answer.ends_worker) stop();
      if (is_whole) return outcome;
    }
    const int status = stop();
    if (!WIFSIGNALED(status)) return {false, fmt::format("exited with status {}", WEXITSTATUS(status))};
    if (WTERMSIG(status) == SIGALRM) return {false, fmt::format("took over {} s", seconds)};
    return {false, fmt::format("crashed: {}", strsignal(WTERMSIG(status)))};
  }

  pollfd watch() const { return {busy_with ? socket_ : -1, POLLIN, 0}; }

  std::optional<size_t> busy_with;

 private:
  bool receive(void* into, size_t size) const {
    return size == 0 || recv(socket_, into, size, MSG_WAITALL) == static_cast<ssize_t>(size);
  }

  void start(uint32_t seconds, const std::function<Outcome(size_t)>& job) {
    int ends[2];
    std::fflush(nullptr);
    const pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (child < 0) fail("cannot start a worker: {}", std::strerror(errno));
    if (child == 0) serve(ends[1], seconds, job);
    close(ends[1]);
    process_ = child;
    socket_ = ends[0];
  }

  int stop() {
    if (process_ == 0) return 0;
    kill(process_, SIGKILL);
    const int status = wait_for_process(process_);
    close(socket_);
    process_ = 0;
    return status;
  }

  pid_t process_ = 0;
  int socket_ = -1;
};

}  // namespace

void Workers::run(size_t jobs, const std::function<Outcome(size_t)>& job,
                  const std::function<void(size_t, const Outcome&)>& report) const {
  std::vector<Worker> workers(std::min<size_t>(count, jobs));
  std::vector<std::optional<Outcome>> outcomes(jobs);
  for (size_t started = 0, reported = 0; reported < jobs;) {
    std::vector<pollfd> watched;
    for (Worker& worker : workers) {
      if (!worker.busy_with && started < jobs) worker.assign(started++, seconds, job);
      watched.push_back(worker.watch());
    }
    poll(watched.data(), watched.size(), -1);
    for (size_t i = 0; i < workers.size(); ++i) {
      if (watched[i].revents == 0) continue;
      const size_t index = *workers[i].busy_with;
      outcomes[index] = workers[i].collect(seconds);
    }
    for (; reported < jobs && outcomes[reported]; ++reported) report(reported, *outcomes[reported]);
  }
}

}  // namespace warpsmith::cli
