// Operands as they are written. operand_check.cpp then decides whether the instruction takes them.
#include <utility>

#include "ptx/parser.h"
#include "ptx/special.h"

namespace warpsmith::ptx {
namespace {

Operand immediate(Constant value) {
  return {.kind = OperandKind::Immediate, .declared = value.type, .value = value.bits};
}

Operand register_of(Symbol symbol, uint64_t element = 0) {
  return {.kind = OperandKind::Register, .declared = symbol.type, .id = symbol.id + static_cast<uint32_t>(element)};
}

Operand address_at(Operand place) {
  place.base = place.kind == OperandKind::Variable ? AddressBase::Variable : AddressBase::Register;
  place.kind = OperandKind::Address;
  return place;
}

// Whether `array[i]` means the element's address, not the element.
bool takes_addresses(Opcode opcode) {
  return opcode == Opcode::Mov || opcode == Opcode::Cvta || opcode == Opcode::Mapa || opcode == Opcode::Getctarank;
}

}  // namespace

inline bool Parser::common_register(Operand& result) {
  Symbol symbol;
  const size_t length = scopes_.find_quickly(lexer_.rest(), symbol);
  if (length == 0) return false;
  lexer_.advance(length);
  result = register_of(symbol);
  return true;
}

void Parser::operand_list() {
  do {
    if (operand_count_ == kMaxOperands) fail(at_, "an instruction has at most {} operands", kMaxOperands);
    operand(operands_[operand_count_++]);
  } while (lexer_.accept(','));
}

inline void Parser::operand(Operand& result) {
  const char first = lexer_.peek();
  if (first == '[') {
    lexer_.advance();
    return address(result);
  }
  if (first == '{') {
    lexer_.advance();
    result = list('}');
  } else if (first != '%' || !common_register(result)) {
    item(result);
  }
  const char next = lexer_.peek();
  if (next == ',' || next == ';') [[likely]]
    return;
  if (lexer_.accept('+')) {
    item_with_offset(result);
  } else if (lexer_.accept('|')) {
    std::array<Operand, 2> pair{result};
    item(pair[1]);
    result = group(OperandKind::Pair, pair);
  }
}

// An operand without brackets or braces.
void Parser::item(Operand& result) {
  const char next = lexer_.peek();
  if (next == '%' || (is(next, kStartsName) && !lexer_.is_at("WARP_SZ") && !lexer_.is_at("_"))) return named(result);
  if (next == '_') {
    lexer_.advance();
    result = {};
  } else if (next == '!' || next == '-' || (opcode_ == Opcode::Sass && (next == '|' || next == '~'))) {
    negated(result);
  } else if (is(next, kDigit) || next == '(' || next == '~' || next == '+' || next == '.' || next == 'W') {
    result = immediate(read_constant(lexer_));
  } else {
    lexer_.unexpected("an operand");
  }
}

void Parser::negated(Operand& result) {
  const Lexer before = lexer_;
  const char mark = lexer_.ahead();
  if (mark != '|') lexer_.advance();
  const bool absolute = opcode_ == Opcode::Sass && lexer_.accept('|');
  if (!is(lexer_.peek(), kStartsName) || lexer_.is_at("WARP_SZ")) {
    lexer_ = before;
    result = immediate(read_constant(lexer_));
    return;
  }
  named(result);
  if (absolute) lexer_.expect('|');
  if (result.declared == Type::None || (mark == '!') != (result.declared == Type::Pred)) {
    fail(at_, "'{}' cannot be applied to this operand", mark);
  }
  result.absolute = absolute;
  result.inverted = mark == '~';
  result.negated = mark == '!' || mark == '-';
}

void Parser::named(Operand& result) {
  if (lexer_.peek() == '%' && common_register(result)) return;
  const std::string_view name = lexer_.name();
  const Symbol symbol = scopes_.find(name);
  if (symbol.kind == Symbol::Kind::Register && symbol.vector == 1 && lexer_.ahead() != '.') [[likely]] {
    result = register_of(symbol);
  } else {
    named_rarely(result, name, symbol);
  }
}

void Parser::named_rarely(Operand& result, std::string_view name, Symbol symbol) {
  switch (symbol.kind) {
    case Symbol::Kind::Undeclared: return special(result, name);
    case Symbol::Kind::Register:
      if (symbol.vector > 1) return vector_register(result, symbol);
      result = register_of(symbol);
      result.value = selector();
      return;
    case Symbol::Kind::Variable:
      result = {.kind = OperandKind::Variable, .id = symbol.id};
      if (lexer_.accept('[')) subscript(result);
      return;
    case Symbol::Kind::Function: result = {.kind = OperandKind::Function, .id = symbol.id}; return;
    case Symbol::Kind::Targets: result = {.kind = OperandKind::Targets, .id = symbol.id}; return;
    case Symbol::Kind::Label: fail(lexer_.location_of(name), "the label '{}' is not a value", abridged(name));
  }
}

// After `item +`.
void Parser::item_with_offset(Operand& result) {
  if (result.kind == OperandKind::Variable) {
    result.value += read_integer(lexer_);
    return;
  }
  if (!is_address_register(result) || operand_count_ == 1) fail(at_, "this operand cannot have an offset");
  result = sum(result, read_integer(lexer_));
}

Operand Parser::sum(const Operand& value, uint64_t offset) {
  const unsigned bits = bits_of(value.declared);
  const char* add = bits == 64 ? "add.s64" : bits == 32 ? "add.s32" : "add.s16";
  return temporary(add, {value, immediate({Type::S64, offset})}, value.declared);
}

void Parser::vector_register(Operand& result, Symbol symbol) {
  if (lexer_.ahead() == '.') {
    result = register_of(symbol, component(symbol.vector));
    return;
  }
  InplaceVector<Operand, 4> parts;
  for (uint64_t i = 0; i < symbol.vector; ++i) parts.push_back(register_of(symbol, i));
  result = group(OperandKind::Vector, parts);
}

void Parser::special(Operand& result, std::string_view name) {
  const std::optional<Special> found = find_special(name);
  if (!found) fail(lexer_.location_of(name), "'{}' is not declared", abridged(name));
  require(level_, found->need, name, at_);
  result = {.kind = OperandKind::Special, .declared = found->type, .id = static_cast<uint32_t>(found->which)};
  if (!found->is_vector) {
    result.value = found->number;
  } else if (lexer_.ahead() == '.') {
    result.value = component(4);
  } else {
    std::array<Operand, 4> parts{result, result, result, result};
    for (size_t i = 0; i < parts.size(); ++i) parts[i].value = i;
    result = group(OperandKind::Vector, parts);
  }
}

uint64_t Parser::component(unsigned length) {
  const std::string_view word = lexer_.take(kInName);
  const size_t index = word.size() == 2 ? std::string_view("xyzwrgba").find(word[1]) : std::string_view::npos;
  if (index == std::string_view::npos || index % 4 >= length) {
    fail(lexer_.location_of(word), "this vector has no element '{}'", abridged(word));
  }
  return index % 4;
}

// Packed as Operand::selector() reads it.
uint64_t Parser::selector() {
  const std::string_view word = lexer_.take(kInName);
  const bool is_valid = word.size() > 2 && word.size() <= 6 && (word[1] == 'b' || word[1] == 'h') &&
                        word.find_first_not_of("01234567", 2) == std::string_view::npos;
  if (!is_valid) fail(lexer_.location_of(word), "this register has no part '{}'", abridged(word));
  uint64_t packed = (word[1] == 'b' ? Selector::Bytes : Selector::Halves) | (word.size() - 2) << 8;
  for (size_t i = 2; i < word.size(); ++i) packed |= static_cast<uint64_t>(word[i] - '0') << (8 * i);
  return packed;
}

// After the opening mark.
Operand Parser::list(char close) {
  items_.clear();
  do {
    item(items_.emplace_back());
  } while (lexer_.accept(','));
  lexer_.expect(close);
  return group(OperandKind::Vector, items_);
}

Operand Parser::group(OperandKind kind, std::span<const Operand> items) {
  std::vector<Operand>& elements = module_.storage.elements;
  const Operand result{.kind = kind, .id = size_of(elements), .value = items.size()};
  elements.insert(elements.end(), items.begin(), items.end());
  return result;
}

// After '['.
void Parser::address(Operand& result) {
  if (!is(lexer_.peek(), kStartsName) || lexer_.is_at("WARP_SZ")) {
    result = {.kind = OperandKind::Address, .value = read_integer(lexer_)};
    return lexer_.expect(']');
  }
  Operand base{};
  named(base);
  const bool is_variable = base.kind == OperandKind::Variable;
  if (!is_variable && !is_address_register(base)) fail(at_, "an address needs an integer register or a variable");
  const uint64_t offset = lexer_.accept('+') ? read_integer(lexer_) : 0;
  if (lexer_.accept(',')) {
    if (is_variable) base.value += offset;
    result = is_variable || offset == 0 ? base : sum(base, offset);
    return indexed(result);
  }
  lexer_.expect(']');
  if (lexer_.peek() == '.' && opcode_ == Opcode::Ld && lexer_.accept(".unified")) need({80, 90}, ".unified");
  if (!is_variable) base = widened(base, 32);
  base.value += offset;
  result = address_at(base);
}

// After `[handle,`.
void Parser::indexed(Operand& result) {
  std::vector<Operand> parts{result};
  const auto next_part = [this] {
    Operand part{};
    if (lexer_.accept('{')) return list('}');
    item(part);
    return part;
  };
  Operand last = next_part();
  const bool has_sampler = lexer_.accept(',');
  if (has_sampler) parts.push_back(std::exchange(last, next_part()));
  lexer_.expect(']');
  if (last.kind == OperandKind::Vector) {
    const auto coordinates = Range{last.id, static_cast<uint32_t>(last.value)}.of(module_.storage.elements);
    parts.insert(parts.end(), coordinates.begin(), coordinates.end());
  } else {
    parts.push_back(last);
  }
  result = group(OperandKind::Indexed, parts);
  result.has_sampler = has_sampler;
}

// After `array[`. The index counts elements.
void Parser::subscript(Operand& variable) {
  const Variable& array = module_.variables[variable.id];
  const uint64_t scale = uint64_t{bytes_of(array.type)} * array.vector;
  if (!array.is_array) fail(at_, "'{}' is not an array", abridged(array.name));
  Operand base = variable;
  if (is(lexer_.peek(), kStartsName) && !lexer_.is_at("WARP_SZ")) {
    const Symbol symbol = resolve(lexer_.name(), at_);
    Operand index = register_of(symbol);
    if (symbol.vector != 1 || !is_address_register(index)) fail(at_, "an index needs an integer register");
    if (lexer_.accept('+')) index = sum(widened(index, 32), read_integer(lexer_));
    const bool is_generic = !takes_addresses(opcode_) && module_.spellings[spelling_].spaces.empty();
    base =
        temporary(is_generic ? keep(fmt::format("cvta.{}.u64", name_of(array.space))) : "mov.u64", {base}, Type::U64);
    base = temporary("mad.lo.u64", {widened(index, 64), immediate({Type::S64, scale}), base}, Type::U64);
  } else {
    base.value = read_integer(lexer_) * scale;
  }
  lexer_.expect(']');
  variable = takes_addresses(opcode_) ? base : address_at(base);
}

// The integer register's value in at least `bits` bits.
Operand Parser::widened(const Operand& value, unsigned bits) {
  if (bits_of(value.declared) >= bits) [[likely]]
    return value;
  const char sign = is_signed(value.declared) ? 's' : 'u';
  const std::string_view convert = keep(fmt::format("cvt.{0}{1}.{0}{2}", sign, bits, bits_of(value.declared)));
  return temporary(convert, {value}, bits == 64 ? Type::B64 : Type::B32);
}

}  // namespace warpsmith::ptx
