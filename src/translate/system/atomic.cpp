// Atomic operations, and the other accesses that take an operator.
//
// Selection gets ([address], {expected}, {words}, {policy}) -> ({words}, {done}), with Operation::space and ::bytes.
// With `expected` it is a compare-and-swap, whatever the spelling says. `done` is false where nothing was written.
#include "translate/system/system.h"

namespace warpsmith::translate {
namespace {

using ir::Space;
using ptx::Modifier;

class Atomic {
 public:
  Atomic(Translator& translator, const Statement& statement)
      : t(translator),
        s(statement),
        gives_result(s[0].written),
        space(space_of(s.spelling.space())),
        bytes(ptx::bytes_of(s.type()) * s.spelling.vector) {}

  void translate();

 private:
  bool is_swap() const { return s.has(Modifier::Cas) || s.has(Modifier::Exch); }
  // Shared memory has only swaps and 32-bit integer arithmetic.
  bool native() const {
    const bool anywhere = is_swap() || s.spelling.vector > 1 || (bytes == 4 && !ptx::is_float(s.type()));
    const bool multimem = s.opcode() != ptx::Opcode::Atom && s.opcode() != ptx::Opcode::Red;
    return bytes > 2 && (anywhere || multimem || space == Space::Global);
  }
  Operation operation(Value at, std::span<const Value> expected, std::span<const Value> words, Value hint = {});
  Value join(Value first) { return bytes == 8 ? t.pack(first, ir::result(first, 1)) : first; }
  Values split(Value value) { return bytes == 8 ? Values{t.low(value), t.high(value)} : Values{value}; }
  Value combine(Value old, Value operand);
  Value swap_until_done(Value at, const std::function<Value(Value)>& change);
  Value spin_in_shared(Value operand);
  Value try_natively(Value operand);
  Value update_half(Value expected, Value operand);

