// The directives that only describe the source, for debuggers and profilers.
#include "ptx/parser.h"

namespace warpsmith::ptx {

void Parser::file() {
  file_locations_.push_back(lexer_.location());
  SourceFile& file = module_.files.emplace_back();
  file.index = static_cast<uint32_t>(read_count(lexer_));
  file.name = unescape(lexer_.string());
  if (lexer_.accept(',')) file.timestamp = read_count(lexer_, UINT64_MAX);
  if (lexer_.accept(',')) file.size = read_count(lexer_, UINT64_MAX);
}

void Parser::section() {
  if (lexer_.peek() != '.' && !is(lexer_.peek(), kStartsName)) lexer_.unexpected("the name of a section");
  const std::string_view name = lexer_.take(kInSpelling);
  lexer_.expect('{');
  module_.sections.push_back({name, lexer_.section_body()});
}

void Parser::loc() {
  Loc loc{.position = source_position()};
  if (lexer_.accept(',')) {
    need({72, 0}, "function_name");
    if (!lexer_.accept("function_name")) lexer_.unexpected("function_name");
    loc.function_name = lexer_.peek() == '.' ? lexer_.take(kInName) : lexer_.name();
    if (lexer_.accept('+')) loc.function_name_offset = static_cast<uint32_t>(read_count(lexer_));
    lexer_.expect(',');
    if (!lexer_.accept("inlined_at")) lexer_.unexpected("inlined_at");
    loc.inlined_at = source_position();
  }
  loc_ = size_of(module_.locs);
  module_.locs.push_back(loc);
}

SourcePosition Parser::source_position() {
  const auto next = [this] { return static_cast<uint32_t>(read_count(lexer_)); };
  return {next(), next(), next()};
}

// Names or numbers of the languages that a function came from.
void Parser::languages() {
  need({93, 0}, ".language");
  do {
    lexer_.peek() == '"' ? void(lexer_.string()) : void(read_count(lexer_));
  } while (lexer_.accept(','));
}

// The text of the intermediate code that .loc_intermediate points into. Neither is kept.
void Parser::intermediate_source() {
  need({94, 0}, ".nv_intermediate_source_section");
  const auto expect = [this](std::string_view directive, char mark) {
    if (!lexer_.accept(directive)) lexer_.unexpected(directive);
    if (mark != 0) lexer_.expect(mark);
  };
  lexer_.expect('{');
  do {
    expect(".code_block", '{');
    expect(".ir_name", ':');
    lexer_.string();
    expect(".sourceFileName", ':');
    read_count(lexer_);
    expect(".source_begin", 0);
    lexer_.skip_past(".source_end");
    lexer_.expect('}');
  } while (!lexer_.accept('}'));
}

}  // namespace warpsmith::ptx
