// Waterfall loops, for instructions that read uniform registers. Each round picks one waiting thread, and runs the
// instruction with that thread's operands:
//
//   loop: %served, %rest, %word = pick_alike %waiting, %wanted, (%own)
//         the instruction, on %word, if %served
//         branch (any_active %rest), loop, after
//
// The whole warp runs the loop, so it stays converged. Selection knows more of who takes part and which operands they
// share, and makes the loop's branch never taken where one round must do.
#include <algorithm>

#include "analysis/single_thread.h"
#include "translate/system/system.h"

namespace warpsmith::translate {
namespace {

constexpr int kMaxDepth = 4;

// Whether a value is plainly the same in a whole block.
bool is_shared(const ir::Function& f, Value value, int depth) {  // NOLINT(misc-no-recursion): bounded
  const ir::Inst& inst = f[value];
  if (inst.op == Op::Const || inst.op == Op::Bank || inst.op == Op::SharedBase || inst.op == Op::Symbol) return true;
  const auto shared = [&](Value operand) { return is_shared(f, operand, depth + 1); };  // NOLINT(misc-no-recursion)
  return depth < kMaxDepth && kind_of(inst.op) == ir::Kind::Integer && std::ranges::all_of(f.operands(inst), shared);
}

}  // namespace

Values waterfall(Translator& t, Op pick, const Values& words, const Round& body) {
  const Value wanted = t.guard() == Value::None ? t.truth(true) : t.guard();
  const auto serve = [&](Value waiting) {
    return t.emit(pick, {}, {waiting, wanted, words}, {{Type::Pred, 2}, {Type::B32, words.size()}});
  };
  const auto shared = [&](Value word) { return is_shared(t.f, word, 0); };
  const bool all_alike = pick == Op::PickAlike && std::ranges::all_of(words, shared);
  if (all_alike) return body(wanted, words);
  if (analysis::picks_one_thread(t.f, wanted))
    return body(wanted, results_of(ir::result(serve(wanted), 2), words.size()));

  const ir::VariableId waiting = t.variables.add();
  t.variables.write(waiting, wanted);
  const ir::BlockId loop = t.f.add_block();
  const ir::BlockId after = t.f.add_block();
  t.f.blocks[loop].no_unroll = true;
  t.jump(loop);
  t.start(loop);
  const Value served = serve(t.variables.read(waiting, Type::Pred));
  Values results = body(served, results_of(ir::result(served, 2), words.size()));
  for (Value& result : results) {
    const ir::VariableId kept = t.variables.add();
    result = t.select(served, result, t.variables.read(kept, t.type(result)));
    t.variables.write(kept, result);
  }
  t.variables.write(waiting, ir::result(served, 1));
  t.branch(t.emit(Op::AnyActive, {}, {ir::result(served, 1)}, {Type::Pred}), loop, after);
  t.start(after);
  return results;
}

void issue_uniformly(Translator& t, Op op, const ir::Attributes& attributes, Op pick, std::span<const Values> groups) {
  Values words;
  ir::GroupSizes sizes{1};
  for (size_t i = 0; i < groups.size(); ++i) {
    words.insert(words.end(), groups[i].begin(), groups[i].end());
    sizes[1 + i] = static_cast<uint8_t>(groups[i].size());
  }
  // Each round serves somebody if anybody wants one, so the guard tells as much as who is served.
  const Value wanted = t.guard() == Value::None ? t.truth(true) : t.guard();
  waterfall(t, pick, words, [&](Value, Values operands) {
    operands.insert(operands.begin(), wanted);
    t.append(op, t.f.intern(op, attributes, sizes), operands, {});
    return Values{};
  });
}

}  // namespace warpsmith::translate
