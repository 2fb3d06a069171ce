// Fuses products into sums: `fadd (fmul %a, %b), %c` becomes `fma %a, %b, %c`.
//
// Results must not move for people who come from ptxas, so this follows its choices. They were found by probing, and
// tests/conformance/families/fusion.py holds us to them.
//
//  - A product is fused if all its users are sums, and then into all of them.
//  - Unless a factor is a constant or a parameter, the sums must lie in the product's own stretch of code. A stretch
//    ends with its block, at a guarded operation, which ptxas branches around, and at a fence.
//  - If both terms of a sum qualify, the one with fewer users wins, or else the left one, and the other no longer
//    qualifies. Products with one user go first.
//  - Products with 1 and -1 are dropped first, and equal products are merged only afterwards.
//  - A product that is only doubled or halved, up to three times, is rounded once.
//
// Precondition: the program wrote neither instruction with a rounding mode, and no pass that depends on the
// optimisation level has run.
#include <algorithm>
#include <cmath>
#include <optional>

#include "analysis/uses.h"
#include "ir/builder.h"
#include "opt/passes.h"

namespace warpsmith::opt {
namespace {

using ir::FloatMode;
using ir::Format;
using ir::Inst;
using ir::Op;
using ir::Value;

bool may_fuse(const Inst& inst, Op op) { return inst.op == op && inst.as<FloatMode>().may_fuse; }

bool alike(FloatMode product, FloatMode user) {
  return !product.saturate && product.ftz == user.ftz && product.format == user.format;
}

class Fuser {
 public:
  explicit Fuser(ir::Function& function) : f_(function), builder_(function), uses_(analysis::count_uses(function)) {
    facts_.resize(f_.insts.size());
  }

  void run() {
    for (const ir::Block& block : f_.blocks) {
      ++stretch_;
      for (const Value value : block.body) survey(value);
    }
    for (const bool only_single : {true, false}) {
      for (Sum& sum : sums_) choose(sum, only_single);
    }
    auto next = sums_.begin();
    std::vector<Value> old_body;
    for (builder_.block = 0; builder_.block < f_.blocks.size(); ++builder_.block) {
      std::vector<Value>& body = f_.blocks[builder_.block].body;
      old_body.assign(body.begin(), body.end());
      body.clear();
      for (const Value value : old_body) {
        next != sums_.end() && next->value == value ? fuse(*next++) : merge_scaling(value);
        body.push_back(value);
      }
    }
  }

 private:
  struct Facts {
    uint32_t stretch = 0;
    uint32_t sums = 0;  // the users that would take it in
  };
  struct Term {
    Value product = Value::None;
    bool negated = false;
  };
  struct Sum {
    Value value;
    std::array<Term, 2> terms;
    std::optional<size_t> side;  // of the term that is fused
  };

  // The constant that a product multiplies by, or zero.
  double factor_of(const Inst& product) const {
    const Inst& factor = f_[product.args[1]];
    const Format format = product.as<FloatMode>().format;
    if (factor.op != Op::Const || !is_f32_or_f64(format)) return 0;
    return format == Format::F64 ? std::bit_cast<double>(factor.bits()) : std::bit_cast<float>(factor.attribute);
  }

  bool multiplies_by(const Inst& inst, double unit) const {
    const auto mode = inst.as<FloatMode>();
    return may_fuse(inst, Op::FMul) && !mode.ftz && !mode.saturate && factor_of(inst) == unit;
  }

  Term without_signs(Value value, Format format) const {
    constexpr int kMaxSigns = 4;
    Term term{value};
    for (int i = 0; i < kMaxSigns && f_[term.product].op == Op::FNeg; ++i) {
      const auto mode = f_[term.product].as<FloatMode>();
      if (mode.format != format || mode.ftz) break;
      term = {f_[term.product].args[0], !term.negated};
    }
    return term;
  }

  bool is_fixed(Value factor) const {
    const Op op = f_[f_[factor].op == Op::Pack ? f_[factor].args[0] : factor].op;
    return op == Op::Const || op == Op::Bank;
  }

  bool ends_stretch(const Inst& inst) const {
    return inst.guard != Value::None || (is_intrinsic(inst.op) && f_.operation(inst).sync.has(ir::sync::kFence));
  }

