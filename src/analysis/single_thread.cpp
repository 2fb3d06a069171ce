#include "analysis/single_thread.h"

#include "ir/patterns.h"

namespace warpsmith::analysis {
namespace {

using ir::Op;
using ir::Value;

constexpr int kMaxDepth = 4;
constexpr int kMaxDominators = 64;
constexpr uint32_t kLaneBits = 31;

// Whether no two threads of a warp have the same value.
bool numbers_lanes(const ir::Function& f, Value value) {
  const ir::Inst* inst = &f[value];
  if (inst->op == Op::And && f.is_constant(inst->args[1]) && (f[inst->args[1]].bits() & kLaneBits) == kLaneBits) {
    inst = &f[inst->args[0]];
  }
  if (inst->op != Op::Special) return false;
  const auto id = inst->as<ir::SpecialId>();

  const bool whole_rows = (f.max_block[1] == 1 && f.max_block[2] == 1) || (f.exact_block && f.max_block[0] % 32 == 0);
  return id.special == ir::Special::Laneid || (id.special == ir::Special::Tid && id.component == 0 && whole_rows);
}

bool is_election(const ir::Function& f, Value predicate) {
  const ir::Inst& inst = f[f.producer(predicate)];
  return inst.op == Op::Elect && (f.operands(inst).empty() || is_bits(f, inst.args[0], UINT32_MAX));
}

bool picks_one(const ir::Function& f, Value predicate, bool sense, int depth) {  // NOLINT(misc-no-recursion): bounded
  if (depth > kMaxDepth) return false;
  const ir::Inst& inst = f[predicate];
  const Value a = inst.args[0];
  const Value b = inst.args[1];
  switch (inst.op) {
    case Op::And:
    case Op::Or:
      return sense == (inst.op == Op::And) && (picks_one(f, a, sense, depth + 1) || picks_one(f, b, sense, depth + 1));
    case Op::Xor: return f.is_constant(b) && picks_one(f, a, sense != (f[b].bits() != 0), depth + 1);
    case Op::Compare:
      return (inst.attribute & ~ir::relation::kSigned) == (sense ? ir::relation::kEqual : ir::relation::kNotEqual) &&
             f.is_constant(b) && numbers_lanes(f, a);
    default: return sense && is_election(f, predicate);
  }
}

}  // namespace

bool picks_one_thread(const ir::Function& f, Value predicate, bool sense) { return picks_one(f, predicate, sense, 0); }

bool runs_alone(const ir::Function& f, ir::BlockId id) {
  for (int height = 0; height < kMaxDominators && id != 0; ++height, id = f.blocks[id].dominator) {
    if (f.blocks[id].predecessors.size() != 1) continue;
    const ir::Block& from = f.blocks[f.blocks[id].predecessors[0]];
    if (from.successors.size() == 2 && picks_one_thread(f, from.condition, from.successors[0] == id)) return true;
  }
  return false;
}

}  // namespace warpsmith::analysis
