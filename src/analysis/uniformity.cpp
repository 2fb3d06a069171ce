// Divergence analysis, after Sampaio et al., "Divergence Analysis" (2013), and Rosemann, Moll and Hack, "An Abstract
// Interpretation for SPMD Divergence on Reducible Control Flow Graphs" (2021). Unlike those it cannot assume that a
// warp reconverges: that happens only at the points that reconvergence.cpp plans, and only if nothing lets a thread
// past.
//
// Assumes: blocks are in order, with no critical edge. A thread counts as gone only at a dead end, from which it exits
// at once or traps with no help. One that returns, or that calls a function which may exit or wait, lives on.
//
//   b0: %p = cmp<lt> %tid, 5           %p varies, so the branch diverges
//       branch %p, b1, b2
//   b1: %a = load<global> c[0][0x210]  not converged, so even this load may differ between threads
//   b2: %v = phi [1, b0], [%a, b1]     converged again, since b0 to b2 is closed; but the phi varies
//
// Values and control depend on each other, so one sweep over the blocks works out both. It is optimistic: loops start
// out uniform, and it repeats until no back edge says otherwise.
//
// A warp is converged after a join if it was at the join's start, a reconvergence point is planned there, and nothing
// in between can escape it or be let past it. The blocks in between are summed up in spans, kept on a stack, so that
// nested regions cost nothing more.
//
// Where that is not certain, every thread may still be bound for the join. The first instruction there that waits for
// the whole warp can then gather it for good, unless some thread may be waiting at another of the same kind.
#include "analysis/uniformity.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "analysis/calls.h"
#include "analysis/cycles.h"
#include "analysis/reconvergence.h"
#include "analysis/undefined.h"
#include "ir/cfg.h"
#include "ir/patterns.h"

namespace warpsmith::analysis {
namespace {

using ir::BlockId;
using ir::Effects;
using ir::Op;
using ir::Value;

constexpr uint32_t kAllBits = ~0U;
constexpr int kOptimisticSweeps = 4;
constexpr int kMaxDominators = 64;  // that are searched for a yield

struct Span {
  BlockId first;
  BlockId farthest = 0;             // target of an edge from inside; a return leads past every block
  BlockId earliest = ir::kNoBlock;  // target of a backward one
  bool diverged = false;            // threads diverge inside, and have not all met again
  bool leaky = false;               // a thread inside may yield or block, which lets the others go on without it
  ir::Syncs gatherings;             // the kinds of collective inside, where the warp is not converged
};

// Whether a block may run again before its thread lets the others go on. A subroutine may be called in a loop.
bool may_spin(const ir::Function& f, const Cycles& cycles, BlockId id) { return !f.is_kernel || cycles.may_repeat(id); }

// The instructions whose results may reach a branch, at once or by way of memory or a call.
IdVector<Value, uint8_t> find_branch_inputs(const ir::Function& f, const Cycles& cycles) {
  IdVector<Value, uint8_t> reaches(f.insts.size());
  std::vector<Value> work;
  const auto reach = [&](Value value) {
    if (std::exchange(reaches[f.producer(value)], 1) == 0 && !f.is_leaf(value)) work.push_back(f.producer(value));
  };
  const auto reach_operands = [&](const ir::Inst& inst) {
    std::ranges::for_each(f.operands(inst), reach);
    reach(inst.guard);
  };
  for (BlockId id = 0; id < f.blocks.size(); ++id) {
    const ir::Block& block = f.blocks[id];
    if (!may_spin(f, cycles, id)) continue;
    reach(block.condition);
    for (const Value value : block.body) {
      if (!f.effects(f[value]).writes.empty()) reach_operands(f[value]);
    }
  }
  while (!work.empty()) {
    const Value value = work.back();
    work.pop_back();
    reach_operands(f[value]);
  }
  return reaches;
}

class Analysis {
 public:
  Analysis(const ir::Function& function, bool reconverges, bool may_yield)
      : f_(function),
        cycles_(function),
        undefined_(function),
        reconverges_(reconverges),
        may_yield_(may_yield),
        converged_out_(f_.blocks.size(), true),
        rivals_out_(f_.blocks.size()) {
    result.varying.resize(f_.insts.size());
    result.blocks.resize(f_.blocks.size());
    for (int sweeps = 1; sweep(sweeps > kOptimisticSweeps); ++sweeps) {
    }
    yield_to_doomed_threads();
  }

