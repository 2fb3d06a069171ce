#include "tune/candidate.h"

#include "compiler/store.h"
#include "verify/verify.h"

namespace warpsmith::tune {

Candidate make_candidate(const Subject& subject, const codegen::Tuning& tuning, std::vector<std::string> expectations) {
  compiler::Options options = subject.options;
  options.entries = {subject.launch().kernel};
  options.tuning = tuning;
  options.tuning_store.clear();
  options.expectations = expectations;
  options.full_grid_x = subject.shrinks_grid ? subject.launch().grid[0] : 0;
  Candidate candidate{tuning, std::move(expectations), compiler::compile(subject.ptx, options).cubin};
  if (subject.shrinks_grid) candidate.merged = tuning.merge;
  const cubin::Module module = cubin::read(candidate.cubin);
  const cubin::Function& image = module.kernel(subject.launch().kernel);
  candidate.code = compiler::code_digest(image);
  candidate.registers = image.registers;
  candidate.has_hazards = !verify::check(image).empty();
  if (!candidate.has_hazards)
    candidate.cost = estimate_cost({options.machine_for(*module.target), *subject.launches[0], image});
  return candidate;
}

}  // namespace warpsmith::tune
