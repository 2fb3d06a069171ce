// Declarations of registers, variables and parameters.
#include <bit>

#include "ptx/parser.h"
#include "ptx/word_table.h"

namespace warpsmith::ptx {
namespace {

bool can_declare(Type type) {
  if (type == Type::Pred || type == Type::F16 || type == Type::F16x2) return true;
  if (is_float(type)) return type == Type::F32 || type == Type::F64;
  return bits_of(type) >= 8 && type != Type::U16x2 && type != Type::S16x2;
}

}  // namespace

bool Parser::declaration(Linkage linkage) {
  std::optional<Variable> variable = variable_type();
  if (!variable) return false;
  variable->linkage = linkage;
  const Space space = variable->space;
  const bool is_per_thread = space == Space::Reg || space == Space::Local;
  if (scopes_.depth() == 0 && (space == Space::Param || (is_per_thread && level_.version >= 30))) {
    fail(variable->location, "a .{} variable must be inside a function", name_of(space));
  }
  if (linkage == Linkage::Common && space != Space::Global) fail(variable->location, "only .global can be .common");
  if (kind_of(variable->type) == TypeKind::Opaque && space != Space::Global) {
    fail(variable->location, "a .{} must be in .global", name_of(variable->type));
  }
  do {
    declarator(*variable);
  } while (lexer_.accept(','));
  lexer_.expect(';');
  return true;
}

// Everything before the names, if a declaration starts here.
std::optional<Variable> Parser::variable_type() {
  const Location at = lexer_.location();
  uint32_t aligned = alignment();
  if (level_.version < 15 && lexer_.accept(".tex")) {
    if (!lexer_.accept(".u32") && !lexer_.accept(".u64")) lexer_.unexpected(".u32 or .u64");
    return Variable{.location = at, .type = Type::Texref, .size = 8, .owner = placement_.function};
  }
  const std::optional<Space> space = state_space();
  if (!space) {
    if (aligned != 0) lexer_.unexpected("a state space");
    return std::nullopt;
  }
  Variable variable{.location = at, .space = *space, .owner = placement_.function};
  attributes(variable);
  aligned = std::max(aligned, alignment());
  attributes(variable);
  if (lexer_.accept(".v2")) {
    variable.vector = 2;
  } else if (lexer_.accept(".v4")) {
    variable.vector = 4;
  }
  if (lexer_.peek() != '.') lexer_.unexpected("a type");
  const Location type_at = lexer_.location();
  const std::string_view word = lexer_.take(kInName);
  variable.type = as_type(kModifiers.find(word.substr(1)).value_or(Modifier::Shape));
  if (!can_declare(variable.type)) fail(type_at, "'{}' is not a type that can be declared", abridged(word));
  check_type(variable);
  variable.size = uint64_t{std::max(bytes_of(variable.type), 1U)} * variable.vector;
  variable.alignment = std::max(aligned, static_cast<uint32_t>(variable.size));
  return variable;
}

std::optional<Space> Parser::state_space() {
  if (lexer_.accept(".reg")) return Space::Reg;
  if (lexer_.accept(".param")) return Space::Param;
  if (lexer_.accept(".shared")) return Space::Shared;
  if (lexer_.accept(".global")) return Space::Global;
  if (lexer_.accept(".local")) return Space::Local;
  if (lexer_.accept(".const")) return Space::Const;
  return std::nullopt;
}

// 0 if there is no .align here.
uint32_t Parser::alignment() {
  uint32_t bytes = 0;
  while (lexer_.accept(".align")) {
    const Location at = lexer_.location();
    const auto asked = static_cast<uint32_t>(read_count(lexer_));
    if (!std::has_single_bit(asked)) fail(at, "an alignment must be a power of two");
    bytes = std::max(bytes, asked);
  }
  return bytes;
}

void Parser::attributes(Variable& variable) {
  if (!lexer_.accept(".attribute")) return;
  if (variable.space != Space::Global) fail(variable.location, "only a .global variable can have an .attribute");
  lexer_.expect('(');
  do {
    if (lexer_.accept(".managed")) {
      need({40, 30}, ".managed");
      variable.managed = true;
    } else if (lexer_.accept(".unified")) {
      need({80, 90}, ".unified");
      lexer_.expect('(');
      const uint64_t high = read_count(lexer_, UINT64_MAX);
      lexer_.expect(',');
      variable.unified = {high, read_count(lexer_, UINT64_MAX)};
      lexer_.expect(')');
    } else {
      lexer_.unexpected(".managed or .unified");
    }
  } while (lexer_.accept(','));
  lexer_.expect(')');
}

void Parser::check_type(const Variable& variable) const {
  const Location at = variable.location;
  if (variable.type == Type::Pred && (variable.space != Space::Reg || variable.vector > 1)) {
    fail(at, "a predicate must be a scalar register");
  }
  if (variable.type == Type::Samplerref && !module_.target.texmode_independent) {
    fail(at, "a .samplerref needs .target texmode_independent");
  }
  if (variable.type == Type::B128) require(level_, need_of(Modifier::B128), ".b128", at);
  if (variable.type == Type::F16x2) require(level_, {42, 53}, ".f16x2", at);
  if (bits_of(variable.type) * variable.vector > 128) fail(at, "a vector can hold at most 128 bits");
  if (variable.vector > 1 && variable.space == Space::Param) fail(at, "a .param variable cannot be a vector");
}

void Parser::declarator(Variable variable) {
  const Location at = variable.location = lexer_.location();
  variable.name = lexer_.name();
  std::optional<uint32_t> count;
  if (lexer_.accept('<')) {
    count = static_cast<uint32_t>(read_count(lexer_, UINT32_MAX - 1));
    lexer_.expect('>');
  }
  const uint32_t first = size_of(module_.variables);
  const bool is_module_local = variable.space == Space::Local && scopes_.depth() == 0;
  if (variable.space == Space::Reg && scopes_.depth() == 0) {
    module_registers_.emplace_back(variable, count);  // each kernel declares them again
  } else if (variable.space == Space::Reg) {
    add_registers(variable, count);
  } else if (count) {
    const std::string_view stem = variable.name;
    scopes_.declare_numbered(stem, *count, {.kind = Symbol::Kind::Variable, .id = size_of(module_.variables)}, at);
    for (uint32_t i = 0; i < *count; ++i) module_.variables.emplace_back(variable).name = numbered_name(stem, i);
  } else {
    const Extents shape = extents(variable);
    if (lexer_.accept('=')) initialiser(variable, shape);
    if (variable.size == 0 && variable.linkage != Linkage::Extern) {
      fail(at, "'{}' needs a size, since it is not .extern", abridged(variable.name));
    }
    add_variable(std::move(variable));
  }
  for (uint32_t id = first; is_module_local && id < module_.variables.size(); ++id) module_.module_locals.push_back(id);
}

// The sizes in brackets. The first may be unknown, which is 0.
Parser::Extents Parser::extents(Variable& variable) {
  Extents shape;
  uint64_t bytes = variable.size;
  while (lexer_.accept('[')) {
    if (shape.size() == kMaxArrayRank) fail(variable.location, "an array has at most {} dimensions", kMaxArrayRank);
    const uint64_t extent = lexer_.peek() == ']' ? 0 : read_count(lexer_, kMaxVariableBytes);
    if (extent == 0 && !shape.empty()) fail(variable.location, "only the first dimension of an array may be unknown");
    if (extent > kMaxVariableBytes / bytes) fail(variable.location, "'{}' is too large", abridged(variable.name));
    lexer_.expect(']');
    shape.push_back(extent);
    bytes *= std::max<uint64_t>(extent, 1);
  }
  variable.is_array = !shape.empty();
  variable.size = variable.is_array && shape[0] == 0 ? 0 : bytes;
  return shape;
}

RegisterId Parser::add_registers(const Variable& variable, std::optional<uint32_t> count) {
  Module::Storage& storage = module_.storage;
  const uint64_t total = storage.registers.size() + uint64_t{count.value_or(1)} * variable.vector;
  if (total > kMaxRegisters) fail(variable.location, "a module may declare at most {} registers", kMaxRegisters);
  const RegisterId first = size_of(storage.registers) - placement_.registers.first;
  const Symbol symbol{Symbol::Kind::Register, variable.type, variable.vector, first};
  if (count) {
    scopes_.declare_numbered(variable.name, *count, symbol, variable.location);
  } else if (!variable.name.empty()) {
    scopes_.declare(variable.name, symbol, variable.location);
  }
  storage.registers.resize(total, variable.type);
  storage.register_groups.push_back(
      {variable.name, first, count.value_or(1), variable.type, variable.vector, count.has_value()});
  return first;
}

void Parser::add_variable(Variable variable) {
  if (scopes_.depth() == 0) {
    const Symbol earlier = scopes_.find(variable.name);
    if (earlier.kind == Symbol::Kind::Variable) return redeclare(module_.variables[earlier.id], std::move(variable));
  }
  scopes_.declare(variable.name, {.kind = Symbol::Kind::Variable, .id = size_of(module_.variables)}, variable.location);
  module_.variables.push_back(std::move(variable));
}

// .extern declarations may come before and after a definition.
void Parser::redeclare(Variable& earlier, Variable variable) {
  const bool repeats = variable.linkage == Linkage::Extern;
  const bool defines = earlier.linkage == Linkage::Extern && variable.linkage != Linkage::Internal;
  if (!repeats && !defines) fail(variable.location, "'{}' is already declared", abridged(variable.name));
  const bool sizes_agree = earlier.size == variable.size || earlier.size == 0 || variable.size == 0;
  if (earlier.space != variable.space || earlier.type != variable.type || !sizes_agree) {
    fail(variable.location, "'{}' was declared differently on line {}", abridged(variable.name), earlier.location.line);
  }
  if (!repeats) earlier = std::move(variable);
}

// A list in parentheses, if there is one. Its names are bound only if a body follows.
Range Parser::parameters(Variable::Role role, bool of_entry) {
  const uint32_t first = size_of(module_.variables);
  if (!lexer_.accept('(') || lexer_.accept(')')) return {first, 0};
  do {
    if (size_of(module_.variables) > first && module_.variables.back().size == 0) {
      fail(module_.variables.back().location, "only the last parameter may be an array of unknown size");
    }
    parameter(role, of_entry);
  } while (lexer_.accept(','));
  lexer_.expect(')');
  return {first, size_of(module_.variables) - first};
}

void Parser::parameter(Variable::Role role, bool of_entry) {
  std::optional<Variable> variable = variable_type();
  if (!variable) lexer_.unexpected("a parameter");
  if (variable->space != Space::Param && (of_entry || variable->space != Space::Reg)) {
    fail(variable->location, "this parameter must be in .param{}", of_entry ? "" : " or .reg");
  }
  if (kind_of(variable->type) == TypeKind::Opaque && !of_entry) {
    fail(variable->location, "only a kernel can take a .{}", name_of(variable->type));
  }
  variable->role = role;
  pointer_attributes(*variable);
  variable->location = lexer_.location();
  variable->name = lexer_.peek() == '_' ? lexer_.take(kInName) : lexer_.name();
  if (variable->space == Space::Param) extents(*variable);
  if (variable->size == 0 && (of_entry || role == Variable::Role::Result)) {
    fail(variable->location, "'{}' needs a size", abridged(variable->name));
  }
  module_.variables.push_back(std::move(*variable));
}

void Parser::pointer_attributes(Variable& variable) {
  variable.is_pointer = lexer_.accept(".ptr");
  if (variable.is_pointer) {
    variable.pointee_image = lexer_.accept(".texref")       ? Type::Texref
                             : lexer_.accept(".samplerref") ? Type::Samplerref
                             : lexer_.accept(".surfref")    ? Type::Surfref
                                                            : Type::None;
    variable.pointee_space = state_space().value_or(Space::Generic);
    if (variable.pointee_space == Space::Reg || variable.pointee_space == Space::Param) {
      fail(variable.location, "a .ptr cannot point into .{}", name_of(variable.pointee_space));
    }
  }
  const uint32_t bytes = alignment();
  if (variable.is_pointer)
    variable.pointee_alignment = bytes != 0 ? bytes : variable.pointee_image == Type::None ? 4 : 1;
}

}  // namespace warpsmith::ptx