  Uniformity result;
  std::vector<Join> joins;

 private:
  bool leaves(BlockId id) const { return ir::is_dead_end(f_, id); }
  bool converged_on_edge(BlockId from) const { return converged_out_[from] && !result.blocks[from].diverges; }

  // Says whether another is needed.
  bool sweep(bool give_up) {
    spans_.clear();
    joins.clear();
    result.gathers_warp.clear();
    converged_polls_.clear();
    first_with_doomed_ = ir::kNoBlock;
    for (BlockId id = 0; id < f_.blocks.size(); ++id) visit(id, give_up);
    bool again = false;
    for (BlockId id = 1; id < f_.blocks.size() && !give_up; ++id) {
      const ir::Block& block = f_.blocks[id];
      for (size_t i = 0; i < block.predecessors.size(); ++i) {
        if (block.predecessors[i] < id || !result.blocks[id].converged) continue;
        again |= !converged_on_edge(block.predecessors[i]);
        for (const Value phi : block.phis) again |= result.uniform(phi) && !result.uniform(f_.operands(f_[phi])[i]);
      }
    }
    return again;
  }

  bool reconverge(BlockId id) {
    const ir::Block& block = f_.blocks[id];
    const BlockId start = region_start(f_, id);
    if (leaves(id) || (start == block.dominator && (block.predecessors.size() == 1 || block.loop == id))) return false;
    Span span{id};
    for (; span.first > start; spans_.pop_back()) {
      const Span& inner = spans_.back();
      span = {inner.first,
              std::max(span.farthest, inner.farthest),
              std::min(span.earliest, inner.earliest),
              span.diverged || inner.diverged,
              span.leaky || inner.leaky,
              span.gatherings | inner.gatherings};
    }
    const bool closed = span.farthest <= id && span.earliest > start && !cycles_.is_reentered(start, id);
    const bool loops_back = heads_cycle(f_, id);
    const bool certain = span.diverged && closed && !span.leaky && converged_out_[start] && reconverges_ && !loops_back;
    if (closed && !loops_back) rivals_ = rivals_out_[start] | span.gatherings;
    if (span.diverged && !loops_back) joins.push_back({start, id, closed, certain});
    span.diverged &= !closed || loops_back;
    spans_.push_back(span);
    return certain;
  }

  void visit(BlockId id, bool give_up) {
    const ir::Block& block = f_.blocks[id];
    const bool in_step = std::ranges::all_of(
        block.predecessors, [&](BlockId from) { return converged_on_edge(from) && !(give_up && from >= id); });
    const bool follows = block.predecessors.size() == 1 && !result.blocks[block.predecessors[0]].diverges;
    rivals_ = follows ? rivals_out_[block.predecessors[0]] : ir::sync::kCollectives;
    converged_ = id == 0 ? f_.is_kernel : (reconverge(id) || in_step) && !block.doomed;
    result.blocks[id] = {.converged = converged_};
    for (const Value phi : block.phis) {
      const auto varies = [this](Value input) { return !result.uniform(input); };
      result.varying[phi] = !in_step || std::ranges::any_of(f_.operands(f_[phi]), varies) ? kAllBits : 0;
    }
    Span span{id};
    for (const Value value : block.body) {
      if (ir::is_kind<ir::Kind::Integer, ir::Kind::Float, ir::Kind::Address>(f_[value].op)) {
        result.varying[value] = varying_bits(f_[value]);
      } else {
        visit_operation(value, span);
      }
    }
    converged_out_[id] = converged_;
    rivals_out_[id] = converged_ ? ir::Syncs() : rivals_;
    const bool stays = std::ranges::none_of(block.successors, [this](BlockId next) { return leaves(next); });
    span.diverged |= result.blocks[id].diverges = stays && !result.uniform(block.condition);
    for (const BlockId next : block.successors) {
      if (!leaves(next)) span.farthest = std::max(span.farthest, next);
      if (next <= id) span.earliest = std::min(span.earliest, next);
      if (f_.blocks[next].doomed && !result.uniform(block.condition))
        first_with_doomed_ = std::min(first_with_doomed_, cycles_.first_reached(id));
    }
    if (block.successors.empty() && f_[block.body.back()].op == Op::Return) span.farthest = ir::kNoBlock;
    spans_.push_back(block.doomed ? Span{id} : span);
  }

