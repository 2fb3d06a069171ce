#include "compiler/reconvergence.h"

#include <algorithm>

#include "analysis/calls.h"
#include "opt/passes.h"

namespace warpsmith::compiler {
namespace {

using codegen::Footprint;

constexpr unsigned kSubroutineLevels = 3;
// Lockstep code needs every reconvergence point for its results, so its subroutines may leave the kernel only this
// many.
constexpr unsigned kFirstLockstepBarrier = 6;

struct Barriers {
  unsigned first, end;
};

// A thread that sleeps, or waits for a mask, does not hold the others at a reconvergence point. An aligned instruction
// has them all, and so does any in lockstep code.
bool lets_others_pass(const ir::Function& f) {
  const auto lets_pass = [](const ir::Operation& operation) {
    return operation.effects.has(ir::Effects::kYields | ir::Effects::kBlocks) &&
           !operation.effects.has(ir::Effects::kAligned);
  };
  return !f.lockstep && std::ranges::any_of(f.operations, lets_pass);
}

// `end` is the lowest that a callee uses.
Barriers available_barriers(const ir::Function& f, const codegen::Plan& plan, unsigned end) {
  if (f.recursive) return {codegen::kFirstRecursiveBarrier, codegen::kFirstSubroutineBarrier};
  const unsigned above_driver = plan.calls_driver ? codegen::kExternalBarriers : 0;
  // An exported function has only those that it need not keep, and so none if it makes calls itself. To put others back
  // would be wrong if an unseen callee let threads return apart, as for a recursive function.
  if (f.exported) return {above_driver, codegen::kExternalBarriers};
  if (f.is_kernel) {
    // ptxas's functions keep no higher ones for their caller.
    const bool calls_objects = plan.relocatable && plan.calls_driver;
    return {above_driver, calls_objects ? std::min<unsigned>(end, codegen::kFirstSubroutineBarrier) : end};
  }
  if (f.lockstep && !plan.calls_driver && std::ranges::none_of(plan.footprints, &Footprint::recursive)) {
    return {kFirstLockstepBarrier, end};
  }
  return {std::max<unsigned>(codegen::kFirstSubroutineBarrier, end - kSubroutineLevels), end};
}

}  // namespace

analysis::Uniformity plan_reconvergence(ir::Function& f, const codegen::Plan& plan, Footprint& footprint) {
  if (f.lockstep) opt::isolate_calls(f);
  unsigned lowest = codegen::kBarriers;
  bool apart = f.irreducible || lets_others_pass(f);
  for (const ir::Inst& inst : f.insts) {
    if (inst.op != ir::Op::Call) continue;
    if (inst.as<ir::Callee>().external) {
      apart |= !f.lockstep && f.summary(inst).returns;
      continue;
    }
    const Footprint& callee = plan.footprints[inst.as<ir::Callee>().index];
    lowest = std::min<unsigned>(lowest, callee.first_barrier);
    apart |= callee.returns_apart && &callee != &footprint;
  }
  const auto [first, end] = available_barriers(f, plan, lowest);
  analysis::Uniformity uniformity = analysis::find_uniformity(f, end - first);
  footprint.returns_apart =
      apart || first == end || std::ranges::any_of(uniformity.blocks, &analysis::BlockConvergence::yields);
  // A recursive function puts its caller's barriers back as it returns. A second group of threads to do that would
  // bring back members that have long gone, and threads that stay behind would lose the barriers that they wait at.
  if (f.recursive) {
    footprint.returns_apart |= analysis::leaves_threads_behind(f);
    return footprint.returns_apart ? analysis::find_uniformity(f, 0) : uniformity;
  }
  footprint.first_barrier = f.is_kernel || f.exported ? first : end - uniformity.levels;
  return uniformity;
}

}  // namespace warpsmith::compiler
