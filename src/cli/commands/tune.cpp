#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>

#include "cli/command.h"
#include "cli/gpu_jobs.h"
#include "cli/recorded.h"
#include "cli/source.h"
#include "compiler/choices.h"
#include "compiler/ptxas/flags.h"
#include "compiler/store.h"
#include "ptx/parse.h"
#include "support/file.h"
#include "tune/entry.h"
#include "tune/recorded_arena.h"

namespace warpsmith::cli {
namespace {

constexpr size_t kMostLaunches = 4;  // of one kernel: all stay on the GPU at once
constexpr size_t kMostFaults = 4;

// The launches of one kernel.
struct Job {
  std::string key;
  std::vector<const launch::Case*> launches;
  std::vector<codegen::Tuning> banned;
  std::optional<codegen::Tuning> hint;

  tune::Subject subject() const {
    return {read_file(launches[0]->module), compiler::ptxas::parse_flags(launches[0]->options).options, launches};
  }
};

// The choices that each job ran last, in memory that outlives a worker.
class Suspects {
 public:
  explicit Suspects(size_t jobs) : bytes_(jobs * sizeof(codegen::Tuning)) {
    void* mapped = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    slots_ = static_cast<codegen::Tuning*>(mapped);
    std::uninitialized_value_construct_n(slots_, jobs);
  }
  Suspects(const Suspects&) = delete;
  Suspects& operator=(const Suspects&) = delete;
  ~Suspects() { munmap(slots_, bytes_); }

  codegen::Tuning& operator[](size_t job) const { return slots_[job]; }

 private:
  size_t bytes_;
  codegen::Tuning* slots_;
};

class Tune : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("recording", path_, "A folder with cases.jsonl, or a tar archive of one");
    arguments.required("-o,--tuning", folder_, "The store to add to. It is made if it is missing");
    arguments.optional("--only", only_, "A regular expression to find in the cases' names");
    arguments.optional("--seconds", seconds_, "The budget for each kernel");
    arguments.optional("--timeout", patience_, "Seconds past the budget after which a kernel is taken to hang");
    arguments.optional("--log", log_path_, "A file to add a line to for each candidate");
    arguments.flag("--again", again_, "Tune the kernels that the store has already, too");
    arguments.footer("Example: warpsmith tune recording --tuning store && warpsmith exec --tuning store -- ./program");
  }

  int run() override {
    if (!(seconds_ > 0 && seconds_ <= 86400)) fail("--seconds takes more than 0, and up to 86400");
    refuse_to_replace(path_, log_path_);
    const Recorded recorded(path_, only_);
    std::error_code reported_below;
    std::filesystem::create_directories(folder_, reported_below);
    const compiler::Store store(folder_);
    if (!log_path_.empty()) add_to_log("");
    std::vector<Job> jobs = group(recorded.cases());
    const size_t done = again_ ? 0 : drop_those_done(store, jobs);
    if (done != 0) fmt::print("{} kernels are in the store already; --again tunes them anew\n", done);
    total_ = jobs.size();
    while (!jobs.empty()) jobs = attempt(store, jobs);
    if (finished_ != 0) {
      fmt::print("{} of {} kernels got faster; the geometric mean over all is {:.3f}x\n", improved_, finished_,
                 std::exp(log_gains_ / static_cast<double>(finished_)));
    }
    if (failed_ != 0) fmt::print("{} could not be tuned\n", failed_);
    return failed_ == 0 ? 0 : 1;
  }

 private:
  std::vector<Job> group(const std::vector<launch::Case>& cases) {
    std::vector<Job> jobs;
    std::map<std::string, size_t> by_key;
    for (const launch::Case& one : cases) {
      try {
        const std::string text = read_file(one.module);
        const ptx::Module module = ptx::parse(text);
        const auto kernel = std::ranges::find(module.functions, one.launch.kernel, &ptx::Function::name);
        if (kernel == module.functions.end()) fail("the module has no kernel named '{}'", one.launch.kernel);
        const std::string key = compiler::kernel_key(module, kernel - module.functions.begin());
        compiler::ptxas::parse_flags(one.options);  // so that a bad flag fails only this case
        if (by_key.try_emplace(key, jobs.size()).second) jobs.push_back({key});
        if (Job& job = jobs[by_key[key]]; job.launches.size() < kMostLaunches) job.launches.push_back(&one);
      } catch (const Error& error) {
        fmt::print("FAIL {}: {}\n", one.name, error.what());
        ++failed_;
      }
    }
    return jobs;
  }

