#include "cli/gpu_jobs.h"

#include <optional>

#include "support/error.h"

namespace warpsmith::cli {

void run_serialised(size_t jobs, uint32_t seconds, const std::function<std::string(const tune::Rig&, size_t)>& job,
                    const std::function<void(size_t, const std::string&, const Outcome&)>& report) {
  std::optional<tune::Rig> rig;  // only ever made in a child: a process that has used the driver cannot fork
  std::string name;
  const auto work = [&](size_t i) -> Outcome {
    if (!rig) rig.emplace();
    try {
      return {.result = i == 0 ? rig->gpu.name() : job(*rig, i - 1)};
    } catch (const Error& error) {
      return {false, error.what(), !rig->gpu.usable()};
    }
  };
  Workers{1, seconds}.run(jobs + 1, work, [&](size_t i, const Outcome& outcome) {
    if (i != 0) return report(i - 1, name, outcome);
    if (!outcome.ok) fail("this needs a Hopper GPU: {}", outcome.note);
    name = outcome.result;
  });
}

}  // namespace warpsmith::cli
