#include "compiler/passes.h"

#include <algorithm>
#include <utility>

#include "analysis/calls.h"
#include "analysis/frequency.h"
#include "compiler/assumptions.h"
#include "compiler/reconvergence.h"
#include "compiler/steering.h"
#include "ir/cfg.h"
#include "ir/validate.h"
#include "isa/codec.h"
#include "isa/text.h"
#include "opt/launch/versions.h"
#include "opt/passes.h"

namespace warpsmith::compiler {
namespace {

using enum Input;

void simplify(Unit& u) {
  opt::simplify(u.f);
  opt::remove_dead_code(u.f);
}

void tidy(Unit& u) {
  if (!std::exchange(u.untidy, false)) return;
  simplify(u);
  ir::normalise_edges(u.f);
}

void fuse(Unit& u) {
  instrument::hide_during(u.f, [&u] { u.untidy |= opt::fuse_multiply_adds(u.f, u.options.fmad); });
}

void specialise(Unit& u) {
  if (!u.f.is_kernel || u.options.assumptions.empty()) return;
  opt::specialise(u.f, known_bytes(u.options.assumptions, u.kernel, u.plan.target));
  simplify(u);
}

// The register budgets of setmaxnreg have been planned for the code as it is.
void version(Unit& u) {
  if (!u.f.is_kernel) return;
  const bool may_copy = opt::can_be_versioned(u.f) && !u.footprint.budget.resizes();
  const uint32_t wanted = u.plan.tuning.merge;
  if (wanted > 1) ir::normalise_edges(u.f);
  const uint32_t merged = may_copy && wanted > 1 && opt::can_merge_blocks(u.f, wanted) ? wanted : 1;
  if (u.options.full_grid_x != 0 && merged != u.options.tuning.merge) fail("its blocks cannot be merged");
  if (!may_copy || (merged == 1 && u.options.expectations.empty())) return;
  std::vector<std::string> values = u.options.expectations;
  const bool disjoint = std::erase(values, "disjoint") != 0;
  const std::vector<opt::KnownByte> expected = known_bytes(values, u.kernel, u.plan.target);
  opt::add_version(u.f, {expected, disjoint, merged, merged > 1 ? u.options.full_grid_x : 0});
  simplify(u);
}

void summarise(Unit& u) {
  if (!u.f.is_kernel) u.summary = analysis::summarise(u.f);
}

// From here on only the function's control flow is needed.
void select(Unit& u) {
  codegen::select(u.m.emplace(u.f), u.plan, u.uniformity);
  u.f.insts = {};
}

void reschedule(Unit& u) {
  codegen::drop_idle_preloads(*u.m);
  codegen::reschedule(*u.m);
}

void check(Unit& u) {
  codegen::check_allocation(*u.allocation);
  codegen::finish_frame(*u.m, u.plan, u.footprint);
}

constexpr Pass kPasses[] = {
    {"direct", 0, Ir, [](Unit& u) { opt::make_accesses_direct(u.f); }},
    {"reciprocals", 0, Ir, [](Unit& u) { opt::fold_reciprocals(u.f); }},
    {"simplify", 0, Ir, simplify},
    {"fuse", 0, Ir, fuse},
    {"tickets", 0, Ir, [](Unit& u) { opt::release_tickets(u.f); }},
    {"waterfalls", 1, Ir, [](Unit& u) { opt::straighten_waterfalls(u.f) ? simplify(u) : void(); }},
    {"equal-phis", 1, Ir, [](Unit& u) { u.untidy |= opt::merge_equal_phis(u.f); }},
    {"probe", 0, Ir, [](Unit& u) { u.untidy |= instrument::expand(u.f, u.probes, u.kernel.name); }},
    {"specialise", 0, Ir, specialise},
    {"share-divisors", 2, Ir, [](Unit& u) { u.untidy |= opt::share_divisors(u.f); }, &codegen::Tuning::hoist},
    {"merge-branches", 2, Ir, [](Unit& u) { u.untidy |= opt::merge_branches(u.f); }},
    {"if-convert", 1, Ir, [](Unit& u) { u.untidy |= opt::convert_branches(u.f, u.plan.tuning.if_convert); }},
    {"version", 0, Ir, version},
    {"merge-checks", 2, Ir, [](Unit& u) { u.untidy |= opt::merge_checks(u.f); }},
    {"rare-paths", 1, Ir, [](Unit& u) { opt::mark_rare_paths(u.f); }},
    {"normalise", 0, Ir, [](Unit& u) { ir::normalise_edges(u.f); }},
    {"hoist", 1, NormalisedIr, [](Unit& u) { opt::hoist_invariants(u.f); }, &codegen::Tuning::hoist},
    {"hoist-loads", 2, NormalisedIr, [](Unit& u) { opt::hoist_loads(u.f); }, &codegen::Tuning::hoist},
    {"reassociate", 2, NormalisedIr, [](Unit& u) { opt::reassociate_invariants(u.f); }, &codegen::Tuning::hoist},
    {"merge-counters", 2, NormalisedIr, [](Unit& u) { opt::merge_counters(u.f); }},
    {"narrow", 1, NormalisedIr, [](Unit& u) { u.untidy |= opt::narrow_counters(u.f); }},
    {"barriers", 1, Ir, [](Unit& u) { opt::mark_local_barriers(u.f); }},
    {"lines", 2, NormalisedIr, [](Unit& u) { opt::fetch_whole_lines(u.f); }},
    {"unroll-exits", 2, NormalisedIr,
     [](Unit& u) { u.untidy |= opt::unroll_branching_loops(u.f, u.plan.tuning.unroll); }},
    {"unroll", 2, NormalisedIr, [](Unit& u) { u.untidy |= opt::unroll_loops(u.f, u.plan.tuning.unroll); }},
    {"resimplify", 1, Ir, tidy},
    {"promote-frame", 2, Ir, [](Unit& u) { u.untidy |= opt::promote_frame(u.f); }},
    {"forward", 2, Ir, [](Unit& u) { u.untidy |= opt::forward_accesses(u.f); }},
    {"vectorise", 2, Ir, [](Unit& u) { u.untidy |= opt::vectorise_accesses(u.f); }},
    {"pipeline", 2, NormalisedIr, [](Unit& u) { u.untidy |= opt::pipeline_loads(u.f, u.plan.tuning.pipeline); }},
    {"peel-waits", 2, NormalisedIr, [](Unit& u) { u.untidy |= opt::peel_waits(u.f); }},
    {"tidy", 2, Ir, tidy},
    {"sink", 2, NormalisedIr, [](Unit& u) { opt::sink_into_branches(u.f); }},
    {"advance", 2, Ir, [](Unit& u) { opt::advance_loads(u.f); }, &codegen::Tuning::advance},
    {"steer", 1, NormalisedIr, [](Unit& u) { steer(u.f, u.plan.tuning); }},
    {"iterations", 1, NormalisedIr, [](Unit& u) { analysis::estimate_iterations(u.f); }},
    {"summarise", 0, Ir, summarise},
    {"uniformity", 0, NormalisedIr, [](Unit& u) { u.uniformity = plan_reconvergence(u.f, u.plan, u.footprint); }},
    {"select", 0, Previous, select},
    {"preserve", 0, Previous,
     [](Unit& u) { u.f.recursive ? codegen::preserve_barriers(*u.m, u.uniformity.levels) : void(); }},
    {"sweep", 0, Previous, [](Unit& u) { codegen::remove_dead_code(*u.m); }},
    {"guard", 1, Previous, [](Unit& u) { codegen::guard_instead_of_select(*u.m); }, &codegen::Tuning::guard},
    {"promote", 1, Previous, [](Unit& u) { codegen::use_uniform_datapath(*u.m, u.plan); }, &codegen::Tuning::promote},
    {"legalise", 0, Previous, [](Unit& u) { codegen::legalise(*u.m, u.plan); }},
    {"balance-halves", 1, Previous, [](Unit& u) { codegen::balance_halves(*u.m); }},
    {"balance", 1, Previous, [](Unit& u) { codegen::balance_pipes(*u.m); }, &codegen::Tuning::balance},
    {"sink-fragments", 1, Previous, [](Unit& u) { codegen::sink_fragments(*u.m); }},
    {"pressure", 0, Previous,
     [](Unit& u) { codegen::schedule_for_pressure(u.allocation.emplace(*u.m, u.plan, u.footprint.budget)); }},
    {"spill", 0, Previous, [](Unit& u) { codegen::spill(*u.allocation); }},
    {"preload", 2, Previous, [](Unit& u) { codegen::add_preloads(*u.m); }},
    {"occupancy", 0, Previous, [](Unit& u) { codegen::choose_occupancy(*u.allocation); }},
    {"schedule", 1, Previous, [](Unit& u) { codegen::schedule_for_latency(*u.allocation); }},
    {"allocate", 0, Previous, [](Unit& u) { codegen::assign_registers(*u.allocation); }},
    {"reschedule", 2, Previous, reschedule},
    {"check", 0, Previous, check},
    {"protect", 0, Previous, [](Unit& u) { codegen::protect_matrix_registers(*u.m, u.plan); }},
    {"emit", 0, Previous, [](Unit& u) { u.listing = codegen::emit(*u.m, u.plan, u.uniformity, u.footprint); }},
};

struct Order {
  std::string_view first, then, why;
};

// Whatever is not here may be changed without harm to anything but speed. The back end's stages are a chain.
constexpr Order kOrder[] = {
    {"direct", "reciprocals", "no other pass expects the marks on pointers, which it removes"},
    {"reciprocals", "simplify", "ptxas counts the uses of a power before it merges equal instructions"},
    {"simplify", "fuse", "ptxas fuses what is left once constants are folded"},
    {"fuse", "probe", "a probe's branches would keep a product from its sum"},
    {"fuse", "specialise", "knowing a value must change no rounding"},
    {"tickets", "specialise", "it knows a count of blocks by its reading the grid's size"},
    {"fuse", "waterfalls", "the blocks that it joins must not change what is fused"},
    {"probe", "if-convert", "a probe that has no code yet keeps its branch"},
    {"fuse", "version", "knowing a value must change no rounding"},
    {"share-divisors", "if-convert", "it makes the arms shorter"},
    {"if-convert", "version", "merged blocks overlap only up to the first branch"},
    {"if-convert", "rare-paths", "a cold arm is never converted, however short"},
    {"if-convert", "merge-checks", "any other branch between two checks keeps them apart"},
    {"fuse", "merge-checks", "ptxas fuses nothing across a check"},
    {"rare-paths", "unroll", "a cold loop is not worth unrolling"},
    {"lines", "unroll", "the copies of a load take longer steps"},
    {"hoist", "unroll", "invariants would be copied, and would count against the loop's size"},
    {"hoist", "hoist-loads", "a load is invariant only once its address is outside the loop"},
    {"resimplify", "promote-frame", "unrolling makes an array's indices constant"},
    {"forward", "vectorise", "a load that is part of a vector can no longer go"},
    {"forward", "tidy", "it leaves copies behind, as promote-frame does"},
    {"tidy", "sink", "a dead use would keep a value where it is"},
    {"tidy", "iterations", "unrolling and peeling change them"},
    {"merge-branches", "if-convert", "two branches to one place are no diamond"},
    {"hoist", "reassociate", "a term counts as invariant only once it is outside the loop"},
    {"merge-counters", "unroll", "the copies of a counter hide that it only counts"},
    {"narrow", "unroll", "the copies of a counter hide its trip count"},
    {"barriers", "unroll", "loads overlap only across barriers that it has marked"},
    {"unroll", "resimplify", "the copies are full of constants to fold"},
    {"resimplify", "vectorise", "neighbours show only as constant offsets from one base"},
    {"pipeline", "tidy", "it leaves copies behind, as vectorise does"},
    {"hoist", "peel-waits", "a loop that works out its own operands does more than test"},
    {"peel-waits", "tidy", "it leaves edges that are not normalised"},
    {"tidy", "advance", "it counts the instructions that a load takes with it"},
    {"steer", "summarise", "a summary must hold for the function as it is compiled"},
    {"summarise", "uniformity", "it is the last pass to change the IR"},
};

constexpr const Pass* row_of(std::string_view name) { return std::ranges::find(kPasses, name, &Pass::name); }

static_assert(std::ranges::all_of(kOrder,
                                  [](const Order& order) {
                                    return row_of(order.first) < row_of(order.then) &&
                                           row_of(order.then) != std::end(kPasses);
                                  }),
              "kPasses breaks a rule of kOrder");
static_assert(std::all_of(kPasses, row_of("fuse") + 1, [](const Pass& pass) { return pass.level == 0; }),
              "a result's bits are decided by `fuse`, so nothing before it may depend on -O");
static_assert(std::none_of(kPasses, row_of("normalise"), [](const Pass& pass) { return pass.input != Ir; }),
              "a pass that needs normalised edges must follow `normalise`");

}  // namespace

Unit::Unit(const Options& chosen, codegen::Plan& shared, const instrument::Plan& probe_plan,
           const cubin::Function& image, const ir::Functions& functions, uint32_t index,
           std::span<ir::Summary> summaries)
    : options(chosen),
      plan(shared),
      probes(probe_plan),
      kernel(image),
      f(*functions[index]),
      footprint(plan.footprints[index]),
      summary(summaries[index]) {
  f.callees = summaries;
  if (summaries.size() > 1) ir::find_cold_blocks(f);
}

std::span<const Pass> all_passes() { return kPasses; }

const Pass* find_pass(std::string_view name) { return row_of(name) == std::end(kPasses) ? nullptr : row_of(name); }

void validate_after(std::string_view pass, const Unit& unit) try {
  unit.m ? codegen::validate(*unit.m) : ir::validate(unit.f);
} catch (const ir::Invalid& invalid) {
  fail(unit.plan.source.location(invalid.origin), "internal error: invalid IR in '{}' after {}, at %{}: {}",
       unit.f.name, pass, index_of(invalid.value), invalid.what());
}

std::string print(const codegen::Listing& listing) {
  std::string text = listing.name + ":\n";
  for (isa::Instruction instruction : listing.code) {
    isa::resolve(instruction);
    text += fmt::format("  {}\n", isa::to_string(instruction));
  }
  return text;
}

}  // namespace warpsmith::compiler
