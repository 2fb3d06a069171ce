// Atomic operations, and the other accesses that take an operator. What a space lacks becomes a loop of swaps.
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
  bool is_multimem() const { return s.opcode() != ptx::Opcode::Atom && s.opcode() != ptx::Opcode::Red; }
  // Shared memory has only swaps and 32-bit integer arithmetic.
  bool native() const {
    const bool anywhere = is_swap() || s.spelling.vector > 1 || (bytes == 4 && !ptx::is_float(s.type()));

    return bytes > 2 && (anywhere || is_multimem() || space == Space::Global);
  }
  ir::Attributes attributes() const;
  ir::Attributes swap_attributes() const;
  void translate_native(const Values& expected, const Values& words);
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

// A loop that only retries a swap waits for nobody. The program's own loop around it may: see Op::Polled.
ir::Attributes Atomic::swap_attributes() const {
  return {.space = space,
          .bytes = static_cast<uint8_t>(std::max(bytes, 4U)),
          .ordering = ordering_of(s.spelling, ir::Ordering::Relaxed),
          .scope = scope_of(s.spelling, is_multimem() ? ir::Scope::System : ir::Scope::Gpu),
          .flags = flag_if(!native(), Flag::Retried)};
}

ir::Attributes Atomic::attributes() const {
  ir::Attributes update = swap_attributes();
  update.reduction = reduction_of(s.spelling);
  update.type = is_swap() ? ir::Format::None : format_of(s.type());
  const bool flushes =
      s.type() == ptx::Type::F32 && !s.has(Modifier::Noftz) && s.opcode() != ptx::Opcode::MultimemLdReduce;
  update.flags |= flag_if(flushes, Flag::Ftz) | flag_if(s.has(Modifier::AccF32), Flag::F32Sum);
  return update;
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
  t.variables.write(guess, join(t.load(plain_access(space, std::max(bytes, 4U)), at)));
  const ir::BlockId loop = t.f.add_block();
  const ir::BlockId after = t.f.add_block();
  t.jump(loop);
  t.start(loop);
  const Value old = t.variables.read(guess, type);
  const Values expected = split(old);
  const Value seen = join(
      t.emit(Op::CompareSwap, swap_attributes(), {at, split(change(old)), expected}, {{Type::B32, expected.size()}}));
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
  const Value old = join(t.load(plain_access(space, bytes), address));
  const Values expected = split(old);
  const Value done =
      t.emit(Op::CompareSwap, swap_attributes(), {address, split(combine(old, operand)), expected}, {Type::Pred});
  t.branch(done, after, loop);
  t.start(after);
  return old;
}

// The hardware declines where a generic address turns out to be shared.
Value Atomic::try_natively(Value operand) {
  const Value first =
      t.emit(Op::Atomic, attributes(), {address, split(operand), policy}, {{Type::B32, bytes / 4}, Type::Pred});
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

void Atomic::translate_native(const Values& expected, const Values& words) {
  if (s.opcode() == ptx::Opcode::MultimemSt) {
    ir::Attributes access = plain_access(space, bytes);
    access.ordering = ordering_of(s.spelling, ir::Ordering::Weak);
    access.scope = scope_of(s.spelling);
    return t.store(access, address, words);
  }
  const size_t count = gives_result ? bytes / 4 : 0;
  const Op op = is_multimem() ? (gives_result ? Op::MultimemLoad : Op::MultimemReduce)
                              : (gives_result ? Op::Atomic : Op::AtomicReduce);
  const Value first =
      expected.empty()
          ? t.emit(op, attributes(), {address, words, policy}, {{Type::B32, count}}, t.guard())
          : t.emit(Op::CompareSwap, swap_attributes(), {address, words, expected}, {{Type::B32, count}}, t.guard());
  if (gives_result) write_words(t, s[0], results_of(first, count));
}

void Atomic::translate() {
  size_t next = gives_result ? 1 : 0;
  if (!native()) t.branch_on_guard();
  address = t.read_address(s[next++], space);
  const Values expected = s.has(Modifier::Cas) ? read_words(t, s[next++]) : Values{};
  const Values words = s.opcode() == ptx::Opcode::MultimemLdReduce ? Values{} : read_words(t, s[next]);
  policy = read_policy(t, s);
  if (native() || s.opcode() == ptx::Opcode::MultimemSt) return translate_native(expected, words);
  const Value operand = bytes == 8 ? t.pack(words[0], words[1]) : words[0];
  const Value old = bytes == 2               ? update_half(expected.empty() ? Value::None : expected[0], operand)
                    : space == Space::Shared ? spin_in_shared(operand)
                                             : try_natively(operand);
  if (gives_result) t.write(s[0], t.append(Op::Polled, 0, std::array{old}, std::array{t.type(old)}));
}

void translate_remote(Translator& t, const Statement& s) {
  const Value destination = read_shared_address(t, s[0]);
  const Values places{destination, read_shared_address(t, s[2])};
  if (s.opcode() == ptx::Opcode::StAsync)
    return t.emit_statement(s, Op::RemoteStore, {}, {places, read_words(t, s[1])});
  t.emit_statement(s, Op::RemoteReduce, {.reduction = reduction_of(s.spelling), .type = format_of(s.type())},
                   {places, read_words(t, s[1])});
}

}  // namespace

void translate_atomic(Translator& t, const Statement& s) {
  if (s.opcode() == ptx::Opcode::StAsync || s.opcode() == ptx::Opcode::RedAsync) return translate_remote(t, s);
  Atomic(t, s).translate();
}

}  // namespace warpsmith::translate
