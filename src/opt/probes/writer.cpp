#include "opt/probes/writer.h"

#include <algorithm>
#include <utility>

#include "ir/cfg.h"
#include "opt/passes.h"
#include "translate/system/steps.h"

namespace warpsmith::opt::probes {
namespace {

namespace step = translate::step;
using ir::Agreement;
using ptx::SpecialRegister;

constexpr ptx::Spelling kElect{"elect", ptx::Opcode::Elect};
constexpr ptx::Spelling kCountBits{"popc.b32", ptx::Opcode::Popc, {ptx::Type::B32}};

auto only(ptx::Modifier modifier) { return decltype(ptx::Spelling::present)().set(static_cast<size_t>(modifier)); }

const ptx::Spelling& vote_ballot() {
  static const ptx::Spelling kSpelling{
      .text = "vote.ballot.b32", .opcode = ptx::Opcode::Vote, .present = only(ptx::Modifier::Ballot)};
  return kSpelling;
}

const ptx::Spelling& atomic_add() {
  static const ptx::Spelling kSpelling{.text = "atom.global.add.u64",
                                       .opcode = ptx::Opcode::Atom,
                                       .types = {ptx::Type::U64},
                                       .spaces = {ptx::Space::Global},
                                       .present = only(ptx::Modifier::Add)};
  return kSpelling;
}

template <typename Chosen>
void drop_probes(ir::Function& f, Chosen chosen) {
  for (ir::Block& block : f.blocks) {
    std::erase_if(block.body, [&](Value value) { return f[value].op == Op::Probe && chosen(f[value].attribute); });
  }
}

}  // namespace

void Writer::rewrite(const std::function<void()>& begin, const std::function<void(Value)>& visit,
                     const std::function<void()>& finish) {
  const auto count = static_cast<BlockId>(f.blocks.size());
  for (original = 0; original < count; ++original) {
    block = original;
    const std::vector<Value> body = std::exchange(f.blocks[block].body, {});
    begin();
    for (const Value value : body) {
      origin = f[value].origin;
      visit(value);
    }
    finish();
  }
}

void Writer::keep(Value value) {
  f.place(value, block);
  f.blocks[block].body.push_back(value);
}

void Writer::rarely(Value condition, const std::function<void()>& body) {
  const BlockId aside = f.add_block();
  const BlockId after = f.add_block();
  ir::hand_over_successors(f, block, after);
  f.blocks[after].cold = f.blocks[block].cold;
  f.blocks[aside].cold = true;
  f.blocks[block].condition = condition;
  f.blocks[block].origin = f.blocks[aside].origin = origin;
  f.add_edge(block, aside);
  f.add_edge(block, after);
  block = aside;
  body();
  f.add_edge(block, after);
  block = after;
}

// Marked as a probe's, so that it is read afresh and the kernel's own reading need not be kept for it.
Value Writer::special(SpecialRegister which, uint8_t component) {
  const ir::SpecialId id{static_cast<uint8_t>(which), component, which == SpecialRegister::Ctaid, true};
  return make(Op::Special, Type::B32, ir::to_attribute(id));
}

Value Writer::sample(SpecialRegister which, Type type, Value guard) {
  const ir::SpecialId id{.special = static_cast<uint8_t>(which), .passive = true};
  return append(Op::Sample, ir::to_attribute(id), {}, {&type, 1}, guard);
}

Value Writer::count_bits(Value word) {
  const uint32_t operation = intern({.spelling = &kCountBits, .inputs = {1}, .outputs = {1}});
  return append(Op::Intrinsic, operation, {&word, 1}, std::array{Type::B32});
}

Value Writer::among_present(ir::Operation operation, Agreement agreement, std::span<const Value> operands,
                            std::span<const Type> results) {
  operation.effects = {.flags = ir::Effects::kConvergent, .agreement = agreement};
  return append(Op::Intrinsic, intern(operation), operands, results);
}

Value Writer::elect() {
  const Value lane = among_present({.spelling = &kElect, .inputs = {1}, .outputs = {1, 1}}, Agreement::Never,
                                   std::array{b32(UINT32_MAX)}, std::array{Type::B32, Type::Pred});
  return ir::result(lane, 1);
}

Value Writer::one_of(Value predicate) {
  return among_present({.spelling = &step::kServeOne, .inputs = {1, 1, 0}, .outputs = {2, 0}}, Agreement::Never,
                       std::array{predicate, predicate}, std::array{Type::Pred, Type::Pred});
}

Value Writer::any_thread(Value predicate) {
  if (f.is_constant(predicate)) return predicate;
  return among_present({.spelling = &step::kAnyWaiting, .inputs = {1}, .outputs = {1}}, Agreement::Briefly,
                       {&predicate, 1}, std::array{Type::Pred});
}

Value Writer::ballot(Value predicate) {
  return among_present({.spelling = &vote_ballot(), .inputs = {1}, .outputs = {1}}, Agreement::Never, {&predicate, 1},
                       std::array{Type::B32});
}

Value Writer::from_thread(Value elected, Value word) {
  const Value served =
      among_present({.spelling = &step::kServeOne, .inputs = {1, 1, 1}, .outputs = {2, 1}}, Agreement::Never,
                    std::array{elected, elected, word}, std::array{Type::Pred, Type::Pred, Type::B32});
  return ir::result(served, 2);
}

std::vector<Value> Writer::who() {
  const auto join = [this](Value low, unsigned bits, Value high) {
    return binary(Op::Or, low, binary(Op::Shl, high, bits));
  };
  const auto thread = [this](uint8_t component) { return special(SpecialRegister::Tid, component); };
  const auto in_grid = [this](uint8_t component) { return special(SpecialRegister::Ctaid, component); };
  const std::array parts{thread(0), thread(1), thread(2), in_grid(0), in_grid(1), in_grid(2)};
  return {b32(kernel_), join(parts[0], 10, join(parts[1], 10, parts[2])), parts[3], join(parts[4], 16, parts[5])};
}

void Writer::append_words(Value value, std::vector<Value>& words) {
  words.push_back(type(value) == Type::B32   ? value
                  : type(value) == Type::B64 ? low(value)
                                             : select(value, b32(1), b32(0)));
  if (type(value) == Type::B64) words.push_back(high(value));
}

Value Writer::buffer(uint64_t at) {
  const Value low = f.bank({plan.address_slot, 4});
  return offset(pack(low, f.bank({static_cast<uint16_t>(plan.address_slot + 4), 4})), static_cast<int64_t>(at));
}

uint32_t Writer::intern(const ir::Operation& operation) {
  const auto same = [&](const ir::Operation& each) {
    return each.spelling == operation.spelling && each.bytes == operation.bytes &&
           std::ranges::equal(each.inputs, operation.inputs);
  };
  const auto found =
      std::find_if(f.operations.begin() + static_cast<ptrdiff_t>(first_operation_), f.operations.end(), same);
  if (found != f.operations.end()) return static_cast<uint32_t>(found - f.operations.begin());
  f.operations.push_back(operation);
  return static_cast<uint32_t>(f.operations.size() - 1);
}

// The kernel never reads the buffer, so to its own accesses these are no writes of memory.
void Writer::store(Value address, std::span<const Value> words, Value guard) {
  std::vector<Value> operands{address};
  operands.insert(operands.end(), words.begin(), words.end());
  const ir::Operation access{.effects = {.writes = ir::state::kOrder},
                             .space = ir::Space::Global,
                             .bytes = static_cast<uint8_t>(4 * words.size())};
  append(Op::Store, intern(access), operands, {}, guard);
}

void Writer::store_each(Value address, std::span<const Value> words, Value guard) {
  for (size_t i = 0; i < words.size(); ++i)
    store(offset(address, static_cast<int64_t>(4 * i)), words.subspan(i, 1), guard);
}

Value Writer::count(Value address, Value amount, Value guard) {
  const ir::Operation update{.spelling = &atomic_add(),
                             .effects = {.writes = ir::state::kOrder, .agreement = Agreement::Never},
                             .space = ir::Space::Global,
                             .bytes = 8,
                             .inputs = {1, 0, 2, 0},
                             .outputs = {2},
                             .addresses = 1};
  const Value old = append(Op::Intrinsic, intern(update), std::array{address, amount, b32(0)},
                           std::array{Type::B32, Type::B32}, guard);
  return pack(old, ir::result(old, 1));
}

void hide_during(ir::Function& f, const std::function<void()>& pass) {
  if (!f.probed) return pass();
  std::vector<ir::Block> whole = f.blocks;
  const uint32_t first_added = f.insts.size();
  drop_probes(f, [](uint32_t) { return true; });
  remove_dead_code(f);
  pass();
  for (BlockId id = 0; id < f.blocks.size(); ++id) {
    ir::Block& block = f.blocks[id];
    block.phis = std::move(whole[id].phis);
    auto hidden = whole[id].body.begin();
    for (const Value value : std::exchange(block.body, {})) {
      while (index_of(value) < first_added && *hidden++ != value) block.body.push_back(hidden[-1]);
      block.body.push_back(value);
    }
    block.body.insert(block.body.end(), hidden, whole[id].body.end());
  }
}

bool expand(ir::Function& f, const Plan& plan, std::string_view kernel) {
  if (!std::exchange(f.probed, false)) return false;
  drop_probes(
      f, [&](uint32_t watch) { return kernel.find(plan.requests[plan.points[watch].request].kernel) == kernel.npos; });
  Writer w(f, plan, std::ranges::find(plan.table.kernels, kernel) - plan.table.kernels.begin());
  const auto asks_for = [&plan](Kind kind) { return std::ranges::count(plan.requests, kind, &Request::kind) != 0; };
  if (asks_for(Kind::Nan)) expand_culprits(w);
  if (asks_for(Kind::Log)) expand_logs(w);
  if (asks_for(Kind::Trace)) expand_traces(w);
  remove_dead_code(f);
  return true;
}

}  // namespace warpsmith::opt::probes