  void visit_operation(Value value, Span& span) {
    const ir::Inst& inst = f_[value];
    const ir::Summary does = f_.summary(inst);
    const Effects effects = does.effects;
    const ir::Syncs gatherings = does.sync & ir::sync::kCollectives;
    if (converged_) rivals_ = {};
    if (!converged_ && !f_.blocks[inst.block].doomed &&
        (effects.has(Effects::kAligned) || can_gather_warp(inst, gatherings))) {
      result.gathers_warp.push_back(value);
      converged_ = true;
    }
    const bool agree = agrees(inst, effects);
    for (uint32_t i = 0; i < inst.results; ++i) result.varying[ir::result(value, i)] = agree ? 0 : kAllBits;
    if (inst.op == Op::Special) result.varying[value] = special_bits(inst.as<ir::SpecialId>());
    if (inst.op == Op::Shuffle && shuffle_agrees(inst)) result.varying[value] = 0;
    if (inst.op == Op::Call && !agree) {
      converged_ = false;
      span.diverged = true;
    }
    const bool polls = may_yield_ && inst.op != Op::Call && may_spin(f_, cycles_, inst.block) && is_poll(does);
    if (converged_) {
      if (polls) converged_polls_.push_back(value);
      return;
    }
    span.gatherings |= gatherings;
    rivals_ |= gatherings;
    span.leaky |= effects.has(Effects::kYields | Effects::kBlocks);
    if (polls && may_reach_branch(value) && !follows_yield(inst.block))
      result.blocks[inst.block].yields = span.leaky = true;
  }

  // Whether each cycle through the block has passed a yield already. A second would only let the warp fall apart.
  bool follows_yield(BlockId id) const {
    const BlockId top = f_.blocks[id].loop == ir::kNoBlock ? 0 : f_.blocks[id].loop;
    if (f_.irreducible || result.blocks[id].yields) return false;
    for (int height = 0; height < kMaxDominators && id != top; ++height) {
      id = f_.blocks[id].dominator;
      if (result.blocks[id].yields) return true;
    }
    return false;
  }

  // A warp that counts as converged may still have threads on their way to a trap, which a spin loop must not starve.
  // All the others yield at once, so they stay converged.
  void yield_to_doomed_threads() {
    for (const Value poll : converged_polls_) {
      if (f_[poll].block >= first_with_doomed_ && may_reach_branch(poll)) result.blocks[f_[poll].block].yields = true;
    }
  }

  bool can_gather_warp(const ir::Inst& inst, ir::Syncs kind) const {
    return inst.op != Op::Call && !kind.empty() && !rivals_.has(kind) &&
           is_bits(f_, f_.operands(inst).back(), kAllBits);
  }

  bool is_poll(const ir::Summary& does) {
    if (does.effects.has(Effects::kPolls)) return true;
    if (does.sync != ir::sync::kCoherentLoad) return false;
    if (!polls_behind_fence_) polls_behind_fence_ = ir::sync::polls_behind_fence(summarise(f_).sync);
    return *polls_behind_fence_;
  }

  bool may_reach_branch(Value value) {
    if (branch_inputs_.size() == 0) branch_inputs_ = find_branch_inputs(f_, cycles_);
    return branch_inputs_[value] != 0;
  }

  // Threads that give a library routine the same arguments take the same path through it, and return together. A
  // program may divide leftovers and drop the quotient, and those are not the same.
  bool calls_in_step(const ir::Inst& call) {
    const auto is_uniform = [this](Value operand) {
      return result.uniform(operand) && !undefined_.may_be_undefined(operand);
    };
    return call.as<ir::Callee>().computes_only && converged_ && std::ranges::all_of(f_.operands(call), is_uniform);
  }

