// Unrolls loops of one block, so that the scheduler can overlap their iterations.
//
// With a known count, the copies go before the original body, which so stays the last iteration and keeps its meaning
// for the code after the loop. Iterations that do not divide evenly are peeled off in front.
//
// With an unknown count it needs no formula for the count, unlike Davidson and Jinturkar, "Aggressive Loop Unrolling in
// a Retargetable, Optimizing Compiler" (1996). It runs the exit test ahead instead:
//
//   while the next four iterations will all run:  body; body; body; body
//   if just two or three will:                    body; body; body under a guard
//   while one will:                               body
//
// Where the test counts, one comparison does for all four: the counter is over three steps from its bound. That may
// say no when they would run, which only leaves them to the last loop. The middle step is only for short bodies whose
// loads overlap. Many such loops run two or three times, as over a row that is a few blocks wide.
//
// Precondition: edges are normalised, and the loop has no call. With an unknown count, threads may diverge between the
// two loops, so the body must not poll or communicate, and what is run ahead must be speculatable. Code
// that counts on lockstep may communicate through any access, so only loops that wait for loads are unrolled there.
#include <algorithm>
#include <utility>

#include "analysis/aliasing.h"
#include "analysis/induction.h"
#include "analysis/loops.h"
#include "ir/builder.h"
#include "ir/cfg.h"
#include "opt/loop/counting.h"
#include "opt/passes.h"

namespace warpsmith::opt {
namespace {

using analysis::LoopBody;
using ir::BlockId;

using ir::Value;

constexpr int64_t kMaxFullSize = 320;  // instructions, after unrolling
constexpr int64_t kMaxPartialSize = 480;
constexpr int64_t kMaxTileSize = 768;  // for a loop that computes from shared memory, and can then load ahead
constexpr int64_t kMaxFullWords = 48;
constexpr int64_t kMaxWordsInFlight = 32;   // more loads than this only cost occupancy
constexpr int64_t kSmallBody = 24;          // for which the counter and the branch are a large part
constexpr int64_t kSmallBodyOnShared = 40;  // where each iteration would also wait for a shared load
constexpr int kMaxAddressDepth = 6;
// For loops of unknown count. One with more loads has enough in flight, or its producer has unrolled it.
constexpr int64_t kMaxLoadsAhead = 3;  // and one more in an outermost loop
constexpr int64_t kMaxWordsAhead = 6;
constexpr int64_t kMaxBodyAhead = 72;  // instructions
// Loads that must follow a store overlap only through their preloads, which gains less.
constexpr int64_t kMaxBodyPreloaded = 48;
// But an outermost loop that does little besides loading is often long, and run by too few warps to hide its waits.
constexpr int64_t kStreamingSizePerLoad = 10;  // instructions
constexpr int64_t kMaxStreamedWords = 8;
constexpr int64_t kMaxBodyOfRemainder = 32;  // instructions
constexpr size_t kMaxExitTest = 10;          // phis and instructions that decide whether it repeats

class Unroller : ir::Builder {
 public:
  // `copies` has room for every value that the function had at first.
  Unroller(ir::Function& function, const analysis::SimpleLoop& loop, unsigned percent, IdVector<Value, Value>& copies)
      : Builder(function), loop_(loop), header_(loop.header), percent_(percent), copies_(copies) {}

  bool run() {
    const LoopBody body(f, loop_);
    if (body.behaviours.has(ir::Effects::kBoundary | ir::Effects::kUnbounded)) return false;
    if (const auto count = analysis::find_trip_count(f, header_)) {
      const int64_t factor = choose_factor(count->iterations, body);
      if (factor < 2 && factor != count->iterations) return false;
      unroll(count->iterations, factor);
    } else {
      if (!body.behaviours.empty()) return false;
      counting_ = analysis::match_counting_test(f, header_, header_);
      if (!(is_small(body) || waits_for_few_loads(body)) || !find_exit_test()) return false;
      run_ahead(body.loads_overlap && body.size <= scaled(kMaxBodyOfRemainder));
    }
    return true;
  }

 private:
  // An inner loop that loads is often a short one over a window, whose copies would only cost registers. One with a
  // stride often runs just once.
  bool is_small(const LoopBody& body) const {
    const int64_t most = computes_from_shared(body) ? kSmallBodyOnShared : kSmallBody;
    return counting_ && counting_->stride == Value::None && !f.lockstep && body.size <= scaled(most) &&
           (body.loads.empty() || f.blocks[header_].depth == 1);
  }

