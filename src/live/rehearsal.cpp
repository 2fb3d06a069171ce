#include "live/rehearsal.h"

#include <filesystem>

#include "hook/intercept.h"
#include "sandbox/sandbox.h"
#include "support/error.h"

namespace warpsmith::live {
namespace {

using capture::driver;
using Kind = sandbox::Answer::Kind;

sandbox::Sandbox& the_sandbox() {
  const std::filesystem::path bin = std::filesystem::path(hook::settings()->our_ptxas).parent_path();
  static auto* const only = new sandbox::Sandbox(bin.parent_path() / "lib/warpsmith-sandbox");
  return *only;
}

std::vector<sandbox::Extent> extents_of(const Snapshot& snapshot) {
  std::vector<sandbox::Extent> extents;
  for (const Page& page : snapshot.pages()) {
    if (page.backup == 0) fail("the GPU has no room for a copy of all the memory");
    const uint64_t offset = page.backup - snapshot.backups().address;
    const sandbox::Extent last = extents.empty() ? sandbox::Extent() : extents.back();
    if (page.address != last.address + last.size || offset != last.offset + last.size) {
      extents.push_back({page.address, offset});
    }
    extents.back().size += page.size;
  }
  return extents;
}

sandbox::Job job_of(const Experiment& experiment) {
  constexpr int kStackLimit = 0;  // a CUlimit
  sandbox::Job job{.memory = extents_of(experiment.snapshot()),
                   .launch = experiment.launch(),
                   .seconds = experiment.patience().count()};
  driver().call("cuCtxGetDevice", &job.device);
  driver().call("cuCtxGetLimit", &job.stack_bytes, kStackLimit);
  driver().call("cuIpcGetMemHandle", &job.allocation, experiment.snapshot().backups().address);
  return job;
}

}  // namespace

Rehearsal rehearse(const Experiment& experiment, const Bytes& twin, const std::string& ptx,
                   std::span<const Region> variables) try {
  sandbox::Job job = job_of(experiment);
  job.image = twin;
  const sandbox::Answer answer = the_sandbox().run(job);
  if (answer.kind == Kind::Survived) return {};
  if (answer.kind < Kind::Survived) fail("{}", answer.why[0] != 0 ? answer.why.data() : "the sandbox did not answer");

  job.image.assign(ptx.c_str(), ptx.c_str() + ptx.size() + 1);
  for (const Region& variable : variables)
    job.variables.push_back({variable.variable, variable.address, variable.size});
  if (the_sandbox().run(job).kind > Kind::Survived) fail("NVIDIA's code fails in the sandbox too");
  return {Run{answer.kind == Kind::Hung ? Run::End::Stuck : Run::End::Faulted, answer.status}};
} catch (const Error& error) {
  return {.untried = error.what()};
}

}  // namespace warpsmith::live
