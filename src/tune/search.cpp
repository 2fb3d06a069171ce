// Hill climbing. Each step races every change of one decision, and then the changes that helped, together. When that
// gains no more, other orders of the instructions are raced. Whatever wins among many looks better than it is, so the
// winner is measured afresh before it is believed.
#include "tune/search.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <future>
#include <set>

#include "compiler/choices.h"
#include "support/parallel.h"
#include "tune/expectations.h"
#include "tune/space.h"

namespace warpsmith::tune {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double kStep = 1.005, kMostLoss = 0.985;
constexpr double kRivalMargin = 1.02;  // another compiler's code costs a second compilation, so it must win clearly
constexpr double kHopeless = 0.55;     // a speed-up by the cost model, below which no candidate has been seen to win
constexpr size_t kMostCombined = 5;
constexpr size_t kOrdersInBatch = 32, kOrdersRaced = 14;
constexpr int kFruitlessBatches = 3;
constexpr double kOrderMatters = 1.025;  // between the fastest and the slowest of a batch
constexpr int kLeastConfirming = 9, kMostConfirming = 31;
constexpr double kConfirmingShare = 0.1;  // of the budget, unless the least rounds need more

// A race has heats. After each, only the best go on, and only if their speed-up so far reaches the margin.
struct Heat {
  int rounds;
  size_t survivors;
  double margin;
};
constexpr Heat kHeats[] = {{2, 24, 0.99}, {2, 12, 1}, {4, 6, 1.003}, {8, 6, 1.003}};
constexpr size_t kLeaderEvery = 8;  // candidates

struct Runner {
  Candidate candidate;
  size_t trial = 0;  // in the finding
  std::unique_ptr<Entrant> entrant;
  std::vector<double> times;
  double gain = 0;  // over the leader
};

class Climber {
 public:
  Climber(Arena& arena, const Subject& subject, const Search& search)
      : arena_(arena), subject_(subject), search_(search), machine_(subject.options.machine_for(target::kDefault)) {
    machine_.sms = search.multiprocessors;
    usual_.candidate = make_candidate(subject, {});
    seen_.insert(finding_.code = usual_.candidate.code);
    finding_.registers = finding_.usual_registers = usual_.candidate.registers;
    usual_.entrant = arena.load_reference(usual_.candidate);
    const double before = elapsed();
    finding_.microseconds = typical_time({time(usual_), time(usual_)});
    launch_seconds_ = (elapsed() - before) / 2;
    deadline_ = search.seconds - before;  // the last check of the results can take as long as setting up did
    exploring_ = deadline_ - std::max(kConfirmingShare * search.seconds, (4 * kLeastConfirming + 2) * launch_seconds_);
  }

  Finding run() {
    std::future<Bytes> rival;
    if (search_.rival) rival = std::async(std::launch::async | std::launch::deferred, search_.rival);
    learn_launches();
    if (search_.hint) promote(race(enter({*search_.hint})));
    // Most other choices undo what a lucky seed has found, so they come first.
    do {
      while (has_time_for(1) && change_choices()) {
      }
    } while (has_time_for(1) && try_seeds(&Tuning::order));
    try_seeds(&Tuning::reorder);
    if (best_.entrant != nullptr && confirm()) {
      finding_.tuning = best_.candidate.tuning;
      finding_.expectations = best_.candidate.expectations;
      finding_.code = best_.candidate.code;
      finding_.registers = best_.candidate.registers;
    } else {
      best_ = {};
    }
    if (rival.valid()) race_rival(rival);
    finding_.seconds = elapsed();
    return finding_;
  }

  std::optional<double> measure(const Finding& found) {
    best_.candidate = make_candidate(subject_, found.tuning, found.expectations);
    if (admit(best_) != Admission::Admitted) return std::nullopt;
    const double ratio = measure_afresh(usual_, best_, Cache::Cold, deadline_).ratio;
    if (ratio < kMostLoss || arena_.approve(*best_.entrant) != Admission::Admitted) return std::nullopt;
    return ratio;
  }

 private:
  double elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  bool has_time_for(size_t launches) const {
    return elapsed() + static_cast<double>(launches) * launch_seconds_ < exploring_;
  }

  const Runner& leader() const { return best_.entrant != nullptr ? best_ : usual_; }

  double time(const Runner& runner, Cache cache = Cache::Cold) const { return arena_.time(*runner.entrant, cache); }