  // Whether a value is the thread's number along x plus something, or a counter that starts at such a value.
  bool follows_threads(Value value, int depth = 0) const {  // NOLINT(misc-no-recursion): bounded
    const ir::Inst& inst = f[value];
    if (inst.op == ir::Op::Special)
      return inst.as<ir::SpecialId>().special == ir::Special::Tid && inst.as<ir::SpecialId>().component == 0;
    if (depth == kMaxAddressDepth) return false;
    if (inst.op == ir::Op::Phi) return inst.block == header_ && follows_threads(inst.args[loop_.entry_edge], depth + 1);
    return (inst.op == ir::Op::Add || inst.op == ir::Op::Pack) &&
           (follows_threads(inst.args[0], depth + 1) || follows_threads(inst.args[1], depth + 1));
  }

  // Whether an address multiplies such a counter by a row's length, so that every thread takes a new sector each time.
  bool walks_column(Value address, int depth = 0) const {  // NOLINT(misc-no-recursion): bounded
    const ir::Inst& inst = f[address];
    if (inst.block != header_ || !is_arithmetic(inst.op) || depth == kMaxAddressDepth) return false;
    const Value a = inst.args[0], b = inst.args[1];
    if (inst.op == ir::Op::Mul && !f.is_constant(b)) return follows_threads(f[a].block == header_ ? a : b);
    return walks_column(a, depth + 1) || walks_column(b, depth + 1);
  }

  bool waits_for_few_loads(const LoopBody& body) const {
    const bool is_outermost = f.blocks[header_].depth == 1;
    const auto loads = std::ssize(body.loads);
    // One such load already gives the memory system 32 requests, and more in flight only push each other out of cache.
    if (std::ranges::all_of(body.loads, [this](Value load) { return walks_column(f.operands(f[load])[0]); }))
      return false;
    const bool has_few =
        loads != 0 && loads <= scaled(kMaxLoadsAhead + (is_outermost ? 1 : 0)) && body.words <= scaled(kMaxWordsAhead);
    if (!body.loads_overlap)
      return has_few && is_outermost && counting_ && !f.lockstep && body.size <= scaled(kMaxBodyPreloaded);
    const bool only_streams =
        is_outermost && body.size <= scaled(kStreamingSizePerLoad * loads) && body.words <= scaled(kMaxStreamedWords);
    return body.size <= scaled(kMaxBodyAhead) && (has_few || only_streams);
  }

  bool computes_from_shared(const LoopBody& body) const {
    const auto reads_shared = [this](Value value) { return f.effects(f[value]).reads == ir::state::kShared; };
    return body.loads.empty() && body.behaviours.empty() && std::ranges::any_of(f.blocks[header_].body, reads_shared);
  }

  int64_t choose_factor(int64_t iterations, const LoopBody& body) const {
    const auto& [size, loads, words, loads_overlap, behaviours] = body;
    if (iterations * size <= scaled(kMaxFullSize) && iterations * words <= scaled(kMaxFullWords)) return iterations;
    const int64_t most = loads_overlap ? std::min({int64_t{8}, kMaxPartialSize / size, kMaxWordsInFlight / words})
                         : size <= kSmallBody         ? 4
                         : computes_from_shared(body) ? std::min(int64_t{4}, kMaxTileSize / size)
                                                      : 1;
    return static_cast<int64_t>(
        std::bit_floor(static_cast<uint64_t>(std::clamp<int64_t>(scaled(most), 1, iterations))));
  }

  int64_t scaled(int64_t limit) const { return limit * percent_ / 100; }

  Value copy_of(Value value) const {
    return f[value].block == header_ && index_of(value) < copies_.size() ? copies_[value] : value;
  }

  // The guard for a copy of an instruction, in an iteration that runs only where `runs` holds.
  Value guard_of_copy(Value value, Value runs) {
    const Value own = copy_of(f[value].guard);
    if (runs == Value::None || analysis::is_speculatable(f, f[value])) return own;
    return own == Value::None ? runs : binary(ir::Op::And, runs, own);
  }

  // Appends an iteration to `block`. `state` holds the phis' values before it, and then after.
  void copy_iteration(std::span<const Value> body, std::vector<Value>& state, Value runs = Value::None) {
    const std::vector<Value>& phis = f.blocks[header_].phis;
    for (size_t i = 0; i < phis.size(); ++i) copies_[phis[i]] = state[i];
    for (const Value value : body) {
      const Value copy = append_copy(
          value, [this](Value operand) { return copy_of(operand); }, guard_of_copy(value, runs));
      for (uint32_t i = 0; i < f[value].results; ++i) copies_[ir::result(value, i)] = ir::result(copy, i);
    }
    for (size_t i = 0; i < phis.size(); ++i) state[i] = copy_of(f[phis[i]].args[loop_.back_edge]);
  }

