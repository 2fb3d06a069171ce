// Makes a block release its writes when it takes a ticket, in kernels where the last block to finish gathers the rest.
//
//   atomicAdd(&sums[i], part);
//   __syncthreads();                                   // the idiom needs a __threadfence() here
//   if (threadIdx.x == 0) ticket = atomicInc(&count, gridDim.x);
//   __syncthreads();
//   if (ticket == gridDim.x - 1) use(sums[i]);
//
// Programs in use leave out the fence, and get away with it under ptxas while their blocks finish far apart. Faster
// code brings the blocks together, and the last one then reads sums that have yet to arrive. A release is cumulative,
// so it covers the writes that the barrier has shown to the thread with the ticket.
//
// Precondition: none, since a stronger ordering only rules out some of the executions that the program allows. The
// rest is there to spare other counters the cost, which is about that of one more access to L2.
#include <algorithm>

#include "analysis/cycles.h"
#include "analysis/uses.h"
#include "opt/passes.h"
#include "target/target.h"

namespace warpsmith::opt {
namespace {

using ir::Op;
using ir::Value;

constexpr int kDeepestCount = 6;  // operations between the grid's sizes and a count of blocks

bool counts_by_one(const ir::Function& f, const ir::Inst& inst) {
  if (inst.op != Op::Atomic) return false;
  const ir::Operation& atomic = f.operation(inst);
  if (!ir::may_be_global(atomic.space) || atomic.ordering != ir::Ordering::Relaxed || atomic.scope < ir::Scope::Gpu) {
    return false;
  }
  const Value step = f.group(inst, 1)[0];
  return atomic.reduction == ir::Reduction::Increment ||
         (atomic.reduction == ir::Reduction::Add && f.is_constant(step) && f[step].bits() == 1);
}

// Whether the value is worked out from the grid's sizes and constants alone.
bool is_block_count(const ir::Function& f, Value value, int depth = kDeepestCount) {
  const ir::Inst& inst = f[value];
  if (inst.op == Op::Bank) {
    const auto word = inst.as<ir::BankAddress>();
    const uint32_t first = f.target->bank0.grid_shape;
    return word.bank == 0 && first <= word.offset && word.offset < first + 3 * sizeof(uint32_t);
  }
  if (depth == 0 || (inst.op != Op::Add && inst.op != Op::Sub && inst.op != Op::Mul)) return false;
  return std::ranges::all_of(
      f.operands(inst), [&](Value operand) { return f.is_constant(operand) || is_block_count(f, operand, depth - 1); });
}

bool asks_if_last(const ir::Function& f, const ir::Inst& inst) {
  if (inst.op != Op::Compare) return false;
  const uint8_t relation = inst.attribute & ~ir::relation::kSigned;
  return (relation == ir::relation::kEqual || relation == ir::relation::kNotEqual) &&
         (is_block_count(f, inst.args[0]) || is_block_count(f, inst.args[1]));
}

// The counts that come after a write to global memory with no fence between, and before such a comparison.
std::vector<Value> find_unfenced_tickets(const ir::Function& f) {
  std::vector<Value> counts;
  size_t compared = 0;
  bool has_written = false;
  for (const ir::Block& block : f.blocks) {
    for (const Value value : block.body) {
      const ir::Inst& inst = f[value];
      if (asks_if_last(f, inst)) compared = counts.size();
      if (has_written && counts_by_one(f, inst)) counts.push_back(value);
      if (inst.op == Op::Fence) {
        has_written &= f.operation(inst).scope < ir::Scope::Gpu;
      } else if (!f.summary(inst).sync.has(ir::sync::kBlockBarrier | ir::sync::kWarpBarrier) || inst.op == Op::Call) {
        has_written |= f.effects(inst).writes.has(ir::state::kGlobal);
      }
    }
  }
  counts.resize(compared);
  return counts;
}

}  // namespace

void release_tickets(ir::Function& f) {
  if (std::ranges::count(f.operations, Op::Atomic, &ir::Operation::op) == 0) return;
  const std::vector<Value> tickets = find_unfenced_tickets(f);
  if (tickets.empty()) return;
  const analysis::Cycles cycles(f);
  const IdVector<Value, uint32_t> uses = analysis::count_uses(f);
  for (const Value ticket : tickets) {
    if (uses[ticket] == 0 || cycles.may_repeat(f[ticket].block)) continue;  // a tally, or a queue of work
    ir::Attributes atomic = f.operation(f[ticket]);
    atomic.ordering = ir::Ordering::Release;
    f.set_attributes(f[ticket], atomic);
  }
}

}  // namespace warpsmith::opt
