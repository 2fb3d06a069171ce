#include "support/parallel.h"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

namespace warpsmith {
namespace {

// A thread reserves 8 MiB for its stack and 64 MiB for glibc's arena. Most of a limited address space is left to the
// work itself.
constexpr rlim_t kAddressSpacePerThread = rlim_t{256} << 20;

size_t affordable(size_t threads) {
  rlimit limit{};
  if (threads <= 1 || getrlimit(RLIMIT_AS, &limit) != 0) return threads;
  return std::clamp<rlim_t>(limit.rlim_cur / kAddressSpacePerThread, 1, threads);
}

}  // namespace

unsigned core_count() { return std::max(std::thread::hardware_concurrency(), 1U); }

void run_on_threads(size_t threads, const std::function<void()>& work) {
  std::vector<std::jthread> others;
  try {
    for (size_t left = affordable(threads); left > 1; --left) others.emplace_back(std::cref(work));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): those that did start share the work
  }
  work();
}

void parallel_for(size_t count, size_t threads, const std::function<void(size_t)>& job) {
  struct Outcome {
    bool finished = false;
    std::exception_ptr error;
  };
  std::vector<Outcome> outcomes(count);
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < count; i = next++) {
      try {
        job(i);
        outcomes[i].finished = true;
      } catch (const std::bad_alloc&) {
        return;  // which leaves more memory to the other threads
      } catch (...) {
        outcomes[i].error = std::current_exception();
        next = count;
      }
    }
  };
  if (std::min(threads, count) > 1) run_on_threads(std::min(threads, count), work);
  for (size_t i = 0; i < count; ++i) {
    if (outcomes[i].error) std::rethrow_exception(outcomes[i].error);
    if (!outcomes[i].finished) job(i);
  }
}

}  // namespace warpsmith
