// Appends instructions to a block. The optimiser derives from it to fold each one as it is made.
#pragma once

#include "ir/ir.h"

namespace warpsmith::ir {

// One group of an intrinsic's operands: a value, a list of them, or nothing, which None stands for too.
class Group {
 public:
  Group() = default;
  Group(Value value) : one_(value) {}  // NOLINT(*-explicit-*)
  template <std::convertible_to<std::span<const Value>> List>
  Group(const List& list) : list_(list) {}  // NOLINT(*-explicit-*)

  std::span<const Value> values() const { return one_ == Value::None ? list_ : std::span(&one_, 1); }

 private:
  Value one_ = Value::None;
  std::span<const Value> list_;
};

// Appends the groups to `operands`.
GroupSizes flatten(std::initializer_list<Group> groups, std::vector<Value>& operands);

// So many results of one type.
struct Results {
  Results(Type of, size_t how_many = 1) : type(of), count(how_many) {}  // NOLINT(*-explicit-*)

  Type type;
  size_t count;
};

class Builder {
 public:
  explicit Builder(Function& function) : f(function) {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  virtual ~Builder() = default;

  // A pure instruction with one result.
  virtual Value make(Op op, Type type, uint32_t attribute, Value a = {}, Value b = {}, Value c = {});
  // Any instruction. The first result is the Value returned, and result() gives the others.
  Value append(Op op, uint32_t attribute, std::span<const Value> operands, std::span<const Type> results,
               Value guard = {});

  // An access or an intrinsic, with its operands in the groups that ops.def declares. Empty ones may be left off the
  // end.
  Value emit(Op op, const Attributes& attributes, std::initializer_list<Group> operands,
             std::initializer_list<Results> results = {}, Value guard = {});

  // Appends an instruction like `original`, with each operand passed through `rename`.
  template <typename Rename>
  Value append_copy(Value original, Rename rename, Value guard) {
    const Inst inst = f[original];
    std::vector<Value> operands;
    std::vector<Type> types;
    for (const Value operand : f.operands(inst)) operands.push_back(rename(operand));
    for (uint32_t i = 0; i < inst.results; ++i) types.push_back(type(result(original, i)));
    origin = inst.origin;
    return append(inst.op, inst.attribute, operands, types, guard);
  }

  // Appends `value` anew as a copy of `source`, which the next simplification removes.
  void forward(Value value, Value source);

  Type type(Value value) const { return f[value].type; }
  Value b32(uint32_t bits) { return f.constant(Type::B32, bits); }
  Value b64(uint64_t bits) { return f.constant(Type::B64, bits); }
  Value truth(bool holds) { return f.constant(Type::Pred, holds ? 1 : 0); }

  Value binary(Op op, Value a, Value b) { return make(op, type(a), 0, a, b); }
  // With a constant of a's type, or a B32 one for a shift.
  Value binary(Op op, Value a, uint64_t bits) {
    const bool shift = op == Op::Shl || op == Op::ShrU || op == Op::ShrS;
    return binary(op, a, f.constant(shift ? Type::B32 : type(a), bits));
  }
  Value add(Value a, Value b) { return binary(Op::Add, a, b); }
  Value offset(Value address, int64_t bytes) { return bytes == 0 ? address : binary(Op::Add, address, bytes); }
  Value negate(Value a) { return binary(Op::Sub, f.constant(type(a), 0), a); }
  Value invert(Value a) { return binary(Op::Xor, a, ~uint64_t{0}); }
  Value compare(uint8_t relation, Value a, Value b) { return make(Op::Compare, Type::Pred, relation, a, b); }
  Value select(Value predicate, Value yes, Value no) { return make(Op::Select, type(yes), 0, predicate, yes, no); }
  Value permute(Value a, Value b, uint32_t selector) { return make(Op::Permute, Type::B32, 0, a, b, b32(selector)); }
  Value floating(Op op, FloatMode mode, Value a, Value b = {}, Value c = {}) {
    return make(op, op == Op::FCompare ? Type::Pred : type(a), to_attribute(mode), a, b, c);
  }

  Value special(SpecialId id) { return make(Op::Special, Type::B32, to_attribute(id)); }

  Value pack(Value low, Value high) { return make(Op::Pack, Type::B64, 0, low, high); }
  Value low(Value wide) { return make(Op::Low, Type::B32, 0, wide); }
  Value high(Value wide) { return make(Op::High, Type::B32, 0, wide); }
  Value widen(Value word, bool is_signed) { return pack(word, is_signed ? binary(Op::ShrS, word, 31) : b32(0)); }
  // Fills a word from its low `bits` bits.
  Value extend(Value word, unsigned bits, bool is_signed) {
    if (bits >= 32) return word;
    return is_signed ? make(Op::SignExtend, Type::B32, bits, word) : binary(Op::And, word, (1U << bits) - 1);
  }

  Function& f;
  BlockId block = 0;
  uint32_t origin = 0;

 private:
  std::vector<Value> operands_;  // for emit()
  std::vector<Type> results_;
};

}  // namespace warpsmith::ir
