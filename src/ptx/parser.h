// The parser's state. It reads the text once, resolving names and checking types as it goes. Its methods are in the
// parse_*.cpp files, one for each part of the grammar.
#pragma once

#include <vector>

#include "ptx/constant.h"
#include "ptx/interner.h"
#include "ptx/lexer.h"
#include "ptx/limits.h"
#include "ptx/parse.h"
#include "ptx/scopes.h"
#include "ptx/signature.h"
#include "ptx/target.h"

namespace warpsmith::ptx {

template <typename Array>
uint32_t size_of(const Array& array) {
  return static_cast<uint32_t>(array.size());
}

inline bool is_address_register(const Operand& operand) {
  const bool is_whole_number = is_integer(operand.declared) || kind_of(operand.declared) == TypeKind::Bits;
  return operand.kind == OperandKind::Register && operand.value == 0 && is_whole_number &&
         bits_of(operand.declared) <= 64;
}

class Parser {
 public:
  Parser(std::string_view text, const ParseOptions& options);
  Module run();

 private:
  using Extents = InplaceVector<uint64_t, kMaxArrayRank + 1>;

  // Where a function's records lie in Module::Storage, which may still move.
  struct Placement {
    FunctionId function = kNone;
    Range instructions, registers, labels, register_groups;
  };

  // parse_module.cpp
  void header();
  void version();
  void target();
  void module_statement();
  Linkage linkage();
  void alias();
  void pragmas(std::vector<Pragma>& list, uint32_t instruction);
  void finish();
  void need(Level least, std::string_view feature) { require(level_, least, feature, lexer_.location()); }
  Symbol resolve(std::string_view name, Location at) const;
  std::string_view keep(std::string text);
  void count_implied_names(size_t count);
  std::string_view numbered_name(std::string_view stem, uint32_t number);

  // parse_debug.cpp
  void file();
  void section();
  void loc();
  SourcePosition source_position();
  void languages();
  void intermediate_source();

  // parse_variable.cpp
  bool declaration(Linkage linkage);
  std::optional<Variable> variable_type();
  std::optional<Space> state_space();
  uint32_t alignment();
  void attributes(Variable& variable);
  void check_type(const Variable& variable) const;
  void declarator(Variable variable);
  Extents extents(Variable& variable);
  RegisterId add_registers(const Variable& variable, std::optional<uint32_t> count);
  void add_variable(Variable variable);
  void redeclare(Variable& earlier, Variable variable);
  Range parameters(Variable::Role role, bool of_entry);
  void parameter(Variable::Role role, bool of_entry);
  void pointer_attributes(Variable& variable);

  // parse_initialiser.cpp
  void initialiser(Variable& variable, Extents shape);
  void initial_value(Variable& variable, uint64_t offset);
  std::optional<Relocation> initial_address();
  void opaque_fields(Variable& variable);

  // parse_function.cpp
  void function(Linkage linkage, bool is_entry);
  void function_directives(Function& function);
  bool entry_directive(Function& function);
  uint32_t positive_count();
  Dimensions dimensions();
  FunctionId add_function(Function function);
  bool same_parameters(Range first, Range second) const;
  void bind_parameters(Range list);
  void body(FunctionId id);
  void body_directive();
  void label(std::string_view name, Location at);
  Targets branch_targets();
  Targets call_targets();
  Targets prototype();
  void check_callees(Targets& targets, Location at) const;
  void resolve_labels();
  uint32_t next_instruction() const { return size_of(module_.storage.instructions) - placement_.instructions.first; }
  Function& current() { return module_.functions[placement_.function]; }

  // parse_instruction.cpp
  void statement();
  void guard(Instruction& instruction);
  std::string_view rest_of_spelling(std::string_view start);
  SpellingId spelling_id(std::string_view text, Location at);
  void operands();
  void append_phase_test(const Instruction& instruction);
  void append_checked(Instruction instruction, std::string_view spelling, std::span<Operand> operands);
  void append(Instruction instruction, std::span<const Operand> operands);
  void call(const Instruction& instruction);
  Operand call_list();
  Operand call_targets_operand();
  Operand temporary(std::string_view spelling, std::initializer_list<Operand> sources, Type type);

  // parse_operand.cpp
  void operand_list();
  void operand(Operand& result);
  bool common_register(Operand& result);
  void item(Operand& result);
  void named(Operand& result);
  void named_rarely(Operand& result, std::string_view name, Symbol symbol);
  void item_with_offset(Operand& result);
  void negated(Operand& result);
  void vector_register(Operand& result, Symbol symbol);
  void special(Operand& result, std::string_view name);
  uint64_t component(unsigned length);
  uint64_t selector();
  Operand list(char close);
  Operand group(OperandKind kind, std::span<const Operand> items);
  void address(Operand& result);
  void indexed(Operand& result);
  void subscript(Operand& variable);
  Operand sum(const Operand& value, uint64_t offset);
  Operand widened(const Operand& value, unsigned bits);

  Lexer lexer_;
  bool library_;
  Module module_;
  Allowance level_{kNewestLevel};
  Scopes scopes_;
  Interner spelling_texts_;
  Signatures signatures_;
  std::vector<Placement> placements_;
  std::vector<Location> file_locations_;
  std::vector<std::pair<Variable, std::optional<uint32_t>>> module_registers_;  // with the N of name<N>
  uint64_t implied_names_ = 0;
  uint64_t padding_bytes_ = 0;

  // The function being read.
  Placement placement_;
  LocId loc_ = kNone;
  std::vector<uint32_t> label_operands_;  // their ids are uses of labels until the body ends

  // The instruction being read.
  Location at_;
  SpellingId spelling_ = 0;
  Opcode opcode_{};
  std::array<Operand, kMaxOperands> operands_{};
  size_t operand_count_ = 0;
  std::vector<Operand> items_;  // the elements of an unfinished list
};

}  // namespace warpsmith::ptx
