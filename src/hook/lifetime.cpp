// `exec` cannot pass on SIGKILL. So that whoever kills it still frees the GPU, its program asks to die with it.
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "hook/intercept.h"

namespace warpsmith::hook {
namespace {

[[gnu::constructor]] void die_with_exec() {
  if (settings() != nullptr && settings()->supervisor == std::to_string(getppid())) prctl(PR_SET_PDEATHSIG, SIGKILL);
}

}  // namespace
}  // namespace warpsmith::hook
