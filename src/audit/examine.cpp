#include "audit/examine.h"

#include "audit/judge.h"
#include "audit/process.h"
#include "capture/saver.h"
#include "compiler/ptxas/flags.h"
#include "compiler/variant.h"
#include "hook/gpus.h"
#include "inspect/check.h"
#include "live/rehearsal.h"
#include "live/twin.h"
#include "support/error.h"
#include "support/file.h"
#include "support/names.h"
#include "target/targets.h"

namespace warpsmith::audit {
namespace {

using capture::driver;
using live::Run;

void require_known_gpu() {
  if (target::find(hook::current_sm()) == nullptr) fail("it runs on a GPU that Warpsmith has no target for");
}

// Under `exec`, a launch that fits a variant would run that.
live::Trial choose_code(const Subject& subject, const launch::Launch& launch, std::span<const live::Region> variables) {
  live::Trial trial{live::make_twin(subject.ours, variables, subject.reach), launch.kernel};
  for (const cubin::Function& function : subject.ours.functions) {
    const std::optional<compiler::Variant> variant = compiler::Variant::named(function.name, launch.kernel);
    if (!variant || !variant->fits(launch)) continue;
    trial.kernel = function.name;
    trial.merged = variant->merged;
  }
  return trial;
}

// Adds the launch to the recording, with NVIDIA's results as the right ones.
void save(const Subject& subject, live::Experiment& experiment) {
  const std::string& folder = options().recording;
  const std::string ptx = fmt::format("{}{}/{}.ptx", folder, capture::kModules, subject.module->digest());
  write_file(ptx, subject.module->source().ptx);
  experiment.restore();
  capture::Saver saver(folder, experiment.launch(), ptx,
                       compiler::ptxas::parse_known_flags(subject.module->source().flags).words, kMaxFileBytes);
  experiment.finish();
  const std::string cases = fmt::format("{}/{}", folder, launch::kCasesFile);
  if (!append_line(cases, saver.finish())) fail("cannot add to '{}'", cases);
}

Finding run_both(const Subject& subject, live::Experiment& experiment, const Run& first, const live::Trial& trial) {
  const gpu::Handle nvidia = subject.request.function();
  std::optional<gpu::Module> loaded;
  gpu::Handle ours = nullptr;
  try {
    ours = loaded.emplace(driver(), trial.cubin.data()).function(trial.kernel);
    live::prepare_like(nvidia, ours, experiment.launch());
  } catch (const Error& error) {
    return {Verdict::Fault, fmt::format("does not load: {}", error.what())};
  }
  Finding finding = judge(experiment, first, {ours, trial.merged}, subject.reach, options().rounds);
  if (experiment.is_stuck()) loaded->abandon();
  return finding;
}

// A function's address that comes from memory, or goes there, is right for only one compiler's code. So for a kernel
// that has any, agreement counts but disagreement proves nothing, and our code may not run without the sandbox.
Finding try_ours(const Subject& subject, live::Experiment& experiment, const Run& first, const live::Trial& trial,
                 std::span<const live::Region> variables) {
  const Finding undecided{Verdict::Skipped, "it uses function pointers, whose values differ between the compilers"};
  const bool is_doubtful = subject.reach.uses_function_pointers || !subject.reach.function_tables.empty();
  const live::Rehearsal rehearsal = options().in_place
                                        ? live::Rehearsal{.untried = "--in-place"}
                                        : live::rehearse(experiment, trial, subject.module->source().ptx, variables);
  if (is_doubtful && !rehearsal.untried.empty()) return undecided;
  Finding finding = rehearsal.failure ? Finding{Verdict::Fault, describe_end(*rehearsal.failure)}
                                      : run_both(subject, experiment, first, trial);
  finding.unguarded = rehearsal.untried;
  return is_doubtful && finding.verdict >= Verdict::Different && experiment.can_run() ? undecided : finding;
}

// A register that nothing has set holds whatever each compiler left there. This is only a hint, so a failure to look
// must not cost the verdict.
std::string describe_unset_read(const Source& source, const std::string& kernel) try {
  compiler::Options options = compiler::ptxas::parse_known_flags(source.flags).options;
  options.entries = {kernel};
  const auto findings = inspect::check(source.ptx, options, {});
  const auto unset = std::ranges::find(findings, "uninitialised", &inspect::Finding::kind);
  if (unset == findings.end()) return "";
  return fmt::format("; its results are undefined, since at line {} of its PTX {}", unset->location.line,
                     unset->message);
} catch (const Error&) {
  return "";
}

}  // namespace

Finding examine(const Subject& subject, std::optional<live::Made>& made) {
  const live::Seconds patience(options().seconds);
  require_known_gpu();
  live::Context::current().await_idle(patience);
  gpu::Handle module = nullptr;
  driver().call("cuFuncGetModule", &module, subject.request.function());
  const std::vector<live::Region> variables = live::find_variables(module, subject.ours, subject.reach);
  const live::Trial trial = choose_code(subject, subject.request.read(), variables);

  live::Experiment experiment(subject.request, variables, subject.reach.prints, patience);
  const Run first = experiment.run_as_asked(made);
  if (first.end != Run::End::Finished) fail("NVIDIA's code {}", describe_end(first));
  if (!experiment.can_undo(first)) fail("the GPU has no room for a copy of the memory that it writes");

  Finding finding = try_ours(subject, experiment, first, trial, variables);
  if (finding.verdict == Verdict::Different) {
    if (subject.reach.uses_atomics) finding.detail += "; it uses atomics, whose order may be the cause";
    finding.detail += describe_unset_read(subject.module->source(), experiment.launch().kernel);
  }
  if (!experiment.can_run()) {
    finding.detail += "; the program could not use the GPU after that, so leave it out with --skip to audit the rest";
  }
  try {
    if (finding.verdict >= Verdict::Different && experiment.can_run() && !options().recording.empty()) {
      save(subject, experiment);
    }
  } catch (const Error& error) {
    finding.detail += fmt::format("; it could not be saved: {}", error.what());
  }
  return finding;
}

}  // namespace warpsmith::audit
