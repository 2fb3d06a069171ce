// One line of SASS text, read from left to right. Whatever is not there throws a located Error.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "assembly/vocabulary.h"
#include "support/error.h"

namespace warpsmith::assembly {

// The text with spaces for its comments and byte-order mark, and \n ending every line. Lines and columns stay.
std::string without_comments(std::string_view text);

// A piece of the text, and where it is.
struct Token {
  std::string_view text;
  Location at;
};

class Statement {
 public:
  Statement(std::string_view text, uint32_t line) : text_(text), line_(line) {}

  bool done();
  void end();
  Location here();

  bool eat(char punctuation);
  void expect(char punctuation);
  // Takes `word`, if it comes next.
  bool flag(std::string_view word);
  // Takes `key=`, if it comes next.
  bool key(std::string_view word);
  // Takes `name:`, if one comes next.
  std::optional<Token> label();
  // Takes `(name), if one comes next.
  // Where `function` is given, it may also be `(name in function).
  std::optional<Token> reference(std::string* function = nullptr);
  bool at_directive();

  Token word();
  Token until(char end);
  std::string name();  // plain, or in quotes
  uint64_t number(uint64_t limit);
  uint32_t number32(uint32_t limit = UINT32_MAX) { return static_cast<uint32_t>(number(limit)); }
  int64_t signed_number();
  // One of the names, or a number up to the limit.
  uint32_t choice(std::span<const Name> names, uint32_t limit);

 private:
  std::string_view rest();
  std::string_view peek_word();

  std::string_view text_;
  uint32_t line_;
  size_t next_ = 0;
};

}  // namespace warpsmith::assembly
