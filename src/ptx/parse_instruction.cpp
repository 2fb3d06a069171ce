// Instructions and labels.
#include <algorithm>

#include "ptx/classify.h"
#include "ptx/legacy.h"
#include "ptx/operand_check.h"
#include "ptx/parser.h"
#include "ptx/synonyms.h"

namespace warpsmith::ptx {

void Parser::statement() {
  at_ = lexer_.location();
  Instruction instruction{.line = at_.line, .loc = loc_};
  instruction.column = static_cast<uint16_t>(std::min<uint32_t>(at_.column, UINT16_MAX));
  if (lexer_.accept('@')) guard(instruction);
  if (!is(lexer_.peek(), kStartsName)) lexer_.unexpected("a statement");
  std::string_view text = lexer_.take(kInSpelling);
  if (const char next = lexer_.peek(); next == ':' || next == '.') [[unlikely]] {
    if (next == ':' && instruction.guard == kNone && text.find('.') == std::string_view::npos) {
      lexer_.advance();
      return label(text, at_);
    }
    text = rest_of_spelling(text);
  }
  instruction.spelling = spelling_ = spelling_id(text, at_);
  opcode_ = module_.spelling(instruction).opcode;
  operand_count_ = 0;
  if (opcode_ == Opcode::Call) {
    call(instruction);
  } else {
    operands();
    OperandCheck check(module_, instruction, {operands_.data(), operand_count_});
    opcode_ == Opcode::Sass ? check.as_sass() : check.against(signatures_);
  }
  const Spelling& spelling = module_.spelling(instruction);
  if (spelling.has(Modifier::PhaseTypePrimary)) [[unlikely]]
    return append_phase_test(instruction);
  if (spelling.has(Modifier::IgnoreOob)) [[unlikely]] {
    // The two counts of bytes that may be out of bounds are for checking tools: the GPU reads whole 16-byte units.
    std::shift_left(operands_.begin() + 3, operands_.begin() + operand_count_, 2);
    operand_count_ -= 2;
  }
  append(instruction, {operands_.data(), operand_count_});
}

// In `done|reported, value, [address], ...` the report is always zero, since nothing on Hopper makes one.
void Parser::append_phase_test(const Instruction& instruction) {
  std::span<Operand> operands(operands_.data(), operand_count_);
  const bool is_pair = operands[0].kind == OperandKind::Pair;
  const Operand done = is_pair ? module_.storage.elements[operands[0].id] : operands[0];
  const Operand reported = is_pair ? module_.storage.elements[operands[0].id + 1] : Operand{};
  const auto clear = [&](std::string_view spelling, const Operand& result) {
    std::array both{result, Operand{.kind = OperandKind::Immediate, .declared = Type::U64}};
    if (result.kind == OperandKind::Register) append_checked(instruction, spelling, both);
  };
  if (operands[1].written) {
    clear("cvt.u8.u32", operands[1]);
    operands = operands.subspan(1);
  }
  operands[0] = done;
  // Whichever of the two predicates is also the guard must be written last.
  const bool is_guard = reported.id == instruction.guard;
  if (is_guard) append(instruction, operands);
  clear("mov.pred", reported);
  if (!is_guard) append(instruction, operands);
}

void Parser::append_checked(Instruction instruction, std::string_view spelling, std::span<Operand> operands) {
  instruction.spelling = spelling_id(spelling, at_);
  OperandCheck(module_, instruction, operands).against(signatures_);
  append(instruction, operands);
}

void Parser::guard(Instruction& instruction) {
  instruction.guard_negated = lexer_.accept('!');
  Operand predicate{};
  opcode_ = Opcode::Mov;
  named(predicate);
  if (predicate.declared != Type::Pred || predicate.value != 0) fail(at_, "a guard must be a predicate");
  instruction.guard =
      predicate.kind == OperandKind::Special ? temporary("mov.pred", {predicate}, Type::Pred).id : predicate.id;
}

// Modifiers with "::" in them, and those that blanks set apart from the opcode.
std::string_view Parser::rest_of_spelling(std::string_view start) {
  std::string joined;
  std::string_view text = start;
  for (;;) {
    const bool is_adjacent = joined.empty() && lexer_.position() == text.data() + text.size();
    const char* piece = lexer_.position();
    if (lexer_.rest().starts_with("::")) {
      lexer_.advance();
    } else if (lexer_.ahead() != '.' || is(lexer_.ahead(1), kDigit)) {
      break;
    }
    lexer_.take(kInSpelling);
    if (is_adjacent) {
      text = {text.data(), lexer_.position()};
    } else {
      if (joined.empty()) joined = text;
      joined.append(piece, lexer_.position());
    }
    lexer_.peek();
  }
  if (joined.empty()) return text;
  const uint32_t known = spelling_texts_.find(joined);
  return known != Interner::kAbsent ? spelling_texts_.text(known) : keep(std::move(joined));
}

SpellingId Parser::spelling_id(std::string_view text, Location at) {
  const SpellingId id = spelling_texts_.intern(text);
  if (id == module_.spellings.size()) [[unlikely]] {
    Spelling& spelling = module_.spellings.emplace_back(classify(text, at));
    Allowance level = level_;
    if (implies_modifiers(level_) && !library_) spell_out(spelling, level, module_.storage.names, at);
    if (spelling.opcode == Opcode::Sass && !library_) fail(at, "unknown instruction '{}'", abridged(text));
    signatures_.add(spelling, level, at);
    resolve_synonyms(spelling, level);
  }
  return id;
}

void Parser::operands() {
  if (opcode_ == Opcode::Bra) {
    const Location at = lexer_.location();
    operands_[operand_count_++] = {.kind = OperandKind::Label, .id = scopes_.use_label(lexer_.name(), at)};
    label_operands_.push_back(size_of(module_.storage.operands));
  } else if (lexer_.peek() != ';') {
    operand_list();
  }
  lexer_.expect(';');
  if (opcode_ == Opcode::BrxIdx && operand_count_ == 2 && operands_[1].kind == OperandKind::Targets &&
      current().targets[operands_[1].id].kind != Targets::Kind::Labels) {
    fail(at_, "brx.idx needs a .branchtargets list");
  }
}

void Parser::append(Instruction instruction, std::span<const Operand> operands) {
  Module::Storage& storage = module_.storage;
  instruction.first_operand = size_of(storage.operands);
  instruction.operand_count = static_cast<uint8_t>(operands.size());
  for (const Operand& operand : operands) storage.operands.push_back(operand);
  storage.instructions.push_back(instruction);
}

void Parser::call(const Instruction& instruction) {
  const Operand results = call_list();
  if (results.kind == OperandKind::Vector) lexer_.expect(',');
  Operand callee{};
  named(callee);
  bool more = lexer_.accept(',');
  const Operand arguments = more ? call_list() : Operand{};
  if (arguments.kind == OperandKind::Vector) more = lexer_.accept(',');
  operands_ = {results, callee, arguments, more ? call_targets_operand() : Operand{}};
  operand_count_ = more ? 4 : 3;
  lexer_.expect(';');

  std::array<Range, 2> formals;
  if (callee.kind == OperandKind::Function && !more) {
    const Function& function = module_.functions[callee.id];
    if (function.is_entry) fail(at_, "'{}' is a kernel, and cannot be called", abridged(function.name));
    formals = {function.results, function.parameters};
  } else if (callee.kind == OperandKind::Register && more && is_address_register(callee)) {
    operands_[1].type = callee.declared;
    const Targets& targets = current().targets[operands_[3].id];
    formals = {targets.results, targets.parameters};
  } else {
    fail(at_, "call needs a function, or else a register and a prototype or list of targets");
  }
  for (size_t side = 0; side < formals.size(); ++side) {
    Operand& list = operands_[2 * side];
    list.kind = OperandKind::Vector;
    list.written = side == 0;
    const std::span<Operand> items(module_.storage.elements.data() + list.id, list.value);
    OperandCheck(module_, instruction, items).as_call_list(formals[side], list.written);
  }
}

// A Sink if there is no list here.
Operand Parser::call_list() {
  if (!lexer_.accept('(')) return {};
  return lexer_.accept(')') ? Operand{.kind = OperandKind::Vector} : list(')');
}

// A prototype, a .calltargets list, or an array that was initialised with functions.
Operand Parser::call_targets_operand() {
  const Location at = lexer_.location();
  const std::string_view name = lexer_.name();
  const Symbol symbol = resolve(name, at);
  std::vector<Targets>& known = current().targets;
  if (symbol.kind == Symbol::Kind::Targets && known[symbol.id].kind != Targets::Kind::Labels) {
    return {.kind = OperandKind::Targets, .id = symbol.id};
  }
  Targets table{.kind = Targets::Kind::Functions};
  if (symbol.kind == Symbol::Kind::Variable) {
    for (const Relocation& entry : module_.variables[symbol.id].relocations) {
      if (entry.is_function) table.ids.push_back(entry.target);
    }
  }
  if (table.ids.empty()) fail(at, "'{}' is not a prototype or a list of functions", abridged(name));
  count_implied_names(table.ids.size());
  check_callees(table, at);
  known.push_back(std::move(table));
  return {.kind = OperandKind::Targets, .id = size_of(known) - 1};
}

// Computes a value ahead of the instruction being read. The rare operands that hide arithmetic, such as `r+1` and
// `array[r]`, are spelled out this way, so that nothing after the parser meets them.
Operand Parser::temporary(std::string_view spelling, std::initializer_list<Operand> sources, Type type) {
  const RegisterId id = add_registers({.location = at_, .space = Space::Reg, .type = type}, std::nullopt);
  const Operand result{.kind = OperandKind::Register, .declared = type, .id = id};
  InplaceVector<Operand, 4> operands{result};
  for (const Operand& source : sources) operands.push_back(source);
  append_checked({.line = at_.line, .loc = loc_}, spelling, operands);
  return result;
}

}  // namespace warpsmith::ptx