  std::vector<Value> first_state() const {
    std::vector<Value> state;
    for (const Value phi : f.blocks[header_].phis) state.push_back(f[phi].args[loop_.entry_edge]);
    return state;
  }

  void unroll(int64_t iterations, int64_t factor) {
    ir::Block& loop = f.blocks[header_];
    const std::vector<Value> body = std::exchange(loop.body, {});
    std::vector<Value> state = first_state(), phis;
    block = loop_.preheader;
    for (int64_t i = 0; i < iterations % factor; ++i) copy_iteration(body, state);
    for (size_t i = 0; i < state.size(); ++i) {
      ir::Inst phi = f[loop.phis[i]];
      phi.args[loop_.entry_edge] = state[i];
      state[i] = phis.emplace_back(f.insts.add(phi));
    }
    block = header_;
    for (int64_t i = 1; i < factor; ++i) copy_iteration(body, state);
    for (size_t i = 0; i < state.size(); ++i) forward(loop.phis[i], state[i]);
    loop.phis = std::move(phis);
    loop.body.insert(loop.body.end(), body.begin(), body.end());
    if (iterations < 2 * factor) loop.condition = truth(!loop_.repeats_if);
  }

  // Finds the part of the body that its condition depends on. Says whether that is short and safe to run early.
  bool find_exit_test() {
    const ir::Block& loop = f.blocks[header_];

    std::vector<Value> found;
    const auto need = [&](Value value) {
      value = f.producer(value);
      if (f[value].block == header_ && std::ranges::find(found, value) == found.end()) found.push_back(value);
    };
    need(loop.condition);
    for (size_t next = 0; next < found.size(); ++next) {
      const ir::Inst& inst = f[found[next]];
      if (next == kMaxExitTest || !analysis::is_speculatable(f, inst)) return false;
      std::ranges::for_each(f.operands(inst), need);
    }
    exit_test_ = loop.body;
    std::erase_if(exit_test_, [&](Value value) { return std::ranges::find(found, value) == found.end(); });
    return true;
  }

  // Of the iteration that was last copied.
  Value repeats() {
    const Value condition = copy_of(f.blocks[header_].condition);
    return loop_.repeats_if ? condition : invert(condition);
  }

  // True only if the iteration that was last copied repeats, and so do the next until there are `count`.
  Value all_repeat(std::vector<Value> state, int count, const std::optional<Lookout>& lookout) {
    if (lookout) return lookout->passes(*this, copy_of(counting_->counter));
    Value all = repeats();
    for (int i = 1; i < count; ++i) {
      copy_iteration(exit_test_, state);
      all = binary(ir::Op::And, all, repeats());
    }
    return all;
  }

  void branch(Value condition, BlockId yes, BlockId no) {
    f.blocks[block].condition = condition;
    f.blocks[block].origin = f.blocks[header_].origin;
    f.add_edge(block, yes);
    f.add_edge(block, no);
  }

  // What the iteration that was last copied has computed.
  std::vector<Value> copies_of(std::span<const Value> values) const {
    std::vector<Value> copies;
    for (const Value value : values) copies.push_back(copy_of(value));
    return copies;
  }

  // Copies the body into a loop in `block`, and gives the phis' values for the iteration after.
  std::vector<Value> copy_loop(std::span<const Value> first, int iterations) {
    std::vector<Value> state;
    for (size_t i = 0; i < first.size(); ++i)
      state.push_back(f.add_phi(block, type(f.blocks[header_].phis[i]), std::array{first[i], first[i]}));
    for (int i = 0; i < iterations; ++i) copy_iteration(f.blocks[header_].body, state);
    for (size_t i = 0; i < first.size(); ++i) f[f.blocks[block].phis[i]].args[1] = state[i];
    return state;
  }