  void learn_launches() {
    std::vector<const launch::Launch*> launches;
    for (const launch::Case* one : subject_.launches) launches.push_back(&one->launch);
    const cubin::Module module = cubin::read(usual_.candidate.cubin);
    expectations_ = common_to(launches, module.kernel(subject_.launch().kernel), *module.target);
  }

  Candidate compile(const Tuning& tuning) const {
    return make_candidate(subject_, tuning, expectations_[tuning.known]);
  }

  bool change_choices() {
    const Tuning from = leader().candidate.tuning;
    const cubin::Module module = cubin::read(leader().candidate.cubin);
    const Situation situation{machine_, *subject_.launches[0], module.kernel(subject_.launch().kernel)};
    std::vector<Runner> better = race(enter(changes(from, situation)));
    std::vector<Tuning> together;  // the best with the second best, those with the third, and so on
    for (const Runner& one : better) {
      const Tuning sum = merge(together.empty() ? from : together.back(), from, one.candidate.tuning);
      if (together.empty() || (sum != together.back() && together.size() <= kMostCombined)) together.push_back(sum);
    }
    const bool climbed = promote(std::move(better));
    return promote(race(enter(together))) || climbed;
  }

  // The cost model picks the better half of each batch. A kernel that waits for memory gets only one.
  bool try_seeds(uint16_t Tuning::*seed) {
    bool climbed = false;
    for (int fruitless = 0;
         fruitless < kFruitlessBatches && has_time_for(1) && last_seed_ < UINT16_MAX - kOrdersInBatch; ++fruitless) {
      std::vector<Tuning> batch(kOrdersInBatch, leader().candidate.tuning);
      for (Tuning& tuning : batch) tuning.*seed = ++last_seed_;
      const size_t first_trial = finding_.trials.size();
      std::vector<Runner> field = enter(batch);
      std::ranges::stable_sort(field, {}, [](const Runner& runner) { return weigh(runner.candidate.cost); });
      field.resize(std::min(field.size(), kOrdersRaced));
      if (promote(race(std::move(field)))) {
        climbed = true;
        fruitless = -1;
      } else if (spread_since(first_trial) < kOrderMatters) {
        break;
      }
    }
    return climbed;
  }

  double spread_since(size_t first_trial) const {
    double slowest = 1, fastest = 1;
    for (const Trial& trial : std::span(finding_.trials).subspan(first_trial)) {
      if (trial.launches == 0) continue;
      slowest = std::min(slowest, trial.measured);
      fastest = std::max(fastest, trial.measured);
    }
    return fastest / slowest;
  }

  // Gives those that compile to code that has not been seen, and that the cost model leaves a chance.
  std::vector<Runner> enter(const std::vector<Tuning>& tunings) {
    std::vector<Runner> field;
    std::deque<std::future<Candidate>> compiling;
    const size_t ahead = core_count();
    for (size_t next = 0; (next < tunings.size() || !compiling.empty()) && has_time_for(2 * field.size() + 3);) {
      for (; next < tunings.size() && compiling.size() < ahead; ++next) {
        compiling.push_back(
            std::async(std::launch::async | std::launch::deferred, &Climber::compile, this, tunings[next]));
      }
      try {
        enter(compiling.front().get(), field);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): too few registers, or blocks that cannot merge
      }
      compiling.pop_front();
    }
    return field;
  }

  void enter(Candidate candidate, std::vector<Runner>& field) {
    const auto bans = [&candidate](const Tuning& banned) { return includes(candidate.tuning, banned); };
    if (!seen_.insert(candidate.code).second || std::ranges::any_of(search_.banned, bans)) return;
    if (candidate.has_hazards) return blame(candidate);
    const Candidate& against = leader().candidate;
    const Cost terms = ratios(against.cost, candidate.cost);
    const double predicted = is_modelled(candidate.tuning, against.tuning) ? weigh(terms) : 0;
    finding_.trials.push_back({candidate.tuning, against.tuning, candidate.registers, predicted, 0, 0, terms});
    if (predicted == 0 || predicted >= kHopeless) field.push_back({std::move(candidate), finding_.trials.size() - 1});
  }

  void blame(const Candidate& candidate) { finding_.wrong.push_back(compiler::format_choices(candidate.tuning)); }