  Translator& t;
  const Statement& s;
  bool gives_result;
  Space space;
  unsigned bytes;
  Value address = Value::None;
  Value policy = Value::None;
};

Operation Atomic::operation(Value at, std::span<const Value> expected, std::span<const Value> words, Value hint) {
  Operation made(t, s.spelling);
  made->space = space;
  made->bytes = static_cast<uint8_t>(std::max(bytes, 4U));
  // A loop that only retries a swap waits for nobody. The program's own loop around it may: see Op::Polled.
  if (!native()) made->effects.flags &= ~ir::Effects::kPolls;
  made.address(at).input(expected).input(words).input(hint);
  return made;
}

Value Atomic::combine(Value old, Value operand) {
  if (ptx::is_float(s.type())) {
    ir::FloatMode mode = float_mode(s.spelling, s.type());
    mode.may_fuse = false;
    return t.floating(Op::FAdd, mode, operand, old);
  }
  const bool is_signed = ptx::is_signed(s.type());
  const Op op = s.has(Modifier::Add)   ? Op::Add
                : s.has(Modifier::Min) ? (is_signed ? Op::MinS : Op::MinU)
                : s.has(Modifier::Max) ? (is_signed ? Op::MaxS : Op::MaxU)
                : s.has(Modifier::And) ? Op::And
                : s.has(Modifier::Or)  ? Op::Or
                                       : Op::Xor;
  return t.binary(op, old, operand);
}

// Gives what memory held when the swap succeeded.
Value Atomic::swap_until_done(Value at, const std::function<Value(Value)>& change) {
  const Type type = bytes == 8 ? Type::B64 : Type::B32;
  const ir::VariableId guess = t.variables.add();
  t.variables.write(guess, join(t.load(plain_access(space, std::max(bytes, 4U), false), at)));
  const ir::BlockId loop = t.f.add_block();
  const ir::BlockId after = t.f.add_block();
  t.jump(loop);
  t.start(loop);
  const Value old = t.variables.read(guess, type);
  const Values expected = split(old);
  const Value seen = join(operation(at, expected, split(change(old))).output(Type::B32, expected.size()).append());
  t.variables.write(guess, seen);
  t.branch(t.compare(ir::relation::kEqual, seen, old), after, loop);
  t.start(after);
  return seen;
}

// The swap that only says whether it succeeded is the quicker one when threads collide.
Value Atomic::spin_in_shared(Value operand) {
  const ir::BlockId loop = t.f.add_block();
  const ir::BlockId after = t.f.add_block();
  t.jump(loop);
  t.start(loop);
  const Value old = join(t.load(plain_access(space, bytes, false), address));
  const Values expected = split(old);
  const Value done =
      operation(address, expected, split(combine(old, operand))).output(Type::B32, 0).output(Type::Pred).append();
  t.branch(done, after, loop);
  t.start(after);
  return old;
}

// The hardware declines where a generic address turns out to be shared.
Value Atomic::try_natively(Value operand) {
  const Value first =
      operation(address, {}, split(operand), policy).output(Type::B32, bytes / 4).output(Type::Pred).append();
  const ir::VariableId result = t.variables.add();
  t.variables.write(result, join(first));
  const ir::BlockId declined = t.f.add_block();
  const ir::BlockId after = t.f.add_block();
  t.branch(ir::result(first, bytes / 4), after, declined);
  t.start(declined);
  t.variables.write(result, swap_until_done(address, [&](Value old) { return combine(old, operand); }));
  t.jump(after);
  t.start(after);
  return t.variables.read(result, t.type(operand));
}

// No space has 16-bit atomics: the word around them is swapped.
Value Atomic::update_half(Value expected, Value operand) {
  const Value low = t.type(address) == Type::B64 ? t.low(address) : address;
  const Value shift = t.binary(Op::Shl, t.binary(Op::And, low, 2), 3);
  const Value place = t.select(t.compare(ir::relation::kEqual, shift, t.b32(0)), t.b32(0x3254), t.b32(0x5410));
  const Value word = swap_until_done(t.binary(Op::And, address, ~uint64_t{2}), [&](Value old) {
    const Value half = t.binary(Op::ShrU, old, shift);
    if (expected == Value::None) return t.make(Op::Permute, Type::B32, 0, old, combine(half, operand), place);
    const Value matches =
        t.compare(ir::relation::kEqual, t.extend(t.binary(Op::Xor, half, expected), 16, false), t.b32(0));
    return t.select(matches, t.make(Op::Permute, Type::B32, 0, old, operand, place), old);
  });
  return t.binary(Op::ShrU, word, shift);
}

void Atomic::translate() {
  size_t next = gives_result ? 1 : 0;
  if (!native()) t.branch_on_guard();
  address = t.read_address(s[next++], space);
  const Values expected = s.has(Modifier::Cas) ? read_words(t, s[next++]) : Values{};
  const Values words = s.opcode() == ptx::Opcode::MultimemLdReduce ? Values{} : read_words(t, s[next]);
  policy = read_policy(t, s);
  if (s.opcode() == ptx::Opcode::MultimemSt) {
    const ir::Operation access{&s.spelling, effects_of(s.spelling), space, static_cast<uint8_t>(bytes)};
    return t.store(access, address, words);
  }
  if (native()) {
    const size_t count = gives_result ? bytes / 4 : 0;
    const Value first = operation(address, expected, words, policy).output(Type::B32, count).append(t.guard());
    if (gives_result) write_words(t, s[0], results_of(first, count));
    return;
  }
  const Value operand = bytes == 8 ? t.pack(words[0], words[1]) : words[0];
  const Value old = bytes == 2               ? update_half(expected.empty() ? Value::None : expected[0], operand)
                    : space == Space::Shared ? spin_in_shared(operand)
                                             : try_natively(operand);
  if (gives_result) t.write(s[0], t.append(Op::Polled, 0, std::array{old}, std::array{t.type(old)}));
}

// Selection gets ({destination, mbarrier}, {words}).
void translate_remote(Translator& t, const Statement& s) {
  const Value destination = read_shared_address(t, s[0]);
  const Values places{destination, read_shared_address(t, s[2])};
  Operation(t, s.spelling).input(places).input(read_words(t, s[1])).append(t.guard());
}

}  // namespace

void translate_atomic(Translator& t, const Statement& s) {
  if (s.opcode() == ptx::Opcode::StAsync || s.opcode() == ptx::Opcode::RedAsync) return translate_remote(t, s);
  Atomic(t, s).translate();
}

}  // namespace warpsmith::translate