  void survey(Value value) {
    Inst& inst = f_[value];
    for (Value& operand : any_unit_product_ ? f_.operands(inst) : std::span<Value>()) {
      if (multiplies_by(f_[operand], 1)) operand = f_[operand].args[0];
    }
    stretch_ += ends_stretch(inst) ? 1 : 0;
    facts_[value].stretch = stretch_;
    const auto mode = inst.as<FloatMode>();
    if (multiplies_by(inst, -1)) {
      inst.op = Op::FNeg;
      inst.attribute = ir::to_attribute(FloatMode{mode.format});
      inst.args[1] = Value::None;
    }
    // A sign or a unit passes its users on to the product behind it.
    const bool is_unit = multiplies_by(inst, 1);
    any_unit_product_ |= is_unit;
    if (is_unit || (inst.op == Op::FNeg && !mode.ftz)) {
      uses_[without_signs(inst.args[0], mode.format).product] += uses_[value] - 1;
    } else if (may_fuse(inst, Op::FAdd)) {
      survey_sum(value, inst, mode);
    }
  }

  void survey_sum(Value value, const Inst& inst, FloatMode mode) {
    Sum sum{value, {without_signs(inst.args[0], mode.format), without_signs(inst.args[1], mode.format)}};
    for (Term& term : sum.terms) {
      const Inst& product = f_[term.product];
      if (may_fuse(product, Op::FMul) && alike(product.as<FloatMode>(), mode) &&
          (facts_[term.product].stretch == stretch_ || is_fixed(product.args[0]) || is_fixed(product.args[1]))) {
        ++facts_[term.product].sums;
      } else {
        term.product = Value::None;
      }
    }
    sums_.push_back(sum);
  }

  bool qualifies(Term term) const {
    return term.product != Value::None && facts_[term.product].sums == uses_[term.product];
  }

  void choose(Sum& sum, bool only_single) {
    const auto [left, right] = sum.terms;
    if (sum.side || (!qualifies(left) && !qualifies(right))) return;
    const bool contest = qualifies(left) && qualifies(right);
    const size_t side = (contest ? uses_[right.product] < uses_[left.product] : qualifies(right)) ? 1 : 0;
    if (contest && f_[left.product].args == f_[right.product].args) {  // ptxas adds the product to itself
      facts_[left.product].sums = facts_[right.product].sums = 0;
    } else if (!only_single || uses_[sum.terms[side].product] == 1) {
      sum.side = side;
      facts_[sum.terms[1 - side].product].sums = 0;
    }
  }

  void fuse(const Sum& sum) {
    if (!sum.side) return;
    const size_t side = *sum.side;
    const Inst product = f_[sum.terms[side].product];
    auto mode = f_[sum.value].as<FloatMode>();
    builder_.origin = f_[sum.value].origin;
    const Value factor =
        sum.terms[side].negated ? builder_.floating(Op::FNeg, {mode.format}, product.args[0]) : product.args[0];
    mode.may_fuse = false;
    Inst& inst = f_[sum.value];
    inst.op = Op::FFma;
    inst.attribute = ir::to_attribute(mode);
    inst.args = {factor, product.args[1], inst.args[1 - side]};
  }

  void merge_scaling(Value value) {
    Inst& inst = f_[value];
    auto mode = inst.as<FloatMode>();
    if (inst.op != Op::FMul || mode.format != Format::F32 || mode.rounding != ir::Rounding::Nearest) return;
    const Value inner = inst.args[0];
    const auto how = f_[inner].as<FloatMode>();
    if (!may_fuse(f_[inner], Op::FMul) || !alike(how, mode) || how.scale != 0 || uses_[inner] != 1 ||
        qualifies({value})) {
      return;
    }
    int exponent = 0;
    if (std::frexp(factor_of(inst), &exponent) != 0.5 || exponent == 1 || std::abs(exponent - 1) > 3) return;
    mode.scale = static_cast<int8_t>(exponent - 1);
    inst.attribute = ir::to_attribute(mode);
    inst.args = f_[inner].args;
  }

  ir::Function& f_;
  ir::Builder builder_;
  IdVector<Value, uint32_t> uses_;
  IdVector<Value, Facts> facts_;
  std::vector<Sum> sums_;
  uint32_t stretch_ = 0;
  bool any_unit_product_ = false;
};

}  // namespace

bool fuse_multiply_adds(ir::Function& f, bool allowed) {
  const auto is_open = [](const Inst& inst) { return may_fuse(inst, Op::FMul); };
  if (std::none_of(f.insts.begin(), f.insts.end(), is_open)) return false;
  if (allowed) Fuser(f).run();
  for (Inst& inst : f.insts) {
    if (!is_open(inst)) continue;
    auto mode = inst.as<FloatMode>();
    mode.may_fuse = false;
    inst.attribute = ir::to_attribute(mode);
  }
  return f.twin_products;
}

}  // namespace warpsmith::opt
