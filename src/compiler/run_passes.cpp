#include "compiler/run_passes.h"

#include <algorithm>

#include "analysis/calls.h"
#include "compiler/defaults.h"
#include "compiler/passes.h"
#include "compiler/pipeline.h"
#include "compiler/resources.h"
#include "ir/text.h"
#include "ptx/parse.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace warpsmith::compiler {
namespace {

using Passes = std::vector<const Pass*>;

const Pass* first_of_back_end() { return find_pass("uniformity"); }

// The list, with the passes that it needs.
Passes complete(std::span<const std::string> names) {
  Passes passes;
  const Pass* next_stage = first_of_back_end();
  const auto add = [&passes](const Pass* pass) {
    if (pass == first_of_back_end()) passes.push_back(find_pass("direct"));
    if (pass->input == Input::NormalisedIr) passes.push_back(find_pass("normalise"));
    passes.push_back(pass);
  };
  for (const std::string& name : names) {
    const Pass* pass = find_pass(name);
    if (pass == nullptr) fail("there is no pass named '{}': `warpsmith opt --list` shows them", printable(name));
    if (next_stage != first_of_back_end() && pass < next_stage)
      fail("'{}' cannot run after '{}'", name, passes.back()->name);
    for (; next_stage <= pass; ++next_stage) {
      if (next_stage != pass && next_stage->level == 0) add(next_stage);
    }
    add(pass);
  }
  return passes;
}

// What `uniformity` found, as comments.
std::string describe(const ir::Function& f, const analysis::Uniformity& found, const ir::ValueNames& names) {
  std::string uniform, converged, divergent, yielding, gathers, text;
  for (ir::BlockId id = 0; id < f.blocks.size(); ++id) {
    for (const auto* list : {&f.blocks[id].phis, &f.blocks[id].body}) {
      for (const ir::Value value : *list) {
        if (f[value].results != 0 && found.uniform(value)) add_to_list(uniform, '%' + names[value]);
      }
    }
    if (found.blocks[id].converged) add_to_list(converged, fmt::format("b{}", id));
    if (found.blocks[id].diverges) add_to_list(divergent, fmt::format("b{}", id));
    if (found.blocks[id].yields) add_to_list(yielding, fmt::format("b{}", id));
  }
  for (const ir::Value value : found.gathers_warp)
    add_to_list(gathers, fmt::format("{} in b{}", name_of(f[value].op), f[value].block));
  for (const auto& [title, list] : {std::pair("uniform", uniform),
                                    {"converged", converged},
                                    {"divergent branches", divergent},
                                    {"yields", yielding},
                                    {"gathers the warp", gathers}}) {
    if (!list.empty()) text += fmt::format("// {}: {}\n", title, list);
  }
  for (const analysis::ReconvergencePoint& point : found.points) {
    std::string breaks;
    for (const ir::BlockId id : point.breaks) breaks += fmt::format(", breaking at b{}", id);
    text +=
        fmt::format("// from b{}, reconverges at b{} on level {}{}\n", point.start, point.join, point.level, breaks);
  }
  return text;
}

class Runner {
 public:
  Runner(std::span<const std::string> names, const Options& options) : passes_(complete(names)), options_(options) {}

  std::string from_ptx(std::string_view text) {
    ptx::Module module = ptx::parse(text);
    cubin::Module image{.target = &choose_target(module, options_)};
    apply_defaults(module, options_);
    translate::Program program = translate::lay_out(module, image);
    probes_ = instrument::plan(options_.probes, program, image);
    if (!probes_.idle.empty()) fail("{}", probes_.idle[0]);
    for (const Job& job : chosen_entries(module, options_)) run(translate::translate_kernel(program, job.function), {});
    return result();
  }

  std::string from_ir(std::string_view text) {
    if (!options_.probes.empty() || !options_.entries.empty()) fail("--probe and --entry are for PTX, and this is IR");
    ir::Module module = ir::parse(text);
    if (passes_.empty()) return ir::print(module);
    const ir::LineSourceMap lines;
    for (ir::Listing& listing : module.kernels) {
      for (const auto& f : listing.functions)
        f->target = options_.target != nullptr ? options_.target : &target::kDefault;
      const ir::Function& first = *listing.functions[0];
      translate::Kernel kernel{
          .functions = std::move(listing.functions), .source = &lines, .relocatable = first.exported};
      kernel.image.name = first.name;
      kernel.image.is_kernel = first.is_kernel;
      if (first.exact_block) kernel.image.required_threads = first.max_block;
      run(std::move(kernel), std::move(listing.names));
    }
    return result();
  }

 private:
  std::string result() const { return machine_code_.empty() ? ir::print(output_) : machine_code_; }

  void run(translate::Kernel kernel, std::vector<ir::ValueNames> names) {
    ir::Listing& listing = output_.kernels.emplace_back();
    listing.names = std::move(names);
    listing.names.resize(kernel.functions.size(), ir::ValueNames(1));  // so that values are numbered in order
    listing.comments.resize(kernel.functions.size());
    if (!passes_.empty()) {
      codegen::Plan plan = make_plan({}, kernel, options_);
      std::vector<ir::Summary> summaries(kernel.functions.size(), ir::kUnseenCallee);
      for (const uint32_t index : analysis::bottom_up(kernel.functions)) {
        Unit unit(options_, plan, probes_, kernel.image, kernel.functions, index, summaries);
        run(unit);
        if (passes_.back() == find_pass("occupancy")) {
          machine_code_ += fmt::format("// registers to declare: {}\n", unit.allocation->declared);
        }
        if (unit.m) {
          machine_code_ += unit.listing.code.empty() ? codegen::print(*unit.m) : print(unit.listing);
        } else if (passes_.back() == first_of_back_end()) {
          ir::name_new_values(unit.f, listing.names[index]);
          listing.comments[index] = describe(unit.f, unit.uniformity, listing.names[index]);
        }
        unit.f.callees = {};
      }
    }
    listing.functions = std::move(kernel.functions);
  }

  void run(Unit& unit) const {
    const Pass* const summarise = find_pass("summarise");
    for (const Pass* pass : passes_) {
      const bool needs_plan = pass == first_of_back_end() || pass == find_pass("probe");
      if (unit.f.probed && needs_plan && (probes_.points.empty() || pass == first_of_back_end())) {
        fail("'{}' has probes, which only `probe` can expand, and only on the way from PTX", unit.f.name);
      }
      if (pass == first_of_back_end()) summarise->run(unit);
      unit.untidy = true;
      pass->run(unit);
      validate_after(pass->name, unit);
    }
    if (!unit.m) summarise->run(unit);
  }

  const Passes passes_;
  const Options& options_;
  instrument::Plan probes_;
  ir::Module output_;
  std::string machine_code_;
};

}  // namespace

std::vector<PassName> pass_names() {
  std::vector<PassName> names;
  for (const Pass& pass : all_passes()) names.push_back({pass.name, pass.level});
  return names;
}

void check_pass_list(std::span<const std::string> passes) { complete(passes); }

std::string run_passes(std::string_view text, std::span<const std::string> passes, const Options& options) {
  const DefaultArithmetic arithmetic;
  Runner runner(passes, options);
  return ir::looks_like_ir(text) ? runner.from_ir(text) : runner.from_ptx(text);
}

}  // namespace warpsmith::compiler
