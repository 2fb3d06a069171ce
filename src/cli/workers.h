// Runs jobs in child processes, so that one which crashes, hangs or faults the GPU takes no other with it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace warpsmith::cli {

struct Outcome {
  bool ok = true;
  std::string note;          // only its first 1,000 bytes come back
  bool ends_worker = false;  // the process is of no more use
  std::string result;        // serialised, and of any length
};

struct Workers {
  uint32_t count = 1;
  uint32_t seconds = 0;  // for each job; 0 for no limit

  // A child runs many jobs, one after another, and keeps what they leave in memory. An exception fails the job.
  // `report` is called in this process, in the jobs' order, as soon as it can be.
  void run(size_t jobs, const std::function<Outcome(size_t)>& job,
           const std::function<void(size_t, const Outcome&)>& report) const;
};

}  // namespace warpsmith::cli
