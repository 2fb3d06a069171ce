// ptxas rewrites two chains of approximate instructions, and the bits change, so this does the same:
//
//   rcp(ex2(x))  becomes  ex2(-x), if nothing else uses the power
//   rcp(rcp(x))  becomes  x
//
// Precondition: both instructions are .approx.ftz.f32, where the outer one may be that of a div.approx.ftz, and what
// lies between them leaves the number as it is. Probing every pair of rcp, sqrt, rsqrt, ex2, lg2, sin, cos and tanh
// found no other rule. ptxas counts uses before it merges equal instructions, so this comes before simplify().
#include <algorithm>
#include <utility>

#include "analysis/uses.h"
#include "ir/builder.h"
#include "ir/patterns.h"
#include "opt/passes.h"

namespace warpsmith::opt {
namespace {

using ir::Op;
using ir::Value;

constexpr int kMaxSteps = 4;
constexpr uint32_t kOne = std::bit_cast<uint32_t>(1.0F);

bool is_approximate(const ir::Operation& operation, Op op) {
  return operation.op == op && operation.type == ir::Format::F32 && operation.flags == ir::Flag::Ftz;
}

bool is_approximate(const ir::Function& f, Value value, Op op) {
  return f[value].op == op && is_approximate(f.operation(f[value]), op);
}

bool changes_only_sign(const ir::Function& f, const ir::Inst& inst) {
  const auto mode = inst.as<ir::FloatMode>();
  const bool is_unit = inst.op == Op::FMul && mode.may_fuse && is_bits(f, inst.args[1], kOne);
  return (is_unit || inst.op == Op::FNeg || inst.op == Op::FAbs) && mode.format == ir::Format::F32 && !mode.ftz &&
         !mode.saturate;
}

// The power or reciprocal that `value` is the reciprocal of, or None.
Value inverted_by(const ir::Function& f, Value value) {
  if (!is_approximate(f, value, Op::Rcp)) return Value::None;
  bool negated = false, absolute = false;
  Value source = f[value].args[0];
  for (int steps = 0; steps < kMaxSteps && changes_only_sign(f, f[source]); ++steps, source = f[source].args[0]) {
    negated ^= f[source].op == Op::FNeg && !absolute;
    absolute |= f[source].op == Op::FAbs;
  }
  const bool matches = is_approximate(f, source, Op::Exp2) || (is_approximate(f, source, Op::Rcp) && !absolute);
  return matches && !negated ? source : Value::None;
}

// A probe must not change the bits that it watches, so it does not count.
IdVector<Value, uint32_t> count_real_uses(ir::Function& f) {
  remove_dead_code(f);
  IdVector<Value, uint32_t> uses = analysis::count_uses(f);
  for (const ir::Block& block : f.blocks) {
    for (const Value value : block.body) {
      if (f[value].op != Op::Probe) continue;
      for (const Value operand : f.operands(f[value])) --uses[operand];
    }
  }
  return uses;
}

class Folder : ir::Builder {
 public:
  explicit Folder(ir::Function& function) : Builder(function), uses_(count_real_uses(function)) {}

  void run() {
    for (block = 0; block < f.blocks.size(); ++block) {
      for (const Value value : std::exchange(f.blocks[block].body, {})) visit(value);
    }
  }

 private:
  bool is_only_user(Value user, Value source) const {
    while (user != source && uses_[f[user].args[0]] == 1) user = f[user].args[0];
    return user == source;
  }

  void visit(Value value) {
    const Value inner = inverted_by(f, value);
    origin = f[value].origin;
    if (is_approximate(f, inner, Op::Rcp)) return forward(value, f[inner].args[0]);
    if (inner != Value::None && is_only_user(value, inner)) {
      const Value negated = floating(Op::FNeg, {}, f[inner].args[0]);
      f[value].args[0] = negated;
      f[value].op = f[inner].op;
      f[value].attribute = f[inner].attribute;
    }
    f.blocks[block].body.push_back(value);
  }

  const IdVector<Value, uint32_t> uses_;
};

}  // namespace

void fold_reciprocals(ir::Function& f) {
  const auto is_reciprocal = [](const ir::Operation& operation) { return is_approximate(operation, Op::Rcp); };
  const auto is_candidate = [&f](Value value) { return inverted_by(f, value) != Value::None; };
  const auto has_candidate = [&](const ir::Block& block) { return std::ranges::any_of(block.body, is_candidate); };
  if (std::ranges::any_of(f.operations, is_reciprocal) && std::ranges::any_of(f.blocks, has_candidate)) Folder(f).run();
}

}  // namespace warpsmith::opt
