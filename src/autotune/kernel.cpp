#include "autotune/kernel.h"

#include <unistd.h>

#include <algorithm>
#include <deque>

#include "autotune/process.h"
#include "compiler/choices.h"
#include "compiler/ptxas/flags.h"
#include "hook/intercept.h"
#include "jit/choice.h"
#include "jit/nvidia.h"
#include "live/twin.h"
#include "ptx/parse.h"
#include "support/file.h"
#include "support/text.h"

namespace warpsmith::autotune {
namespace {

using capture::driver;

constexpr size_t kMostSites = 32, kSamples = 3;
constexpr gpu::Seconds kLongestTrial{0.3};  // Triton gives each of its attempts an eighth of a second

int current_device() {
  int device = 0;
  driver().call("cuCtxGetDevice", &device);
  return device;
}

std::string gpu_name() {
  std::array<char, 256> name{};
  driver().call("cuDeviceGetName", name.data(), static_cast<int>(name.size()), current_device());
  return name.data();
}

uint32_t multiprocessors() {
  int count = 0;
  driver().call("cuDeviceGetAttribute", &count, gpu::kMultiprocessors, current_device());
  return count;
}

// As a recording would have it, but with no contents. A pointer's offset is its whole address.
launch::Case as_recorded(const launch::Launch& launch, const live::Snapshot& snapshot) {
  launch::Case recorded{.launch = launch};
  capture::for_each_word(launch, [&](uint32_t parameter, uint32_t at, uint64_t word) {
    const live::Region* region = snapshot.region_at(word);
    if (region == nullptr) return;
    const auto buffer = static_cast<uint32_t>(recorded.buffers.size());
    recorded.buffers.push_back({.size = region->size});
    recorded.launch.pointers.push_back({parameter, at, buffer, static_cast<int64_t>(word)});
  });
  return recorded;
}

// Whether some block that launches with the untuned code would need too many registers with the tuned code.
bool refuses_larger_blocks(const tune::Finding& found, const cubin::Function& kernel, const machine::Machine& machine) {
  constexpr uint32_t kWarp = 32;
  if (kernel.max_threads || kernel.required_threads) return false;
  for (uint32_t threads = kWarp; threads <= machine.max_block_threads; threads += kWarp) {
    const uint32_t most = machine::most_registers(machine, threads, 1);
    if (found.usual_registers <= most && found.registers > most) return true;
  }
  return false;
}

double speedup_of(const tune::Finding& found) { return found.gains() ? found.cold.ratio : 1; }

double saving(const Site& site, const tune::Finding& found) { return site.time.total() * (1 - 1 / speedup_of(found)); }

}  // namespace

Site::Site(Kernel& of, std::string called)
    : kernel(of), name(std::move(called)), meter([this](uint64_t count, double microseconds) {
        time.add(count, microseconds);
        note({.launches = count, .microseconds = microseconds});
      }) {}

void Site::observe(const capture::Request& request) try {
  ++launches;
  if (is_open && samples.size() < kSamples) samples.push_back(request.read());
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the driver will turn the launch down too
}

void Site::note(Entry entry) const {
  entry.kernel = kernel.name();
  entry.site = name;
  if (kernel.is_ours()) append(entry);
}

void Site::close(const std::string& why) {
  is_open = false;
  samples.clear();
  if (!why.empty()) note({.untuned = why});
}

Kernel::Kernel(std::shared_ptr<const hook::LoadedKernel> loaded)
    : loaded_(std::move(loaded)), name_(loaded_ != nullptr ? loaded_->name : "") {
  if (loaded_ == nullptr || loaded_->digest.empty()) return;
  is_ours_ = jit::Choice(*hook::settings()).is_ours(name_);
  uses_heap_ = text_of(loaded_->cubin()).find(std::string_view("\0malloc\0", 8)) != std::string_view::npos;
}

// The shapes past the limit share the site of an empty grid.
Site& Kernel::site_of(const launch::Launch& shape) {
  std::array key{shape.grid, shape.block};
  if (sites_.size() >= kMostSites && !sites_.contains(key)) key = {};
  if (const auto found = sites_.find(key); found != sites_.end()) return found->second;
  const std::string digest = loaded_ != nullptr ? loaded_->digest : "";
  Site& site = sites_.try_emplace(key, *this, compiler::Variant{key[0], key[1]}.name_for(digest)).first->second;
  if (!is_ours_ || key[0][0] == 0) site.close("it was launched in too many shapes");
  return site;
}

bool Kernel::is_on_trial(gpu::Seconds now) {
  if (!first_seen_) first_seen_ = now;
  has_passed_trial_ |= !is_ours_ || now - *first_seen_ > kLongestTrial;
  return !has_passed_trial_ && loaded_->has_namesakes();
}

const SideEffects* Kernel::side_effects() {
  if (loaded_ != nullptr && !side_effects_) side_effects_.emplace(*loaded_);
  return side_effects_ && side_effects_->can_be_undone() ? &*side_effects_ : nullptr;
}

void Kernel::read_source() try {
  if (!obstacle_.empty()) fail("{}", obstacle_);
  if (source_) return;
  const std::string stem = fmt::format("{}/{}", hook::settings()->sources, loaded_->digest);
  if (access((stem + ".ptx").c_str(), R_OK) != 0) fail("it was compiled before this run, or linked from objects");
  Source source{.subject = {.ptx = read_file(stem + ".ptx"), .shrinks_grid = true}};
  const std::string flags = read_file(stem + ".flags");
  for (const std::string_view flag : split(flags, "\n")) source.flags.emplace_back(flag);
  source.subject.options = compiler::ptxas::parse_flags(source.flags).options;

  const ptx::Module module = ptx::parse(source.subject.ptx);
  source.reach = live::reach_of(module, name_);
  if (!source.reach.obstacle.empty()) fail("{}", source.reach.obstacle);
  if (source.reach.uses_heap) fail("it uses malloc on the device, whose heap cannot be restored");
  const auto function = std::ranges::find(module.functions, name_, &ptx::Function::name);
  source.key = compiler::kernel_key(module, function - module.functions.begin());

  const launch::Case named{.launch = {.kernel = name_}};
  tune::Subject subject = source.subject;
  subject.launches = {&named};
  const tune::Stored stored = tune::look_up(compiler::Store(options().store), source.key, std::move(subject));
  if (stored.is_current() && !options().again) fail("the store has it already; --again tunes it anew");
  if (!stored.stale.empty()) show_progress(fmt::format("{} will be tuned again, since {}", name_, stored.stale));
  if (stored.entry) hint_ = stored.entry->tuning;

  source.image = cubin::read(loaded_->cubin());
  std::erase_if(source.image.functions, [this](const cubin::Function& other) { return other.name != name_; });
  source_ = std::move(source);
} catch (const Error& error) {
  obstacle_ = error.what();
  throw;
}

std::vector<live::Region> Kernel::prepare(gpu::Handle function) {
  read_source();
  gpu::Handle module = nullptr;
  driver().call("cuFuncGetModule", &module, function);
  return live::find_variables(module, source_->image, source_->reach);
}

std::string Kernel::tune(Site& site, Scene& scene, double seconds) {
  std::deque<launch::Case> launches{as_recorded(scene.experiment.launch(), scene.experiment.snapshot())};
  for (const launch::Launch& sample : site.samples)
    launches.push_back(as_recorded(sample, scene.experiment.snapshot()));
  tune::Subject subject = source_->subject;
  for (const launch::Case& one : launches) subject.launches.push_back(&one);
  const std::unique_ptr<tune::Arena> arena = make_arena(scene, source_->reach);
  const bool serves_all_shapes = winner_ && winner_->found.gains() && !winner_->entry.variant;
  return serves_all_shapes ? check_winner(site, *arena, subject) : search(site, *arena, subject, seconds);
}

std::string Kernel::search(Site& site, tune::Arena& arena, const tune::Subject& subject, double seconds) {
  const jit::Settings& settings = *hook::settings();
  tune::Search search{.seconds = seconds, .multiprocessors = multiprocessors(), .hint = hint_, .in_program = true};
  // Each compiler gives a function another address.
  const bool can_share = !source_->reach.uses_function_pointers && source_->reach.function_tables.empty();
  if (!settings.fallback.empty() && !settings.nvidia_ptxas.empty() && can_share && !winner_) {
    search.rival = [&] {
      std::vector<std::string> flags = source_->flags;
      flags.push_back("--entry=" + name_);
      return jit::compile_with_nvidia(settings, *source_->image.target, std::move(flags), subject.ptx);
    };
  }
  const tune::Finding found = tune::find_best(arena, subject, search);
  if (found.trials.empty()) fail("no candidate fitted in its share of --budget");

  Winner winner{&site,
                found,
                tune::make_entry(name_, found, gpu_name()),
                {subject.launch().grid, subject.launch().block, found.tuning.merge}};
  const bool is_for_one_shape =
      winner_ || found.tuning.merge > 1 ||
      refuses_larger_blocks(found, source_->image.kernel(name_), subject.options.machine_for(target::kDefault));
  if (found.gains() && is_for_one_shape) winner.entry.variant = winner.shape;
  std::string line = fmt::format("{}: {}", tune::describe(found), compiler::format_choices(found.tuning));
  if (found.rival_ratio > 0) line += fmt::format("; {:.3f}x NVIDIA's speed", 1 / found.rival_ratio);
  for (const std::string& wrong : found.wrong)
    line += "\n    left out for a fault, a hazard or other results: " + wrong;
  if (!winner_ || (!winner_->entry.prefers_nvidia && saving(site, found) > saving(*winner_->site, winner_->found))) {
    keep(std::move(winner));
  } else {
    site.note({.speedup = 1});
  }
  return line;
}

std::string Kernel::check_winner(Site& site, tune::Arena& arena, const tune::Subject& subject) {
  const std::optional<double> speedup = tune::measure_elsewhere(arena, subject, winner_->found);
  if (!speedup) {
    Winner narrower = *winner_;
    narrower.entry.variant = narrower.shape;
    keep(std::move(narrower));
  }
  site.note({.speedup = speedup.value_or(1)});
  return speedup ? fmt::format("{:.3f}x in another shape too", *speedup) : "another shape keeps the untuned code";
}

void Kernel::keep(Winner winner) {
  compiler::Store(options().store).put(source_->key, winner.entry);
  if (winner_) winner_->site->note({.speedup = 1});
  const tune::Finding& found = winner.found;
  winner.site->note({.speedup = speedup_of(found), .nvidia = found.prefers_rival ? found.rival_ratio : 0});
  winner_ = std::move(winner);
}

}  // namespace warpsmith::autotune
