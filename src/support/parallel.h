// Work on several threads. A thread that cannot be started, as under `ulimit -v` or `ulimit -u`, means fewer threads
// and no error: the caller's own always takes part.
#pragma once

#include <cstddef>
#include <functional>

namespace warpsmith {

// At least 1.
unsigned core_count();

// Calls `work` once on each of up to `threads` threads, and waits for them. It must not throw, and must get everything
// done however few threads call it.
void run_on_threads(size_t threads, const std::function<void()>& work);

// Calls job(0) to job(count - 1) on up to `threads` threads. If any throws, later ones may not run, and the exception
// of the lowest index is rethrown, so the outcome does not depend on the number of threads. A job that runs out of
// memory beside others is called again when it is alone.
void parallel_for(size_t count, size_t threads, const std::function<void(size_t)>& job);

}  // namespace warpsmith
