// Chooses machine instructions for IR, one instruction at a time and in order. Private to this folder.
//
// A pattern simply looks through its operands' definitions and uses what lies behind them: instructions that it made
// needless are removed afterwards. Nothing here decides what runs on the uniform datapath.
#pragma once

#include "codegen/builder.h"
#include "opt/known_bits.h"
#include "opt/uniformity.h"
#include "ptx/module.h"

namespace warpsmith::codegen {

using ir::Value;

// An Intrinsic, seen as PTX wrote it.
struct Intrinsic {
  Value value;
  const ptx::Spelling& spelling;
  const ir::Operation& operation;
  std::span<const Value> operands;

  bool has(ptx::Modifier modifier) const { return spelling.has(modifier); }
  size_t inputs() const { return operation.inputs.size(); }
  // Source operand `group`, not counting destinations. An [address] is one value, and [map, {x, y}] is three.
  std::span<const Value> input(size_t group) const {
    size_t first = 0;
    for (size_t i = 0; i < group; ++i) first += operation.inputs[i];
    return operands.subspan(first, operation.inputs[group]);
  }
  Value operator[](size_t group) const { return input(group)[0]; }
  // All destinations' values in written order, sinks included: d|p gives two.
  Value result(uint32_t number = 0) const { return ir::result(value, number); }
};

class Selector : public Builder {
 public:
  Selector(Function& function, const ptx::Module& module, const opt::Uniformity& uniformity);

  void select_function();

  // Operands. Asking never emits an instruction that has effects.
  Reg word(Value value);   // a B32, or a predicate with no negation
  Pair pair(Value value);  // a B64
  Src predicate(Value value);
  std::vector<Reg> words(std::span<const Value> values);  // a B64 gives two
  std::optional<uint64_t> constant_of(Value value) const;
  // With negations and absolute values of this format folded into the flags.
  Src float_source(Value value, ir::Format format);
  Value strip_signs(Value value, ir::Format format, uint8_t& flags) const;
  // Base and offset; also a uniform index if `indexed`, for [R+UR+offset]. Never a descriptor.
  Address address(Value value, bool indexed = false);
  Pair global_descriptor() { return {bank(0, 0x208), bank(0, 0x20c)}; }

  // Results. Either bind registers that exist, or take new ones and define them.
  void bind(Value value, Reg reg) { states_[value].home = {reg}; }
  void bind(Value value, Pair regs) { states_[value].home = regs; }
  Reg result(Value value, File file = File::R);  // a predicate's is in File::P whatever is asked
  Pair result_pair(Value value);
  std::vector<Reg> results(Value first, uint32_t count);  // of consecutive values; a B64 gives two
  bool used(Value value) const { return states_[value].uses != 0; }
  bool used_once(Value value) const { return states_[value].uses == 1; }
  bool uniform(Value value) const { return uniformity_.uniform(value); }
  opt::KnownBits known(Value value) const { return opt::known_of(f, known_, value); }

  // Emits an instruction that carries the current IR instruction's guard and effects. Those of one IR instruction keep
  // their order if it writes any state.
  InstId act(const isa::Opcode& opcode, Args args);
  [[noreturn]] void unsupported(std::string_view why = "") const;  // a located error about the current instruction

  // Common pieces.
  Reg add(Src a, Src b);
  Pair add(Pair a, Pair b);
  Reg logic(uint8_t table, Reg a, Reg b, Reg c);  // LOP3, where a is 0xf0, b 0xcc and c 0xaa
  Reg permute(Reg a, Reg b, uint32_t selector);
  Reg choose(Src condition, Reg yes, Reg no);
  Reg compare(uint8_t relation, Reg a, Reg b);
  Reg compare(uint8_t relation, Pair a, Pair b);
  // The order for a commuting pair: whichever may leave the vector registers goes second.
  bool belongs_second(Reg a, Reg b) const;

  const ir::Function& f;
  const ptx::Module& module;
  Value current = Value::None;

  // Whether a pattern that absorbs this value saves an instruction.
  bool absorbable(Value value) const { return used_once(value) && f[value].block == block; }
  // The other half of a product whose low and high words are both wanted, or None.
  Value partner(Value value) const { return states_[value].partner; }
  // Whether the uniform datapath can compute it with no help from vector registers.
  bool scalar(Value value) const { return f[value].op <= ir::Op::Bank || states_[value].scalar; }

 private:
  struct State {
    Pair home{};
    uint32_t uses = 0;
    Value user = Value::None;  // any of them
    Value partner = Value::None;
    uint8_t delay = 0;  // the depth of the tree of instructions that waits for its one user to ask for it
    bool scalar = false;
  };

  void survey();
  void pair_products(const ir::Block& source);
  void select_block(BlockId id);
  bool delay(Value value);
  void select_instruction(Value value);
  void select_intrinsic(Value value);
  void select_arguments(Value value);
  void select_call(Value value);
  bool phi_is_wide(Value phi) const;
  void select_phis();
  void fill_phis();
  Pair home(Value value);

  const opt::Uniformity& uniformity_;
  size_t gathered_ = 0;  // how many of its gathers_warp have been passed
  IdVector<Value, State> states_;
  opt::KnownBitsTable known_;
  Reg return_address_ = Reg::None;
};

Mod relation_modifier(uint8_t relation, bool is_float);
Mod rounding_modifier(ir::Rounding rounding);  // None for the nearest

// The families. Those that return bool give false for an intrinsic that is not theirs.
void select_integer(Selector& s, Value value);  // Add to Select in ops.def
void select_wide(Selector& s, Value value);     // ... those of type B64
void select_logic(Selector& s, Value value);    // ... And, Or, Xor and Logic
void select_float(Selector& s, Value value);    // FAdd to FCompare, in F32 and F64
void select_half(Selector& s, Value value);     // ... and in the 16-bit formats
void select_access(Selector& s, Value value);   // Load and Store
void select_special(Selector& s, Value value);  // Special, Sample and SharedBase
// A Compare or FCompare of a core format, or its opposite, combined by AND, OR or XOR with another predicate.
Reg select_comparison(Selector& s, Value value, bool opposite, Mod combine, Src other);
Reg select_float_comparison(Selector& s, Value value, bool opposite, Mod combine, Src other);
bool select_math(Selector& s, const Intrinsic& call);
bool select_system(Selector& s, const Intrinsic& call);

}  // namespace warpsmith::codegen
