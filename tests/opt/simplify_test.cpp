// Random integer expressions, on the values at which rules tend to break.
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "analysis/known_bits.h"
#include "ir/builder.h"
#include "ir/cfg.h"
#include "ir/evaluate.h"
#include "ir/validate.h"
#include "opt/passes.h"
#include "target/targets.h"

namespace warpsmith::opt {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

constexpr unsigned kExpressions = 1500, kTrials = 4, kInputs = 3;
using Inputs = std::array<uint32_t, kInputs>;

uint64_t edgy(std::mt19937_64& rng, Type type) {
  const uint64_t power = uint64_t{1} << rng() % ir::bits_of(type);
  const uint64_t kinds[] = {0, rng() % 8, rng() % 70, power, power - 1, -power, ~uint64_t{0}, rng()};
  return kinds[rng() % std::size(kinds)] & ir::mask_of(type);
}

class Expression {
 public:
  explicit Expression(unsigned seed) : rng_(seed) {
    f.add_block();
    for (uint16_t i = 0; i < kInputs; ++i) words_.push_back(f.bank({static_cast<uint16_t>(4 * i), 0}));
    pairs_.push_back(b_.pack(words_[0], words_[1]));
    for (int i = 0; i < 10; ++i) {
      const Value made = grow();
      (f[made].type == Type::B64 ? pairs_ : words_).push_back(made);
    }
    const Value results[] = {words_.back(), b_.low(pairs_.back()), b_.high(pairs_.back())};
    b_.append(Op::Return, 0, results, {});
    ir::order_blocks(f);
    f.target = &target::kDefault;
  }

  ir::Function f;

 private:
  Value operand(Type type) {
    const std::vector<Value>& pool = type == Type::B64 ? pairs_ : words_;
    return rng_() % 3 == 0 ? f.constant(type, edgy(rng_, type))
                           : pool.end()[-1 - rng_() % std::min<size_t>(3, pool.size())];
  }

  Value grow() {
    constexpr Op kBinary[] = {Op::Add, Op::Sub,  Op::Mul,  Op::And,  Op::Or,
                              Op::Xor, Op::MinU, Op::MinS, Op::MaxU, Op::MaxS};
    constexpr Op kShifts[] = {Op::Shl, Op::ShrU, Op::ShrS};
    const Type type = rng_() % 3 == 0 ? Type::B64 : Type::B32;
    const Value a = operand(type);
    const Value b = operand(type);
    const Value word = operand(Type::B32);
    switch (rng_() % 10) {
      case 0:
      case 1: return b_.binary(kShifts[rng_() % 3], a, rng_() % 4 == 0 ? word : b_.b32(rng_() % 66));
      case 2: {
        const auto relation = static_cast<uint8_t>((1 + rng_() % 6) | rng_() % 2 * ir::relation::kSigned);
        return b_.select(b_.compare(relation, a, b), word, operand(Type::B32));
      }
      case 3: return type == Type::B64 ? (rng_() % 2 == 0 ? b_.low(a) : b_.high(a)) : b_.widen(a, rng_() % 2 == 0);
      case 4: return type == Type::B64 ? b_.extend(word, 8, true) : b_.permute(a, b, rng_() & 0xffff);
      default: return b_.binary(kBinary[rng_() % std::size(kBinary)], a, b);
    }
  }

  std::mt19937_64 rng_;
  ir::Builder b_{f};
  std::vector<Value> words_, pairs_;
};

// Runs a function of one block by folding each instruction in turn.
class Folding {
 public:
  Folding(ir::Function& f, const Inputs& inputs) : f_(f), inputs_(inputs) {
    for (const Value id : f_.blocks[0].body) {
      ir::Inst inst = f_[id];
      if (inst.op == Op::Return) {
        for (const Value result : f_.operands(inst)) results.push_back(bits(result));
        break;
      }
      for (Value& arg : f_.operands(inst)) arg = f_.constant(f_[arg].type, bits(arg));
      values[id] = evaluate(f_, inst).value_or(0xbad) & ir::mask_of(inst.type);
    }
  }

  std::map<Value, uint64_t> values;
  std::vector<uint64_t> results;

 private:
  uint64_t bits(Value v) const {
    if (f_[v].op == Op::Bank) return inputs_[f_[v].as<ir::BankAddress>().offset / 4];
    return f_.is_constant(v) ? f_[v].bits() : values.at(v);
  }

  ir::Function& f_;
  Inputs inputs_;
};

Inputs edgy_inputs(std::mt19937_64& rng) {
  Inputs inputs{};
  for (uint32_t& word : inputs) word = edgy(rng, Type::B32);
  return inputs;
}

TEST(Simplify, KeepsEveryResult) {
  std::mt19937_64 rng(1);
  size_t before = 0;
  size_t after = 0;
  for (unsigned seed = 0; seed < kExpressions; ++seed) {
    Expression original(seed);
    remove_dead_code(original.f);
    Expression twin(seed);
    ir::Function& simpler = twin.f;
    remove_dead_code(simpler);
    simplify(simpler);
    remove_dead_code(simpler);
    ir::validate(simpler);
    before += original.f.blocks[0].body.size();
    after += simpler.blocks[0].body.size();
    for (unsigned trial = 0; trial < kTrials; ++trial) {
      const Inputs inputs = edgy_inputs(rng);
      ASSERT_EQ(Folding(simpler, inputs).results, Folding(original.f, inputs).results) << seed;
    }
  }
  EXPECT_LT(after, before);
}

TEST(KnownBits, HoldOnEveryRun) {
  std::mt19937_64 rng(2);
  for (unsigned seed = 0; seed < kExpressions; ++seed) {
    Expression expression(seed);
    const analysis::KnownBitsTable table = analysis::find_known_bits(expression.f);
    for (unsigned trial = 0; trial < kTrials; ++trial) {
      const Folding run(expression.f, edgy_inputs(rng));
      for (const auto& [value, bits] : run.values) {
        const analysis::KnownBits known = known_of(expression.f, table, value);
        ASSERT_EQ((bits & known.zeros) | (~bits & known.ones), 0) << seed;
      }
    }
  }
}

}  // namespace
}  // namespace warpsmith::opt
