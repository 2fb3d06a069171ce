// Functions: their headers, and everything in their bodies but instructions.
#include <algorithm>
#include <utility>

#include "ptx/parser.h"

namespace warpsmith::ptx {

void Parser::function(Linkage linkage, bool is_entry) {
  if (linkage == Linkage::Common) fail(lexer_.location(), "a function cannot be .common");
  Function function{.linkage = linkage, .is_entry = is_entry};
  if (!is_entry) {
    Variable attributed{.location = lexer_.location()};
    attributes(attributed);
    if (attributed.managed) fail(attributed.location, "a function cannot be .managed");
    function.unified = attributed.unified.has_value();
    function.results = parameters(Variable::Role::Result, false);
  }
  function.location = lexer_.location();
  function.name = lexer_.name();
  function.parameters = parameters(Variable::Role::Parameter, is_entry);
  function_directives(function);
  function.defined = scopes_.depth() == 0 && lexer_.peek() == '{';
  if (function.defined && linkage == Linkage::Extern) {
    fail(function.location, "'{}' is .extern, so it cannot have a body", abridged(function.name));
  }
  const bool defined = function.defined;
  const FunctionId id = add_function(std::move(function));
  if (defined) return body(id);
  if (lexer_.peek() != '.') lexer_.expect(';');
}

void Parser::function_directives(Function& function) {
  for (;;) {
    if (lexer_.accept(".language")) {
      languages();
    } else if (function.is_entry) {
      if (!entry_directive(function)) break;
    } else if (lexer_.accept(".noreturn")) {
      need({64, 30}, ".noreturn");
      function.noreturn = true;
    } else if (lexer_.accept(".abi_preserve") || lexer_.accept(".abi_preserve_control")) {
      need({90, 80}, ".abi_preserve");
      read_count(lexer_);
      if (!module_.other_convention) module_.other_convention = function.location;
    } else {
      break;
    }
  }
  const Location at = function.location;
  if (function.noreturn && function.results.count != 0) fail(at, "a .noreturn function cannot have a result");
  for (const Variable& result : function.results.of(module_.variables)) {
    if (function.results.count > 1 && result.space != Space::Reg) fail(at, "several results must all be in .reg");
  }
  if (function.maxntid && function.reqntid) fail(at, ".maxntid and .reqntid cannot go together");
  if (function.reqnctapercluster && function.maxclusterrank) {
    fail(at, ".reqnctapercluster and .maxclusterrank cannot go together");
  }
  if (function.blocksareclusters && !(function.reqntid && function.reqnctapercluster)) {
    fail(at, ".blocksareclusters needs .reqntid and .reqnctapercluster");
  }
}

bool Parser::entry_directive(Function& function) {
  const auto accept = [this](std::string_view directive, Level least) {
    if (!lexer_.accept(directive)) return false;
    need(least, directive);
    return true;
  };
  if (accept(".maxnreg", {})) {
    function.maxnreg = positive_count();
  } else if (accept(".maxntid", {})) {
    function.maxntid = dimensions();
  } else if (accept(".reqntid", {21, 0})) {
    function.reqntid = dimensions();
  } else if (accept(".minnctapersm", {20, 0})) {
    function.minnctapersm = positive_count();
  } else if (level_.version < 21 && accept(".maxnctapersm", {})) {
    function.maxnctapersm = positive_count();
  } else if (accept(".reqnctapercluster", {78, 90})) {
    function.reqnctapercluster = dimensions();
  } else if (accept(".explicitcluster", {78, 90})) {
    function.explicitcluster = true;
  } else if (accept(".maxclusterrank", {78, 90})) {
    function.maxclusterrank = read_count(lexer_);
  } else if (accept(".blocksareclusters", {90, 90})) {
    function.blocksareclusters = true;
  } else if (accept(".minperctamemory", {94, 80})) {
    read_count(lexer_);  // ptxas leaves no record of it in the cubin
  } else if (accept(".pragma", {})) {
    pragmas(function.pragmas, kNone);
  } else {
    return false;
  }
  return true;
}

uint32_t Parser::positive_count() {
  const Location at = lexer_.location();
  const auto count = static_cast<uint32_t>(read_count(lexer_));
  if (count == 0) fail(at, "this number must be at least 1");
  return count;
}

Dimensions Parser::dimensions() {
  Dimensions sizes{positive_count(), 1, 1};
  for (size_t i = 1; i < sizes.size() && lexer_.accept(','); ++i) sizes[i] = positive_count();
  return sizes;
}

// Records a declaration or definition, which must agree with any earlier one.
FunctionId Parser::add_function(Function function) {
  const Location at = function.location;
  const std::string_view name = abridged(function.name);
  const FunctionId id = scopes_.declare_function(function.name, size_of(module_.functions), at);
  for (const Range list : {function.results, function.parameters}) {
    for (Variable& variable : list.of(module_.variables)) variable.owner = id;
  }
  if (id == module_.functions.size()) {
    module_.functions.push_back(std::move(function));
    return id;
  }
  Function& earlier = module_.functions[id];
  const bool is_defined = earlier.defined || earlier.alias_of != kNone;
  if (is_defined && (function.defined || function.linkage != Linkage::Extern))
    fail(at, "'{}' is already defined", name);
  if (function.linkage == Linkage::Internal) function.linkage = earlier.linkage;
  const bool linkage_agrees =
      earlier.linkage == function.linkage || (earlier.defined && function.linkage == Linkage::Extern);
  if (!linkage_agrees || earlier.is_entry != function.is_entry || earlier.noreturn != function.noreturn ||
      (function.defined && earlier.linkage == Linkage::Extern) ||
      !same_parameters(earlier.parameters, function.parameters) ||
      !same_parameters(earlier.results, function.results)) {
    fail(at, "'{}' was declared differently on line {}", name, earlier.location.line);
  }
  if (function.defined) {
    function.address_taken = earlier.address_taken;
    earlier = std::move(function);
  }
  return id;
}

bool Parser::same_parameters(Range first, Range second) const {
  const auto left = first.of(module_.variables);
  const auto right = second.of(module_.variables);
  return std::equal(left.begin(), left.end(), right.begin(), right.end(), [](const Variable& a, const Variable& b) {
    return a.space == b.space && a.type == b.type && a.size == b.size && a.alignment == b.alignment;
  });
}

void Parser::bind_parameters(Range list) {
  for (uint32_t i = 0; i < list.count; ++i) {
    Variable& variable = module_.variables[list[i]];
    if (variable.space == Space::Reg) {
      variable.first_register = add_registers(variable, std::nullopt);
    } else if (variable.name != "_") {
      scopes_.declare(variable.name, {.kind = Symbol::Kind::Variable, .id = list[i]}, variable.location);
    }
  }
}

void Parser::body(FunctionId id) {
  const Module::Storage& storage = module_.storage;
  placement_ = {id,
                {size_of(storage.instructions)},
                {size_of(storage.registers)},
                {size_of(storage.labels)},
                {size_of(storage.register_groups)}};
  const uint32_t first_local = size_of(module_.variables);
  loc_ = kNone;
  lexer_.expect('{');
  scopes_.open();
  bind_parameters(current().results);
  bind_parameters(current().parameters);
  if (current().is_entry) {
    count_implied_names(module_registers_.size());
    for (const auto& [variable, count] : module_registers_) add_registers(variable, count);
  }
  while (scopes_.depth() != 0) {
    switch (lexer_.peek()) {
      case '.': body_directive(); break;
      case '{':
        lexer_.advance();
        scopes_.open();
        break;
      case '}':
        lexer_.advance();
        scopes_.close();
        break;
      default: statement();
    }
  }
  resolve_labels();
  current().locals = {first_local, size_of(module_.variables) - first_local};
  const auto end_at = [](Range& range, const auto& array) { range.count = size_of(array) - range.first; };
  end_at(placement_.instructions, storage.instructions);
  end_at(placement_.registers, storage.registers);
  end_at(placement_.labels, storage.labels);
  end_at(placement_.register_groups, storage.register_groups);
  placements_.push_back(std::exchange(placement_, {}));
}

void Parser::body_directive() {
  if (lexer_.accept(".loc")) return loc();
  if (declaration(Linkage::Internal)) return;
  if (lexer_.accept(".loc_intermediate")) {
    need({94, 0}, ".loc_intermediate");
    return void(source_position());
  }
  if (lexer_.accept(".pragma")) return pragmas(current().pragmas, next_instruction());
  const Linkage link = linkage();
  if (!lexer_.accept(".func")) lexer_.unexpected(link == Linkage::Internal ? "a statement" : ".func");
  function(link, false);
}

// After `name:`.
void Parser::label(std::string_view name, Location at) {
  std::optional<Targets> targets;
  if (lexer_.peek() == '.') {
    if (lexer_.accept(".branchtargets")) {
      targets = branch_targets();
    } else if (lexer_.accept(".calltargets")) {
      targets = call_targets();
    } else if (lexer_.accept(".callprototype")) {
      targets = prototype();
    }
  }
  if (targets) {
    lexer_.expect(';');
    scopes_.declare(name, {.kind = Symbol::Kind::Targets, .id = size_of(current().targets)}, at);
    current().targets.push_back(std::move(*targets));
  } else {
    std::vector<Label>& labels = module_.storage.labels;
    scopes_.declare(name, {.kind = Symbol::Kind::Label, .id = size_of(labels) - placement_.labels.first}, at);
    labels.push_back({name, next_instruction()});
  }
}

Targets Parser::branch_targets() {
  Targets targets{.kind = Targets::Kind::Labels};
  do {
    const Location at = lexer_.location();
    const std::string_view name = lexer_.name();
    if (!lexer_.accept('<')) {
      targets.ids.push_back(scopes_.use_label(name, at));
      continue;
    }
    const uint32_t count = positive_count();
    lexer_.expect('>');
    for (uint32_t i = 0; i < count; ++i) targets.ids.push_back(scopes_.use_label(numbered_name(name, i), at));
  } while (lexer_.accept(','));
  return targets;
}

Targets Parser::call_targets() {
  Targets targets{.kind = Targets::Kind::Functions};
  const Location at = lexer_.location();
  do {
    const std::string_view name = lexer_.name();
    const Symbol symbol = resolve(name, at);
    if (symbol.kind != Symbol::Kind::Function) fail(at, "'{}' is not a function", abridged(name));
    targets.ids.push_back(symbol.id);
  } while (lexer_.accept(','));
  check_callees(targets, at);
  return targets;
}

Targets Parser::prototype() {
  Function function{.location = lexer_.location()};
  function.results = parameters(Variable::Role::Result, false);
  if (!lexer_.accept("_")) lexer_.unexpected("'_'");
  function.parameters = parameters(Variable::Role::Parameter, false);
  function_directives(function);
  return {Targets::Kind::Prototype, {}, function.parameters, function.results, function.noreturn};
}

// The functions that one call may reach must look alike.
void Parser::check_callees(Targets& targets, Location at) const {
  const Function& first = module_.functions[targets.ids.front()];
  targets.parameters = first.parameters;
  targets.results = first.results;
  for (const FunctionId id : targets.ids) {
    const Function& callee = module_.functions[id];
    if (callee.is_entry) fail(at, "'{}' is a kernel, and cannot be called", abridged(callee.name));
    if (!same_parameters(first.parameters, callee.parameters) || !same_parameters(first.results, callee.results)) {
      fail(at, "'{}' and '{}' have different parameters", abridged(first.name), abridged(callee.name));
    }
  }
}

void Parser::resolve_labels() {
  std::vector<LabelUse>& uses = scopes_.label_uses();
  for (const LabelUse& use : uses) {
    if (use.label == kNone) fail(use.location, "there is no label '{}' in scope", abridged(use.name));
  }
  for (const uint32_t index : label_operands_) {
    uint32_t& id = module_.storage.operands[index].id;
    id = uses[id].label;
  }
  for (Targets& targets : current().targets) {
    if (targets.kind != Targets::Kind::Labels) continue;
    for (uint32_t& id : targets.ids) id = uses[id].label;
  }
  uses.clear();
  label_operands_.clear();
}

}  // namespace warpsmith::ptx