  bool passes(const Runner& runner, Admission admission) {
    if (admission == Admission::Wrong) blame(runner.candidate);
    return admission == Admission::Admitted;
  }

  Admission admit(Runner& runner) {
    runner.entrant = arena_.load(runner.candidate);
    return runner.entrant != nullptr ? arena_.admit(*runner.entrant) : Admission::Unfit;
  }

  // Gives those that beat the leader, best first.
  std::vector<Runner> race(std::vector<Runner> entrants) {
    std::vector<Runner> field;
    for (Runner& runner : entrants) {
      if (has_time_for(field.size() + 3) && passes(runner, admit(runner))) field.push_back(std::move(runner));
    }
    std::vector<double> leading;
    for (const Heat& heat : kHeats) {
      for (int round = 0; round < heat.rounds && (leading.empty() || has_time_for(field.size())); ++round) {
        for (size_t i = 0; i < field.size(); ++i) {
          if (i % kLeaderEvery == 0) leading.push_back(time(leader()));
          field[i].times.push_back(time(field[i]));
        }
      }
      for (Runner& runner : field) {
        Trial& trial = finding_.trials[runner.trial];
        trial.measured = runner.gain = typical_time(leading) / typical_time(runner.times);
        trial.launches = runner.times.size();
      }
      std::erase_if(field, [&heat](const Runner& runner) { return runner.gain < heat.margin; });
      std::ranges::stable_sort(field, std::greater(), &Runner::gain);
      field.resize(std::min(field.size(), heat.survivors));
    }
    return field;
  }

  bool promote(std::vector<Runner> better) {
    if (better.empty() || better[0].gain < kStep) return false;
    best_ = std::move(better[0]);
    return true;
  }

  Speedup measure_afresh(const Runner& first, const Runner& second, Cache cache, double until) const {
    std::array<std::vector<double>, 2> times;
    for (int round = 0; round < kMostConfirming && (round < kLeastConfirming || elapsed() < until); ++round) {
      for (const int side : {round % 2, 1 - round % 2}) times[side].push_back(time(side == 0 ? first : second, cache));
    }
    return speedup(times[0], times[1]);
  }

  // Loading it again moves its code, so that a lucky address does not count as a gain.
  bool confirm() {
    if (!passes(best_, admit(best_))) return false;
    finding_.cold = measure_afresh(usual_, best_, Cache::Cold, (exploring_ + deadline_) / 2 - 2 * launch_seconds_);
    if (!finding_.cold.faster()) return false;
    finding_.warm = measure_afresh(usual_, best_, Cache::Warm, deadline_ - 4 * launch_seconds_);
    if (search_.in_program && is_only_cold(finding_.microseconds, finding_.cold, finding_.warm)) return false;
    return finding_.warm.ratio >= kMostLoss && passes(best_, arena_.approve(*best_.entrant));
  }

  void race_rival(std::future<Bytes>& cubin) {
    Runner rival;
    try {
      rival.candidate.cubin = cubin.get();
    } catch (const Error&) {
      return;
    }
    if (admit(rival) != Admission::Admitted) return;
    const Speedup cold = measure_afresh(leader(), rival, Cache::Cold, deadline_);
    finding_.rival_ratio = cold.ratio;
    finding_.prefers_rival = cold.faster() && cold.ratio >= kRivalMargin &&
                             measure_afresh(leader(), rival, Cache::Warm, deadline_).ratio >= 1 &&
                             arena_.approve(*rival.entrant) == Admission::Admitted;
  }

  const Clock::time_point start_ = Clock::now();
  Arena& arena_;
  const Subject& subject_;
  const Search& search_;
  machine::Machine machine_;
  std::set<std::string> seen_;  // digests: many choices give the same code
  Expectations expectations_;
  double launch_seconds_ = 0;  // that one timing takes in all
  double deadline_ = 0;
  double exploring_ = 0;  // the seconds that leave enough for confirming
  uint16_t last_seed_ = 0;
  Runner usual_, best_;
  Finding finding_;
};

}  // namespace

Finding find_best(Arena& arena, const Subject& subject, const Search& search) {
  return Climber(arena, subject, search).run();
}

std::optional<double> measure_elsewhere(Arena& arena, const Subject& subject, const Finding& found) {
  return Climber(arena, subject, {}).measure(found);
}

}  // namespace warpsmith::tune
