#include "live/experiment.h"

#include <algorithm>
#include <cstdio>

#include "gpu/start.h"
#include "live/printed.h"
#include "support/error.h"

namespace warpsmith::live {

using capture::driver;

Experiment::Held::Held(Context& context, std::vector<Region> regions, std::span<const uint64_t> pointers)
    : flusher(driver()), stopwatch(driver()), snapshot(context, std::move(regions), pointers) {}

Experiment::Experiment(const capture::Request& request, std::span<const Region> variables, bool prints,
                       Seconds patience)
    : request_(request), launch_(request.read()), prints_(prints), patience_(patience) {
  std::vector<uint64_t> pointers;
  capture::for_each_word(launch_, [&](uint32_t, uint32_t, uint64_t word) { pointers.push_back(word); });
  held_ = std::make_shared<Held>(context_, writable_regions(variables, pointers), pointers);
}

Experiment::~Experiment() {
  if (is_stuck()) context_.free_later(std::move(held_));
}

Run Experiment::run_as_asked(std::optional<int>& status) {
  Run run = observe([&] { return *(status = request_.as_asked()); });
  std::fwrite(run.printed.data(), 1, run.printed.size(), stdout);
  return run;
}

bool Experiment::can_undo(const Run& run) const {
  const auto has_backup = [this](size_t page) { return snapshot().pages()[page].backup != 0; };
  return std::ranges::all_of(differences(run.state, snapshot().initial()), has_backup);
}

Run Experiment::run(gpu::Handle function, Cache cache) {
  snapshot().restore();
  if (cache == Cache::Cold) held_->flusher.flush();
  Run run = observe([&] {
    held_->stopwatch.start();
    const int status = gpu::try_start(driver(), function, launch_, gpu::addresses_of(launch_.parameters));
    held_->stopwatch.stop();
    return status;
  });
  if (run.end == Run::End::Finished) run.microseconds = held_->stopwatch.microseconds();
  return run;
}

Run Experiment::observe(const std::function<int()>& start) {
  std::optional<Printed> printed;
  if (prints_) printed.emplace();
  Run run{.status = start()};
  const std::optional<int> status = context_.wait(patience_);
  if (printed) run.printed = printed->text();
  if (status != 0) run.status = status.value_or(0);
  using enum Run::End;
  last_end_ = run.end = !status ? Stuck : *status != 0 ? Faulted : run.status != 0 ? Rejected : Finished;
  if (!can_run()) return run;
  snapshot().hash();
  run.state = snapshot().state();
  return run;
}

}  // namespace warpsmith::live
