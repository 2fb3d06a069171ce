// Computes the reciprocal of a kernel's argument once, where several branches divide by it and none dominates the
// others. LLVM gives each 64-bit division a branch of its own, so a kernel with dynamic shapes has many such.
//
//   b0: branch %p, b1, b2                     b0: %r = rcp %n; branch %p, b1, b2
//   b1: %r = rcp %n; ...           gives      b1: ...
//   b3: %s = rcp %n; ...                      b3: ..., with %r for %s once simplify() has run
//
// Precondition: only pure instructions move, and only those that depend on nothing but constants and arguments. They
// give the same value anywhere and cannot fault, so they may run on entry.
#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/aliasing.h"
#include "opt/passes.h"

namespace warpsmith::opt {
namespace {

using ir::Value;

constexpr uint32_t kLeastCopies = 3;
constexpr int kMostShared = 4;      // reciprocals, each of which holds a register or two
constexpr int kMostFollowers = 12;  // of each, which is enough to refine it
constexpr int kMaxDepth = 24;       // of an expression

class Sharer {
 public:
  explicit Sharer(ir::Function& function) : f_(function), of_(f_.insts.size()) {}

  bool run() {
    for_each_warm([this](Value value) { number(value); });
    for_each_warm([this](Value value) { choose(value); });
    for (ir::BlockId id = 1; id < f_.blocks.size() && shared_ != 0; ++id)
      std::erase_if(f_.blocks[id].body, [&](Value value) { return f_[value].block != id; });
    return shared_ != 0;
  }

 private:
  // All the instructions that compute one thing.
  struct Expression {
    Value first;
    int depth;
    uint32_t copies = 0;
    Expression* reciprocal = nullptr;  // the chosen one that it is or follows from, if it is to be shared
    int followers = 0;
  };

  template <typename Visit>
  void for_each_warm(Visit visit) {
    for (const ir::Block& block : f_.blocks) {
      for (size_t i = 0; i < block.body.size() && !block.cold; ++i) visit(block.body[i]);
    }
  }

  void number(Value value) {
    const ir::Inst& inst = f_[value];
    if (inst.pooled || inst.results != 1 || !(is_arithmetic(inst.op) || is_intrinsic(inst.op))) return;
    std::array<Value, 3> operands = inst.args;
    int depth = 1;
    for (Value& operand : operands) {
      if (operand == Value::None || f_.is_leaf(operand)) continue;
      if (of_[operand] == nullptr) return;
      depth = std::max(depth, of_[operand]->depth + 1);
      operand = of_[operand]->first;
    }
    if (depth > kMaxDepth || !analysis::is_speculatable(f_, inst)) return;
    of_[value] = &expressions_.try_emplace({inst.op, inst.type, inst.attribute, operands}, Expression{value, depth})
                      .first->second;
    ++of_[value]->copies;
  }

  void choose(Value value) {
    Expression* expression = of_[value];
    if (expression == nullptr || expression->copies < kLeastCopies) return;
    if (expression->first == value) expression->reciprocal = find_reciprocal(value);
    if (expression->reciprocal != nullptr) move_to_entry(value);
  }

  Expression* find_reciprocal(Value value) {
    if (f_[value].op == ir::Op::Rcp && shared_ < kMostShared) {
      ++shared_;
      return of_[value];
    }
    for (const Value operand : f_.operands(f_[value])) {
      Expression* reciprocal = of_[operand] == nullptr ? nullptr : of_[operand]->reciprocal;
      if (reciprocal != nullptr && ++reciprocal->followers <= kMostFollowers) return reciprocal;
    }
    return nullptr;
  }

  void move_to_entry(Value value) {  // NOLINT(misc-no-recursion): bounded
    if (of_[value] == nullptr || f_[value].block == 0) return;
    for (const Value operand : f_.operands(f_[value])) move_to_entry(operand);
    f_.place(value, 0);
    f_.blocks[0].body.push_back(value);
  }

  ir::Function& f_;
  std::map<std::tuple<ir::Op, ir::Type, uint32_t, std::array<Value, 3>>, Expression> expressions_;
  IdVector<Value, Expression*> of_;  // null for one that may vary
  int shared_ = 0;
};

}  // namespace

bool share_divisors(ir::Function& f) {
  const auto is_reciprocal = [](const ir::Inst& inst) { return inst.op == ir::Op::Rcp; };
  return f.blocks.size() > kLeastCopies && std::ranges::count_if(f.insts, is_reciprocal) >= kLeastCopies &&
         Sharer(f).run();
}

}  // namespace warpsmith::opt