  // Gives how many.
  static size_t drop_those_done(const compiler::Store& store, std::vector<Job>& jobs) {
    for (Job& job : jobs) {
      const tune::Stored stored = tune::look_up(store, job.key, job.subject());
      if (!stored.stale.empty()) fmt::print("{}: {}\n", job.launches[0]->name, stored.stale);
      if (stored.entry) job.hint = stored.entry->tuning;
      if (stored.is_current()) job.launches.clear();
    }
    return std::erase_if(jobs, [](const Job& job) { return job.launches.empty(); });
  }

  // Gives the jobs to try again, each without the candidate that stopped it.
  std::vector<Job> attempt(const compiler::Store& store, const std::vector<Job>& jobs) {
    const Suspects suspects(jobs.size());
    std::vector<Job> retries;
    const auto work = [&](const tune::Rig& rig, size_t i) {
      const auto running = [&](const codegen::Tuning& tuning) { suspects[i] = tuning; };
      const tune::Subject subject = jobs[i].subject();
      tune::Finding finding = tune::find_best(*tune::make_recorded_arena(rig, subject, running), subject,
                                              {seconds_, rig.multiprocessors(), jobs[i].banned, jobs[i].hint});
      running({});
      return finding;
    };
    const auto settle = [&](size_t i, const JobEnd<tune::Finding>& done) {
      if (done.result) return accept(store, jobs[i], *done.result, done.gpu);
      if (suspects[i] == codegen::Tuning{} || jobs[i].banned.size() == kMostFaults)
        return give_up(jobs[i], done.failure);
      fmt::print("{}: {} failed, and will be left out: {}\n", jobs[i].launches[0]->name,
                 compiler::format_choices(suspects[i]), done.failure);
      retries.emplace_back(jobs[i]).banned.push_back(suspects[i]);
    };
    run_on_gpu<tune::Finding>(jobs.size(), static_cast<uint32_t>(seconds_) + 1 + patience_, work, settle);
    return retries;
  }

  // Makes the file if it is missing, with a line that names its columns.
  void add_to_log(const std::string& lines) const {
    std::ofstream file(log_path_, std::ios::app | std::ios::ate);
    if (file.tellp() == 0) {
      file << "case\tagainst\tchoices\tregisters\tpredicted\tmeasured\tlaunches";
      for (const tune::CostTerm& term : tune::kCostTerms) file << '\t' << term.name;
      file << '\n';
    }
    if (!(file << lines).flush()) fail("cannot write '{}'", log_path_);
  }

  void log(const Job& job, const tune::Finding& found) const {
    std::string lines;
    for (const tune::Trial& trial : found.trials) {
      lines +=
          fmt::format("{}\t{}\t{}\t{}\t{:.4f}\t{:.4f}\t{}\t{:.4f}\n", job.launches[0]->name,
                      compiler::format_choices(trial.against), compiler::format_choices(trial.tuning), trial.registers,
                      trial.predicted, trial.measured, trial.launches, fmt::join(trial.terms, "\t"));
    }
    add_to_log(lines);
  }

  // Gives a note for the user.
  static std::string save(const compiler::Store& store, const Job& job, const tune::Finding& found,
                          const std::string& gpu) {
    store.put(job.key, tune::make_entry(job.launches[0]->launch.kernel, found, gpu));
    std::string note =
        fmt::format("{} in {:.2f} s: {}", tune::describe(found), found.seconds, compiler::format_choices(found.tuning));
    if (found.trials.empty()) note += "\n    no candidate fitted in the budget; try --again with more --seconds";
    for (const std::string& wrong : found.wrong) note += "\n    left out for a hazard or other results: " + wrong;
    return note;
  }

  void accept(const compiler::Store& store, const Job& job, const tune::Finding& found, const std::string& gpu) try {
    if (!log_path_.empty()) log(job, found);
    report("", job, save(store, job, found, gpu));
    ++finished_;
    improved_ += found.gains() ? 1 : 0;
    log_gains_ += found.gains() ? std::log(found.cold.ratio) : 0;
  } catch (const Error& error) {
    give_up(job, error.what());
  }

  void give_up(const Job& job, const std::string& why) {
    report("FAIL ", job, why);
    ++failed_;
  }

  void report(std::string_view mark, const Job& job, const std::string& note) {
    fmt::print("[{}/{}] {}{}: {}\n", ++reported_, total_, mark, job.launches[0]->name, note);
    std::fflush(stdout);
  }

  std::string path_;
  std::string folder_;
  std::string only_;
  std::string log_path_;
  double seconds_ = tune::Search().seconds;
  uint32_t patience_ = 30;
  bool again_ = false;

  size_t total_ = 0, reported_ = 0, finished_ = 0, improved_ = 0, failed_ = 0;
  double log_gains_ = 0;
};

}  // namespace

std::unique_ptr<Command> make_tune() { return std::make_unique<Tune>(); }

}  // namespace warpsmith::cli
