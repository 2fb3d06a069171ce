// Jobs that time kernels, one at a time, in a child that is replaced after a fault.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/workers.h"
#include "tune/bench.h"
#include "tune/serialise.h"

namespace warpsmith::cli {

template <typename Result>
struct JobEnd {
  const std::string& gpu;  // its name
  std::optional<Result> result;
  const std::string& failure;  // if there is no result
};

// run_on_gpu, for results that are serialised already.
void run_serialised(size_t jobs, uint32_t seconds, const std::function<std::string(const tune::Rig&, size_t)>& job,
                    const std::function<void(size_t, const std::string& gpu, const Outcome&)>& report);

// A job gives its result, or fails by throwing. `report` is called in this process, in the jobs' order. Throws an
// Error, before any report, if there is no GPU to use.
template <typename Result>
void run_on_gpu(size_t jobs, uint32_t seconds, const std::function<Result(const tune::Rig&, size_t)>& job,
                const std::function<void(size_t, const JobEnd<Result>&)>& report) {
  const auto work = [&](const tune::Rig& rig, size_t i) { return tune::serialise(job(rig, i)); };
  run_serialised(jobs, seconds, work, [&](size_t i, const std::string& gpu, const Outcome& outcome) {
    report(i,
           {gpu, outcome.ok ? std::optional(tune::deserialise<Result>(outcome.result)) : std::nullopt, outcome.note});
  });
}

}  // namespace warpsmith::cli