  // Ends `block` with a test for just two or three more iterations, and runs those in one block. Goes on in a new block
  // for any other count. Gives what `values` are on the edge that it adds to the header.
  std::vector<Value> overlap_remainder(std::span<const Value> values, const std::vector<Value>& first) {
    const BlockId few = f.add_block(), otherwise = f.add_block();
    std::vector<Value> state = first;
    copy_iteration(exit_test_, state);
    const Value has_second = repeats();
    copy_iteration(exit_test_, state);
    branch(binary(ir::Op::And, has_second, invert(all_repeat(state, 2, std::nullopt))), few, otherwise);

    block = few;
    state = first;
    for (int i = 0; i < 2; ++i) copy_iteration(f.blocks[header_].body, state);
    std::vector<Value> last = copies_of(values);
    const Value has_third = repeats();
    copy_iteration(f.blocks[header_].body, state, has_third);
    for (size_t i = 0; i < last.size(); ++i) last[i] = select(has_third, copy_of(values[i]), last[i]);
    f.add_edge(std::exchange(block, otherwise), header_);
    return last;
  }

  // The header itself becomes the block where all the copies end, and each of its values a phi of theirs.
  void run_ahead(bool overlaps_remainder) {
    const BlockId before_fast = f.add_block(), fast = f.add_block(), after_fast = f.add_block(),
                  before_slow = f.add_block(), slow = f.add_block();
    ir::Block& loop = f.blocks[header_];
    std::vector<Value> values = loop.phis;
    for (const Value value : loop.body) {
      for (uint32_t i = 0; i < f[value].results; ++i) values.push_back(ir::result(value, i));
    }
    const std::vector<Value> first = first_state();
    block = loop_.preheader;
    f.blocks[block].successors.clear();
    loop.predecessors.clear();
    std::vector<Value> state = first;
    copy_iteration(exit_test_, state);
    // For one use, a stride's limit costs more than it saves.
    std::optional<Lookout> lookout;
    if (counting_ && counting_->stride == Value::None) lookout = Lookout(*this, *counting_, kIterationsAhead - 2);
    branch(all_repeat(state, kIterationsAhead - 1, lookout), before_fast, before_slow);

    block = before_fast;
    if (counting_) lookout = Lookout(*this, *counting_, kIterationsAhead - 1);
    f.add_edge(before_fast, block = fast);
    state = copy_loop(first, kIterationsAhead);
    std::vector<std::vector<Value>> endings{copies_of(values)};  // one for each edge to the header
    const Value goes_on = repeats();
    branch(all_repeat(state, kIterationsAhead, lookout), fast, after_fast);
    block = after_fast;
    branch(goes_on, before_slow, header_);

    for (size_t i = 0; i < state.size(); ++i)
      state[i] = f.add_phi(before_slow, type(loop.phis[i]), std::array{first[i], state[i]});
    block = before_slow;
    if (overlaps_remainder) endings.push_back(overlap_remainder(values, state));
    f.add_edge(std::exchange(block, slow), slow);
    f.blocks[slow].no_unroll = true;
    f.blocks[slow].iterations = overlaps_remainder ? 1 : kIterationsAhead / 2;
    copy_loop(state, 1);
    branch(repeats(), slow, header_);

    endings.push_back(copies_of(values));
    end_in_header(values, endings);
  }

  void end_in_header(std::span<const Value> values, std::span<const std::vector<Value>> endings) {
    ir::Block& header = f.blocks[block = header_];
    header.phis.clear();
    header.body.clear();
    std::vector<Value> inputs(endings.size());
    for (size_t i = 0; i < values.size(); ++i) {
      std::ranges::transform(endings, inputs.begin(), [i](const std::vector<Value>& ending) { return ending[i]; });
      forward(values[i], f.add_phi(header_, type(values[i]), inputs));
    }
    header.successors = {loop_.exit};
    header.condition = Value::None;
    f.blocks[loop_.latch].predecessors.clear();
    f.blocks[loop_.latch].successors.clear();
  }

  const analysis::SimpleLoop& loop_;
  BlockId header_;
  unsigned percent_;
  IdVector<Value, Value>& copies_;
  std::vector<Value> exit_test_;
  std::optional<analysis::CountingTest> counting_;
};

}  // namespace

bool unroll_loops(ir::Function& f, unsigned percent) {
  const size_t blocks = f.blocks.size(), values = f.insts.size();
  IdVector<Value, Value> copies;
  bool changed = false;
  for (BlockId id = 0; id < blocks; ++id) {
    const auto loop = analysis::simple_loop_at(f, id);
    if (!loop || f.blocks[id].no_unroll) continue;
    copies.resize(values);
    changed |= Unroller(f, *loop, percent, copies).run();
  }
  if (f.blocks.size() != blocks) ir::order_blocks(f);
  return changed;
}

}  // namespace warpsmith::opt
