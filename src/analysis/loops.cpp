#include "analysis/loops.h"

#include "analysis/aliasing.h"
#include "analysis/cycles.h"
#include "ir/patterns.h"

namespace warpsmith::analysis {
namespace {

// A sign rides on its user's operand, and a pointer's constant offset on its access.
bool makes_code(const ir::Function& f, const SimpleLoop& loop, ir::Value value) {
  const ir::Inst& inst = f[value];
  if (has(inst.op, ir::Property::Free) || inst.op == ir::Op::FNeg || inst.op == ir::Op::FAbs) return false;
  if (inst.type != ir::Type::B64 || !ir::match(f, value, ir::Op::Add)) return true;
  const ir::Inst& base = f[inst.args[0]];
  return base.op == ir::Op::Phi && base.block == loop.header && base.args[loop.back_edge] == value;
}

}  // namespace

Loop::Loop(const ir::Function& f, ir::BlockId head) : header(head) {
  const std::vector<ir::BlockId>& from = f.blocks[header].predecessors;
  assert(heads_loop(f, header) && from.size() == 2);
  back_edge = is_retreating(from[0], header) ? 0 : 1;
  entry_edge = 1 - back_edge;
  preheader = from[entry_edge];
  latch = from[back_edge];
}

std::optional<SimpleLoop> simple_loop_at(const ir::Function& f, ir::BlockId header) {
  const ir::Block& body = f.blocks[header];
  const ir::BlockId latch = header + 1;
  if (!heads_loop(f, header) || body.loop_end != latch + 1 || body.successors.size() != 2 || body.cold ||
      !f.blocks[latch].body.empty() || f.blocks[latch].successors.size() != 1) {
    return std::nullopt;
  }
  const bool repeats_if = body.successors[0] == latch;
  return SimpleLoop{{f, header}, body.successors[repeats_if ? 1 : 0], repeats_if};
}

LoopBody::LoopBody(const ir::Function& f, const SimpleLoop& loop) {
  ir::States read, written;
  for (const ir::Value value : f.blocks[loop.header].body) {
    const ir::Inst& inst = f[value];
    const ir::Effects effects = f.effects(inst);
    size += makes_code(f, loop, value) ? 1 : 0;
    behaviours |= effects.flags;
    written |= effects.writes_before_loads();
    if (!is_global_load(f, inst)) continue;
    loads.push_back(value);
    words += inst.results;
    read |= effects.reads;
  }
  loads_overlap = !loads.empty() && !read.has(written);
}

}  // namespace warpsmith::analysis
