#include "compiler/pipeline.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "analysis/calls.h"
#include "codegen/allocation.h"
#include "compiler/assumptions.h"
#include "compiler/reconvergence.h"
#include "compiler/resources.h"
#include "compiler/steering.h"
#include "ir/cfg.h"
#include "ir/print.h"
#include "opt/passes.h"
#include "opt/steer/steer.h"

namespace warpsmith::compiler {
namespace {

// One function on its way through the passes.
struct Unit {
  const Options& options;
  codegen::Plan& plan;
  ir::Function& f;
  codegen::Footprint& footprint;
  codegen::Listing& listing;
  const opt::probes::Plan& probes;
  const cubin::Function& kernel;
  ir::Summary& summary;
  std::optional<codegen::Function> m;
  std::optional<codegen::Allocation> allocation;
  opt::Uniformity uniformity;
  bool reshaped = false;  // since it was last simplified
};

void clean_up(Unit& u) {
  opt::simplify(u.f);
  opt::remove_dead_code(u.f);
}

void tidy(Unit& u) {
  if (!std::exchange(u.reshaped, false)) return;
  clean_up(u);
  ir::normalise_edges(u.f);
}

void fuse(Unit& u) {
  opt::probes::hide_during(u.f, [&u] { u.reshaped = opt::fuse_multiply_adds(u.f, u.options.fmad); });
}

// After `fuse`, so that knowing a value changes no rounding.
void specialise(Unit& u) {
  if (!u.f.is_kernel || u.options.assumptions.empty()) return;
  opt::specialise(u.f, known_bytes(u.options.assumptions, u.kernel));
  clean_up(u);
}

// From here on only the function's control flow is needed.
void select(Unit& u) {
  codegen::select(u.m.emplace(u.f), u.plan, u.uniformity);
  u.f.insts = {};
}

struct Pass {
  std::string_view name;
  int level;  // the lowest -O at which it runs
  void (*run)(Unit&);
  uint16_t codegen::Tuning::*wanted = nullptr;  // the choice that can turn it off
};

// All that decides a result's bits comes before any pass that depends on the level.
constexpr Pass kPasses[] = {
    {"direct", 0, [](Unit& u) { opt::make_accesses_direct(u.f); }},
    {"reciprocals", 0, [](Unit& u) { opt::fold_reciprocals(u.f); }},
    {"simplify", 0, clean_up},
    {"fuse", 0, fuse},
    {"equal-phis", 1, [](Unit& u) { u.reshaped |= opt::merge_equal_phis(u.f); }},
    {"probe", 0, [](Unit& u) { u.reshaped |= opt::probes::expand(u.f, u.probes, u.kernel.name); }},
    {"specialise", 0, specialise},
    {"if-convert", 1, [](Unit& u) { u.reshaped |= opt::convert_branches(u.f, u.plan.tuning.if_convert); }},
    {"rare-paths", 1, [](Unit& u) { opt::mark_rare_paths(u.f); }},
    {"normalise", 0, [](Unit& u) { ir::normalise_edges(u.f); }},
    {"hoist", 1, [](Unit& u) { opt::hoist_invariants(u.f); }, &codegen::Tuning::hoist},
    {"narrow", 1, [](Unit& u) { u.reshaped |= opt::narrow_counters(u.f); }},
    {"barriers", 1, [](Unit& u) { opt::mark_local_barriers(u.f); }},
    {"unroll", 2, [](Unit& u) { u.reshaped |= opt::unroll_loops(u.f, u.plan.tuning.unroll); }},
    {"resimplify", 1, tidy},
    {"vectorise", 2, [](Unit& u) { u.reshaped = opt::vectorise_accesses(u.f); }},
    {"pipeline", 2, [](Unit& u) { u.reshaped |= opt::pipeline_loads(u.f, u.plan.tuning.pipeline); }},
    {"tidy", 2, tidy},
    {"advance", 2, [](Unit& u) { opt::advance_loads(u.f); }, &codegen::Tuning::advance},
    {"steer", 1, [](Unit& u) { steer(u.f, u.plan.tuning); }},
    {"summarise", 0,
     [](Unit& u) {
       if (!u.f.is_kernel) u.summary = analysis::summarise(u.f);
     }},
    {"uniformity", 0, [](Unit& u) { u.uniformity = plan_reconvergence(u.f, u.plan, u.footprint); }},
    {"select", 0, select},
    {"preserve", 0, [](Unit& u) { u.f.recursive ? codegen::preserve_barriers(*u.m, u.uniformity.levels) : void(); }},
    {"sweep", 0, [](Unit& u) { codegen::remove_dead_code(*u.m); }},
    {"guard", 1, [](Unit& u) { codegen::guard_instead_of_select(*u.m); }, &codegen::Tuning::guard},
    {"promote", 1, [](Unit& u) { codegen::use_uniform_datapath(*u.m, u.plan); }, &codegen::Tuning::promote},
    {"legalise", 0, [](Unit& u) { codegen::legalise(*u.m, u.plan); }},
    {"balance-halves", 1, [](Unit& u) { codegen::balance_halves(*u.m); }},
    {"balance", 1, [](Unit& u) { codegen::balance_pipes(*u.m); }, &codegen::Tuning::balance},
    {"pressure", 0,
     [](Unit& u) { codegen::schedule_for_pressure(u.allocation.emplace(*u.m, u.plan, u.footprint.budget)); }},
    {"spill", 0, [](Unit& u) { codegen::spill(*u.allocation); }},
    {"occupancy", 0, [](Unit& u) { codegen::choose_occupancy(*u.allocation); }},
    {"schedule", 1, [](Unit& u) { codegen::schedule_for_latency(*u.allocation); }},
    {"allocate", 0, [](Unit& u) { codegen::assign_registers(*u.allocation, u.footprint); }},
    {"protect", 0, [](Unit& u) { codegen::protect_matrix_registers(*u.m, u.plan); }},
    {"emit", 0, [](Unit& u) { u.listing = codegen::emit(*u.m, u.plan, u.uniformity, u.footprint); }},
};

void after_pass(std::string_view name, Unit& u, CompiledKernel& out) {
  out.timings.lap(name);
  if (const auto& [call, context] = u.options.between_passes; call != nullptr) call(context);
  if (u.options.dump_after == name || u.options.dump_after == "all") {
    const auto spell = [](const ptx::Spelling& spelling) { return spelling.text; };
    out.dumps += fmt::format("// after {}\n{}", name, u.m ? codegen::print(*u.m) : ir::print(u.f, spell));
  }
  if (u.options.validate) u.m ? codegen::validate(*u.m) : ir::validate(u.f);
  if (u.options.validate || !u.options.dump_after.empty()) out.timings.lap("");
}

}  // namespace

bool is_pass_name(std::string_view name) {
  return name == "translate" || std::ranges::find(kPasses, name, &Pass::name) != std::end(kPasses);
}

CompiledKernel compile_kernel(const translate::Program& program, const Job& job, const Options& options,
                              const opt::probes::Plan& probes) {
  CompiledKernel out{.timings = Timings(options.time_passes)};
  translate::Kernel kernel = translate::translate_kernel(program, job.function);
  kernel.image.max_registers = std::min(kernel.image.max_registers, job.max_registers);
  codegen::Plan plan = make_plan(program, job, kernel, options);
  std::vector<codegen::Listing> listings(kernel.functions.size());
  out.image = std::move(kernel.image);
  if (options.details) out.report.variable_bytes.resize(listings.size());
  std::vector<ir::Summary> summaries(listings.size(), ir::kUnseenCallee);
  for (const uint32_t index : analysis::bottom_up(kernel.functions)) {
    kernel.functions[index]->callees = summaries;
    if (summaries.size() > 1) ir::find_cold_blocks(*kernel.functions[index]);
    Unit unit{options, plan,      *kernel.functions[index], plan.footprints[index], listings[index],
              probes,  out.image, summaries[index]};
    after_pass("translate", unit, out);
    for (const Pass& pass : kPasses) {
      if (pass.level > options.opt_level || (pass.wanted != nullptr && options.tuning.*pass.wanted == 0)) continue;
      pass.run(unit);
      after_pass(pass.name, unit, out);
    }
    if (!out.image.is_kernel) codegen::spare_callers_uniforms(unit.listing);
    out.report.spill_store_bytes += unit.m->spill_stores;
    out.report.spill_load_bytes += unit.m->spill_loads;
    if (index == 0) out.image.frame_bytes = unit.m->frame_bytes;
    if (options.details) out.report.variable_bytes[index] = unit.f.frame_bytes;
    unit.m.reset();
    kernel.functions[index].reset();
  }
  codegen::link(listings, plan, options.line_info, out.image);
  out.timings.lap("link");
  describe_resources(plan, out);
  for (size_t i = 0; options.details && i < listings[0].code.size(); ++i) {
    out.report.origins.push_back(listings[0].code[i].origin);
  }
  out.remarks = std::move(plan.warnings);
  out.indirect_calls = std::move(kernel.indirect_calls);
  return out;
}

}  // namespace warpsmith::compiler
