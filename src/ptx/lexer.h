// A cursor over PTX text. The parser asks for the token that it expects, so no token is stored or classified twice.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "support/error.h"

namespace warpsmith::ptx {

enum CharClass : uint8_t { kDigit = 1, kInName = 2, kStartsName = 4, kInSpelling = 8, kMayBeBlank = 16, kLetter = 32 };

inline constexpr auto kCharClasses = [] {
  std::array<uint8_t, 256> classes{};
  const auto mark = [&classes](std::string_view letters, int bits) {
    for (const char letter : letters) classes[static_cast<uint8_t>(letter)] |= static_cast<uint8_t>(bits);
  };
  mark("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$", kLetter | kStartsName | kInName | kInSpelling);
  mark("0123456789", kDigit | kInName | kInSpelling);
  mark("%", kStartsName);
  mark(".", kInSpelling);
  mark(" \t\n\r\f\v/#", kMayBeBlank);
  return classes;
}();

constexpr bool is(char letter, CharClass wanted) { return (kCharClasses[static_cast<uint8_t>(letter)] & wanted) != 0; }

class Lexer {
 public:
  explicit Lexer(std::string_view text);

  // Skips blanks and comments, and gives the first character of the next token, or 0 at the end.
  char peek() {
    if (end_ - at_ >= 3) [[likely]] {
      if (!is(*at_, kMayBeBlank)) return *at_;
      at_ += *at_ == ' ' ? 1 : 0;
      at_ += *at_ == '\t' ? 1 : 0;
      if (!is(*at_, kMayBeBlank)) return *at_;
    }
    return skip_blanks();
  }
  // A character at or after the cursor, with no skipping.
  char ahead(size_t distance = 0) const { return distance < static_cast<size_t>(end_ - at_) ? at_[distance] : '\0'; }
  void advance(size_t count = 1) { at_ += count; }
  bool at_end() { return peek() == 0 && at_ == end_; }
  const char* position() const { return at_; }
  std::string_view rest() const { return {at_, static_cast<size_t>(end_ - at_)}; }

  bool accept(char mark) {
    if (peek() != mark) return false;
    ++at_;
    return true;
  }
  void expect(char mark) {
    if (!accept(mark)) unexpected_instead_of(mark);
  }
  // For a whole name or directive, such as "inlined_at" or ".align".
  bool is_at(std::string_view word) {
    return peek() == word[0] && rest().starts_with(word) && !is(ahead(word.size()), kInName);
  }
  bool accept(std::string_view word) {
    if (!is_at(word)) return false;
    at_ += word.size();
    return true;
  }

  // The character at the cursor and the run of `tail` characters after it.
  std::string_view take(CharClass tail) {
    const char* start = at_;
    const char* stop = start + 1;
    while (stop != end_ && is(*stop, tail)) ++stop;
    at_ = stop;
    return {start, static_cast<size_t>(stop - start)};
  }
  std::string_view name();
  std::string_view string();  // without its quotes; escapes are left as written

  // Skips to the '}' that ends a debug section, and gives what came before it.
  std::string_view section_body();
  // Skips raw text, in which nothing is a comment or a string, and then `word`.
  void skip_past(std::string_view word);

  Location location() {
    peek();
    return {line_, static_cast<uint32_t>(at_ - line_start_) + 1};
  }
  Location location_of(std::string_view just_taken) const {
    return {line_, static_cast<uint32_t>(just_taken.data() - line_start_) + 1};
  }
  [[noreturn]] void unexpected(std::string_view wanted);

 private:
  char skip_blanks();
  void skip_line();
  void skip_block_comment();
  bool at_line_marker() const;
  void jump_to(const char* stop);
  [[noreturn]] void unexpected_instead_of(char mark);

  const char* at_;
  const char* end_;
  const char* line_start_;
  uint32_t line_ = 1;
};

// A user's word, cut short enough for a message.
std::string_view abridged(std::string_view word);

std::string unescape(std::string_view text);

}  // namespace warpsmith::ptx
