// The header, and the directives at module scope.
#include <algorithm>
#include <charconv>

#include "ptx/parser.h"

namespace warpsmith::ptx {
namespace {

// In whole blocks, which the compiler can do at once. A rough figure serves.
size_t count_semicolons(std::string_view text) {
  constexpr size_t kBlock = 128;
  size_t total = kBlock / 8;
  for (; text.size() >= kBlock; text.remove_prefix(kBlock)) {
    uint8_t count = 0;
    for (size_t i = 0; i < kBlock; ++i) count += text[i] == ';' ? 1 : 0;
    total += std::min<size_t>(count, kBlock / 8);  // so that a text of nothing else claims no great room
  }
  return total;
}

}  // namespace

Module parse(std::string_view text, const ParseOptions& options) {
  if (text.size() >= kMaxTextBytes) fail("the PTX is larger than {} GiB", kMaxTextBytes >> 30);
  return Parser(text, options).run();
}

Parser::Parser(std::string_view text, const ParseOptions& options) : lexer_(text), library_(options.library) {
  level_.needs = options.needs;
  const size_t statements = count_semicolons(text);
  module_.storage.instructions.reserve(statements);
  module_.storage.operands.reserve(statements * 7 / 2);
  module_.storage.elements.reserve(statements / 4);
  module_.locs.reserve(statements / 4);
  module_.spellings.reserve(64);
  module_.variables.reserve(16);
}

Module Parser::run() {
  module_.target.specific = library_;
  if (!library_ || (lexer_.peek() == '.' && lexer_.rest().starts_with(".version"))) header();
  while (!lexer_.at_end()) module_statement();
  finish();
  return std::move(module_);
}

void Parser::header() {
  version();
  if (!lexer_.accept(".target")) lexer_.unexpected(".target after .version");
  do {
    target();
  } while (lexer_.accept(".target"));
  if (!lexer_.accept(".address_size")) return;
  need({23, 0}, ".address_size");
  const Location at = lexer_.location();
  if (read_count(lexer_) != 64) fail(at, ".address_size must be 64");
}

void Parser::version() {
  if (!lexer_.accept(".version")) lexer_.unexpected(".version, with which PTX starts");
  const Location at = lexer_.location();
  if (!is(lexer_.peek(), kDigit)) lexer_.unexpected("a version such as 9.0");
  const std::string_view text = abridged(lexer_.take(kInSpelling));
  const bool is_digit_dot_digit = text.size() == 3 && text[1] == '.' && is(text[2], kDigit);
  if (!is_digit_dot_digit || !is_known_version(text[0] - '0', text[2] - '0')) {
    throw VersionError(at, fmt::format("Unsupported .version {}; current version is '{}.{}'", text, kNewestVersion / 10,
                                       kNewestVersion % 10));
  }
  module_.version = level_.version = static_cast<uint8_t>((text[0] - '0') * 10 + (text[2] - '0'));
}

void Parser::target() {
  Target& target = module_.target;
  const Location at = target.location = lexer_.location();
  const std::string_view name = abridged(lexer_.name());
  if (!name.starts_with("sm_") && !name.starts_with("compute_")) fail(at, "expected a target such as sm_90");
  const char* end = name.data() + name.size();
  target.sm = 0;
  const std::string_view suffix(std::from_chars(name.data() + name.find('_') + 1, end, target.sm).ptr, end);
  target.specific = suffix == "a";
  const uint8_t first_version = first_version_for(target.sm, target.specific);
  if (first_version == 0 || (!suffix.empty() && !target.specific)) {
    fail(at, "cannot compile for .target {}: Warpsmith takes sm_90a, sm_90 and earlier targets", name);
  }
  level_.sm = static_cast<uint8_t>(target.sm);
  level_.specific = target.specific;
  require(level_, {first_version, 0}, name, at);
  while (lexer_.accept(',')) {
    if (lexer_.accept("debug")) {
      target.debug = true;
    } else if (lexer_.accept("texmode_independent")) {
      target.texmode_independent = true;
    } else if (target.sm < 13 && lexer_.accept("map_f64_to_f32")) {
      continue;  // ptxas keeps the doubles on a GPU that has them
    } else if (!lexer_.accept("texmode_unified")) {
      lexer_.unexpected("debug, texmode_unified or texmode_independent");
    }
  }
}

void Parser::module_statement() {
  if (lexer_.accept(".file")) return file();
  if (lexer_.accept(".section")) return section();
  if (lexer_.accept(".nv_intermediate_source_section")) return intermediate_source();
  if (lexer_.accept(".alias")) return alias();
  if (lexer_.accept(".pragma")) return pragmas(module_.pragmas, kNone);
  const Linkage link = linkage();
  if (lexer_.accept(".entry")) return function(link, true);
  if (lexer_.accept(".func")) return function(link, false);
  if (!declaration(link)) lexer_.unexpected("a function, a variable or a directive of the module");
}

Linkage Parser::linkage() {
  if (lexer_.accept(".visible")) return Linkage::Visible;
  if (lexer_.accept(".extern")) return Linkage::Extern;
  if (lexer_.accept(".weak")) return Linkage::Weak;
  if (lexer_.accept(".common")) return Linkage::Common;
  return Linkage::Internal;
}

void Parser::alias() {
  need({63, 30}, ".alias");
  const Location at = lexer_.location();
  const auto device_function = [&] {
    const std::string_view name = lexer_.name();
    const Symbol symbol = resolve(name, at);
    if (symbol.kind != Symbol::Kind::Function || module_.functions[symbol.id].is_entry) {
      fail(at, ".alias takes device functions, and '{}' is not one", abridged(name));
    }
    return symbol.id;
  };
  Function& alias = module_.functions[device_function()];
  lexer_.expect(',');
  const FunctionId target = device_function();
  lexer_.expect(';');
  const Function& aliasee = module_.functions[target];
  if (alias.defined || alias.alias_of != kNone) fail(at, "'{}' is already defined", alias.name);
  if (aliasee.linkage == Linkage::Weak) fail(at, "'{}' is weak, so it cannot have an alias", aliasee.name);
  if (!same_parameters(alias.parameters, aliasee.parameters) || !same_parameters(alias.results, aliasee.results)) {
    fail(at, "'{}' and '{}' have different parameters", alias.name, aliasee.name);
  }
  alias.alias_of = target;
}

void Parser::pragmas(std::vector<Pragma>& list, uint32_t instruction) {
  do {
    list.push_back({lexer_.string(), instruction});
  } while (lexer_.accept(','));
  lexer_.expect(';');
}

void Parser::finish() {
  const Module::Storage& storage = module_.storage;
  for (const Placement& place : placements_) {
    Function& function = module_.functions[place.function];
    function.instructions = place.instructions.of(storage.instructions);
    function.registers = place.registers.of(storage.registers);
    function.labels = place.labels.of(storage.labels);
    function.register_groups = place.register_groups.of(storage.register_groups);
    function.all_operands = storage.operands;
    function.all_elements = storage.elements;
  }
  for (const Function& function : module_.functions) {
    const Function& meant = function.alias_of == kNone ? function : module_.functions[function.alias_of];
    if (!meant.defined && (function.linkage != Linkage::Extern || &meant != &function)) {
      fail(function.location, "'{}' is declared but never defined", abridged(meant.name));
    }
  }
  std::vector<std::pair<uint32_t, size_t>> indices;
  indices.reserve(module_.files.size());
  for (const SourceFile& file : module_.files) indices.emplace_back(file.index, indices.size());
  std::sort(indices.begin(), indices.end());
  const auto twice =
      std::adjacent_find(indices.begin(), indices.end(), [](auto a, auto b) { return a.first == b.first; });
  if (twice != indices.end()) fail(file_locations_[twice[1].second], "there is already a .file {}", twice->first);
}

Symbol Parser::resolve(std::string_view name, Location at) const {
  const Symbol symbol = scopes_.find(name);
  if (symbol.kind == Symbol::Kind::Undeclared) fail(at, "'{}' is not declared", abridged(name));
  return symbol;
}

std::string_view Parser::keep(std::string text) { return module_.storage.names.emplace_front(std::move(text)); }

void Parser::count_implied_names(size_t count) {
  implied_names_ += count;
  if (implied_names_ > kMaxImpliedNames) {
    fail(lexer_.location(), "name<N> and call tables may stand for at most {} names in a module", kMaxImpliedNames);
  }
}

std::string_view Parser::numbered_name(std::string_view stem, uint32_t number) {
  count_implied_names(1 + stem.size() / 256);
  return keep(std::string(stem) + std::to_string(number));
}

}  // namespace warpsmith::ptx
