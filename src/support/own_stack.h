// Callers may be on small stacks, such as a coroutine's. The limits on input allow recursion that those cannot hold.
#pragma once

#include <functional>

namespace warpsmith {

// Runs `work` on this thread, but on a new stack, and passes on what it throws.
void run_on_own_stack(const std::function<void()>& work);

}  // namespace warpsmith
