#include "sandbox/sandbox.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <utility>

namespace warpsmith::sandbox {

Answer Sandbox::run(const Job& job) {
  if (socket_ < 0) start();
  Answer answer;
  const bool answered = send(socket_, job) && receive(socket_, answer);
  if (!answered || answer.kind > Answer::Kind::Survived) stop();
  if (!answered) return {};
  if (answer.kind != Answer::Kind::Crowded || fresh_starts_left_ == 0) return answer;
  --fresh_starts_left_;  // each process has a random layout, so another is likely to do
  stop();
  return run(job);
}

// If it cannot start, the socket has no other end, and every job is untried.
void Sandbox::start() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
  std::vector<char*> environment;
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("LD_PRELOAD=")) environment.push_back(*variable);
  }
  environment.push_back(nullptr);
  char* arguments[] = {program_.data(), nullptr};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, output, "/dev/null", O_WRONLY, 0);  // for printf and assert
  }
  pid_t child = 0;
  if (posix_spawn(&child, arguments[0], &actions, nullptr, arguments, environment.data()) == 0) {
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));  // it forks at once
  }
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  socket_ = ends[0];
}

void Sandbox::stop() {
  if (socket_ >= 0) close(std::exchange(socket_, -1));
}

}  // namespace warpsmith::sandbox
