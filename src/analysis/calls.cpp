#include "analysis/calls.h"

#include <algorithm>

#include "ir/cfg.h"

namespace warpsmith::analysis {
namespace {

using ir::Effects;
using ir::Op;

void include(ir::Summary& summary, const ir::Summary& part) {
  Effects& effects = summary.effects;
  effects.reads |= part.effects.reads;
  effects.writes |= part.effects.writes;
  effects.flags |= part.effects.flags & (Effects::kPolls | Effects::kBlocks | Effects::kYields);
  // The callee gathers its own warp for an aligned instruction. Its caller sees only that it waits.
  if (part.effects.has(Effects::kAligned)) effects.flags |= Effects::kBlocks;
  summary.sync |= part.sync;
  summary.waits |= part.waits;
  summary.exits |= part.exits;
  summary.traps |= part.traps;
}

}  // namespace

std::vector<uint32_t> bottom_up(const ir::Functions& functions) {
  if (functions.size() == 1) return {0};
  std::vector<std::vector<uint32_t>> callees(functions.size());
  for (size_t i = 0; i < callees.size(); ++i) {
    for (const ir::Inst& inst : functions[i]->insts) {
      if (inst.op == Op::Call && !inst.as<ir::Callee>().external) callees[i].push_back(inst.as<ir::Callee>().index);
    }
  }
  std::vector<uint32_t> order = ir::reverse_postorder(callees.size(), 0, [&](uint32_t caller, uint32_t i) {
    return i < callees[caller].size() ? callees[caller][i] : ir::kNoBlock;
  });
  std::ranges::reverse(order);
  return order;
}

ir::Summary summarise(const ir::Function& f) {
  // Even a callee that touches nothing may run for ever, so its call keeps its place.
  ir::Summary summary{.effects = {{}, ir::state::kOrder, Effects::kBoundary, ir::Agreement::Never}};
  for (const ir::Block& block : f.blocks) {
    for (const ir::Value value : block.body) {
      summary.returns |= f[value].op == Op::Return;
      if (f[value].op != Op::Return) include(summary, f.summary(f[value]));
    }
  }
  if (ir::sync::polls_behind_fence(summary.sync)) {
    summary.effects.flags |= Effects::kPolls;
    summary.waits = true;
  }
  // A callee cannot see the loops around its call, so it yields at every poll.
  if (summary.effects.has(Effects::kPolls)) summary.effects.flags |= Effects::kYields;
  return summary;
}

bool leaves_threads_behind(const ir::Function& f) {
  std::vector<bool> returns(f.blocks.size());
  std::vector<ir::BlockId> work;
  const auto reach = [&](ir::BlockId id) {
    if (!returns[id]) work.push_back(id);
    returns[id] = true;
  };
  for (ir::BlockId id = 0; id < f.blocks.size(); ++id) {
    if (f.blocks[id].successors.empty() && f[f.blocks[id].body.back()].op == Op::Return) reach(id);
  }
  while (!work.empty()) {
    const ir::BlockId id = work.back();
    work.pop_back();
    std::ranges::for_each(f.blocks[id].predecessors, reach);
  }
  for (ir::BlockId id = 0; id < f.blocks.size(); ++id) {
    if (!returns[id] && !ir::is_dead_end(f, id)) return true;
  }
  return false;
}

}  // namespace warpsmith::analysis
