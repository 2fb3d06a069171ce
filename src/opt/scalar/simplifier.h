// A builder that folds and numbers each instruction as it is made. Private to this folder.
//
// A rule takes an instruction by value, since making another may move the array. It gives a value that replaces it, or
// None. Commuting operations have any constant second.
#pragma once

#include "analysis/known_bits.h"
#include "ir/builder.h"
#include "ir/patterns.h"
#include "support/hash_map.h"

namespace warpsmith::opt {

using analysis::KnownBits;
using ir::Inst;
using ir::Op;
using ir::Type;
using ir::Value;

class Simplifier final : public ir::Builder {
 public:
  explicit Simplifier(ir::Function& function);

  void run();
  Value make(Op op, Type type, uint32_t attribute, Value a = {}, Value b = {}, Value c = {}) override;

 private:
  struct Facts {
    Value replacement = Value::None;
    uint32_t version = 0;  // of the state that it read
    uint16_t uses = 0;     // an estimate, to tell whether rewriting a user would let it die
    bool high_unused = false;
  };
  using Versions = std::array<uint32_t, ir::kProgramStates>;  // when each kind of state was last written

  // These hash and compare instructions by what they compute.
  struct ExpressionHash {
    size_t operator()(Value value) const;
    const Simplifier* owner;
  };
  struct SameExpression {
    bool operator()(Value a, Value b) const;
    const Simplifier* owner;
  };

  // simplify.cpp
  void survey();
  void visit_block();
  void visit_phis();
  void visit(Value value);
  void visit_operation(Value value);
  bool simplify_operands(Value value);
  void replace(Value value, Value with);
  Value resolve(Value value) const;
  Value earlier_equal(Value value);
  Value simplify_pure(Inst inst, Value existing);

  // fold_integer.cpp
  Value fold(const Inst& inst);
  Value fold_sum(Inst inst);
  Value fold_product(Inst inst);
  Value fold_logic(Inst inst);
  Value fold_shift(Inst inst);
  Value fold_extreme(Inst inst);
  Value fold_sign_extend(Inst inst);
  Value fold_permute(Inst inst);
  Value fold_float(Inst inst);
  // Something simpler that agrees with `value` in these bits.
  Value narrow(Value value, uint64_t demanded);
  unsigned sign_copies(Value value) const;

  // fold_condition.cpp
  Value compare_in_place(Value a, Value b);
  Value fold_compare(Inst inst);
  Value fold_select(Inst inst);
  Value merge_selections(Value p, Value kept, Value other, bool kept_if_false);
  uint8_t possible_outcomes(Value a, Value b, bool is_signed) const;

  // fold_wide.cpp
  Value fold_wide(Inst inst);
  Value fold_wide_shift(Inst inst);
  Value fold_rotation(Inst inst);
  Value fold_half(Inst inst);
  Value low_word_of(Inst inst);
  Value cancel_low_term(Value wide, Value word);
  bool fits_word(Value wide, bool is_signed) const;

  // fold_address.cpp
  struct Sum {
    Value base;  // None for a constant
    uint64_t offset;
  };
  Value expose_offset(Value address);
  Sum split_offset(Value value, unsigned depth);
  Sum split_extension(Value value, unsigned depth);

  KnownBits known(Value value) const { return known_of(f, known_, value); }
  bool used_once(Value value) const { return index_of(value) >= facts_.size() || facts_[value].uses <= 1; }
  Value like(Value value, uint64_t bits) { return f.constant(type(value), bits); }

  IdVector<Value, Facts> facts_;
  analysis::KnownBitsTable known_;
  HashSet<Value, ExpressionHash, SameExpression> numbered_;  // the latest instruction of each value number
  unsigned depth_ = 0;

  std::vector<bool> reachable_;
  std::vector<Versions> versions_;  // at the end of each block
  uint32_t clock_ = 0;
  ir::States ever_written_;
  bool edges_changed_ = false;
  std::vector<Value> old_body_;
};

}  // namespace warpsmith::opt
