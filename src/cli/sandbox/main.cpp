// warpsmith-sandbox: see sandbox/sandbox.h. Its standard input is a socket.
#include <unistd.h>

#include <exception>

#include "sandbox/sandbox.h"

int main() try {
  // The user's program must not find a child that it did not start, as it may wait for all of them.
  if (fork() == 0) warpsmith::sandbox::serve(STDIN_FILENO);
  _exit(0);
} catch (const std::exception&) {
  return 1;
}