  bool agrees(const ir::Inst& inst, Effects effects) {
    if (inst.op == Op::Call) return calls_in_step(inst);
    if (!is_opaque(inst.op) || effects.agreement == ir::Agreement::Never || !result.uniform(inst.guard)) return false;
    if (effects.agreement == ir::Agreement::Briefly) return true;
    if (!effects.pure() && !converged_) return false;
    const auto operands = f_.operands(inst);
    if (effects.agreement == ir::Agreement::Always)
      return operands.empty() || result.uniform(operands.back());  // the mask
    if (inst.op == Op::Load && effects.reads.has(ir::state::kLocal)) return false;
    return std::ranges::all_of(operands, [this](Value operand) { return result.uniform(operand); });
  }

  // Operands: value, lane, clamp and mask.
  bool shuffle_agrees(const ir::Inst& inst) const {
    const auto operands = f_.operands(inst);
    if (!converged_ || operands.size() != 4 || !is_bits(f_, operands[3], kAllBits)) return false;
    return f_.operation(inst).mode == ir::Mode::Index && result.uniform(operands[1]) && is_bits(f_, operands[2], 31);
  }

  uint32_t special_bits(ir::SpecialId id) const {
    if (id.varies() == ir::Varies::Block) return 0;
    if (id.special != ir::Special::Tid || !f_.exact_block) return kAllBits;
    const bool whole_rows = f_.max_block[0] % 32 == 0 || f_.max_block[1] * f_.max_block[2] == 1;
    return !whole_rows ? kAllBits : id.component == 0 ? 31 : 0;
  }

  // Tracks single bits only as far as is needed to see that a warp's number is uniform.
  uint32_t varying_bits(const ir::Inst& inst) const {
    // Threads that meet in a subroutine may have come by different chains of calls.
    if (inst.op == Op::Frame) return f_.is_kernel ? 0 : kAllBits;
    const uint32_t first = result.varying[inst.args[0]];
    const uint32_t any = first | result.varying[inst.args[1]] | result.varying[inst.args[2]];
    if (any == 0 || any == kAllBits) return any;
    if (f_[inst.args[0]].type != ir::Type::B32 || !f_.is_constant(inst.args[1])) return kAllBits;
    const uint64_t constant = f_[inst.args[1]].bits();
    const uint64_t below = (uint64_t{1} << std::bit_width(first)) - 1;
    switch (inst.op) {
      case Op::And: return first & constant;
      case Op::ShrU: return constant < 32 ? first >> constant : 0;
      case Op::Add: return (constant & below) == 0 ? first : kAllBits;
      case Op::Compare: {
        const uint32_t relation = inst.attribute & ~ir::relation::kSigned;
        const bool below_bound = relation == ir::relation::kLess && (constant & below) == 0;
        return below_bound || (relation == ir::relation::kGreater && (constant & below) == below) ? 0 : kAllBits;
      }
      default: return kAllBits;
    }
  }

  const ir::Function& f_;
  const Cycles cycles_;
  UndefinedValues undefined_;
  bool reconverges_, may_yield_;
  std::vector<bool> converged_out_;  // before the block's branch
  // The kinds of gathering at which a thread may wait instead of coming here: all, unless every thread is bound for
  // here.
  std::vector<ir::Syncs> rivals_out_;
  ir::Syncs rivals_;
  std::vector<Span> spans_;
  IdVector<Value, uint8_t> branch_inputs_;
  std::optional<bool> polls_behind_fence_;
  std::vector<Value> converged_polls_;
  BlockId first_with_doomed_ = ir::kNoBlock;  // from here on, threads that are bound for a trap may be waiting to run
  bool converged_ = true;
};

}  // namespace

Uniformity find_uniformity(const ir::Function& f, unsigned max_levels) {
  // A yield would let threads past a reconvergence point. Lockstep code waits for its own warp only where one lets it
  // run.
  const bool may_yield = !f.lockstep || max_levels == 0;
  Analysis optimistic(f, true, may_yield);
  if (plan_reconvergence(f, optimistic.joins, max_levels, optimistic.result)) return std::move(optimistic.result);
  Analysis cautious(f, false, may_yield);
  plan_reconvergence(f, cautious.joins, max_levels, cautious.result);
  return std::move(cautious.result);
}

}  // namespace warpsmith::analysis
