// Counts the iterations of a loop, and narrows the counter of one that has few.
//
// Precondition: the loop is natural and has one back edge, and its counter starts, steps and stops at constants so
// small that nothing wraps. Any other exit only makes the count an upper bound.
#include "opt/counted_loop.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "ir/builder.h"
#include "opt/evaluate.h"
#include "opt/passes.h"
#include "opt/patterns.h"

namespace warpsmith::opt {
namespace {

using ir::BlockId;
using ir::Op;
using ir::Value;
namespace relation = ir::relation;

// Within this nothing wraps, in either width.
constexpr int64_t kSmall = 1 << 30;

std::optional<int64_t> small_constant(const ir::Function& f, Value value) {
  const int64_t number = sign_extend(f[value].bits(), ir::bits_of(f[value].type));
  return f.is_constant(value) && number > -kSmall && number < kSmall ? std::optional(number) : std::nullopt;
}

// Of `first`, `first + step` and so on: how many stand in that relation to `bound` before one does not.
std::optional<int64_t> count_while(int64_t first, int64_t step, uint8_t holds, int64_t bound) {
  if (step < 0) return count_while(-first, -step, relation::swapped(holds), -bound);
  if (holds == relation::kNotEqual) {
    return first <= bound && (bound - first) % step == 0 ? std::optional((bound - first) / step) : std::nullopt;
  }
  if ((holds & ~relation::kEqual) != relation::kLess) return std::nullopt;
  const int64_t end = bound + ((holds & relation::kEqual) != 0 ? 1 : 0);
  return std::max<int64_t>(0, (end - first + step - 1) / step);
}

struct Count {
  int64_t passes;
  BlockId tester;
  Value test;  // the tester's condition, or its inverse
  Value counter;
  int64_t ahead;  // what the test adds to it
};

std::optional<Count> find_count(const ir::Function& f, BlockId header) {
  BlockId onward = header;
  BlockId tester = *std::ranges::max_element(f.blocks[header].predecessors);
  if (f.blocks[tester].successors.size() == 1 && f.blocks[tester].predecessors.size() == 1) {
    onward = tester;
    tester = f.blocks[tester].predecessors[0];
  }
  const ir::Block& block = f.blocks[tester];
  if (block.successors.size() != 2) return std::nullopt;
  const Value inverse = match_invert(f, block.condition);
  const Value tested = inverse == Value::None ? block.condition : inverse;
  const ir::Inst& test = f[tested];
  if (test.op != Op::Compare) return std::nullopt;
  const bool goes_on_if_true = (block.successors[0] == onward) == (inverse == Value::None);
  const bool stepped = f[test.args[0]].op == Op::Add;
  const Value phi = stepped ? f[test.args[0]].args[0] : test.args[0];
  const auto counter = match_counter(f, phi);
  const auto ahead = stepped ? small_constant(f, f[test.args[0]].args[1]) : 0;
  const auto bound = small_constant(f, test.args[1]);
  if (!counter || !ahead || !bound || f[phi].block != header) return std::nullopt;
  const auto holds = static_cast<uint8_t>((test.attribute ^ (goes_on_if_true ? 0 : 7)) & 7);
  const int64_t first = counter->start + *ahead;
  const auto repeats = count_while(first, counter->step, holds, *bound);
  if (!repeats) return std::nullopt;
  const bool sign_matters = (test.attribute & relation::kSigned) == 0 && holds != relation::kNotEqual;
  if (sign_matters && std::min({first, first + *repeats * counter->step, *bound}) < 0) return std::nullopt;
  return Count{*repeats + 1, tester, tested, phi, *ahead};
}

}  // namespace

bool is_simple_loop(const ir::Function& f, BlockId header) {
  const ir::Block& loop = f.blocks[header];
  return loop.loop == header && loop.loop_end == header + 2 && loop.successors.size() == 2 && !loop.cold &&
         f.blocks[header + 1].body.empty() && f.blocks[header + 1].successors.size() == 1;
}

std::optional<Counter> match_counter(const ir::Function& f, Value phi) {
  const ir::Inst& inst = f[phi];
  if (inst.op != Op::Phi || f.blocks[inst.block].loop != inst.block || f.operands(inst).size() != 2)
    return std::nullopt;
  const size_t back = f.blocks[inst.block].predecessors[0] < inst.block ? 1 : 0;
  const ir::Inst& next = f[inst.args[back]];
  if (next.op != Op::Add || next.args[0] != phi) return std::nullopt;
  const auto start = small_constant(f, inst.args[1 - back]);
  const auto step = small_constant(f, next.args[1]);
  return start && step && *step != 0 ? std::optional(Counter{*start, *step}) : std::nullopt;
}

std::optional<int64_t> count_passes(const ir::Function& f, BlockId header) {
  const std::optional<Count> count = find_count(f, header);
  return count ? std::optional(count->passes) : std::nullopt;
}

// LLVM widens counters to 64 bits. One that is tested against a constant has all its values within a word.
bool narrow_counters(ir::Function& f) {
  ir::Builder b(f);
  bool changed = false;
  for (BlockId header = 0; header < f.blocks.size(); ++header) {
    const std::optional<Count> count = f.blocks[header].loop == header ? find_count(f, header) : std::nullopt;
    if (!count || b.type(count->counter) != ir::Type::B64) continue;
    const ir::Inst test = f[count->test];
    const Counter steps = match_counter(f, count->counter).value_or(Counter{});
    if (std::abs(steps.start + count->passes * steps.step) > INT32_MAX) continue;
    const size_t back = f.blocks[header].predecessors[0] < header ? 1 : 0;
    const Value start = b.b32(static_cast<uint32_t>(steps.start));
    const Value word = f.add_phi(header, ir::Type::B32, std::array{start, start});
    std::erase(f.blocks[header].phis, count->counter);
    const std::vector<Value> rest = std::exchange(f.blocks[header].body, {});
    b.block = header;
    b.origin = test.origin;
    b.forward(count->counter, b.widen(word, true));
    f.blocks[header].body.insert(f.blocks[header].body.end(), rest.begin(), rest.end());

    b.block = count->tester;
    const Value next = b.offset(word, steps.step);
    f[word].args[back] = next;
    const Value tested = b.offset(word, count->ahead);
    const Value holds = b.compare(static_cast<uint8_t>(test.attribute), tested, b.low(test.args[1]));
    Value& condition = f.blocks[count->tester].condition;
    condition = condition == count->test ? holds : b.invert(holds);
    changed = true;
  }
  return changed;
}

}  // namespace warpsmith::opt
