#include "ptx/lexer.h"

#include <algorithm>
#include <cstring>

namespace warpsmith::ptx {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

// Blocks of a fixed size let the compiler vectorise the inner loop.
uint32_t count_newlines(std::string_view text) {
  constexpr size_t kBlock = 128;
  uint32_t total = 0;
  for (; text.size() >= kBlock; text.remove_prefix(kBlock)) {
    uint8_t count = 0;
    for (size_t i = 0; i < kBlock; ++i) count += text[i] == '\n' ? 1 : 0;
    total += count;
  }
  return total + static_cast<uint32_t>(std::count(text.begin(), text.end(), '\n'));
}

}  // namespace

Lexer::Lexer(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  // PTX taken from a fat binary or from NVRTC ends with the terminator of its C string.
  while (text.ends_with('\0')) text.remove_suffix(1);
  at_ = line_start_ = text.data();
  end_ = at_ + text.size();
}

char Lexer::skip_blanks() {
  for (const char* at = at_; at != end_;) {
    const char letter = *at;
    if (!is(letter, kMayBeBlank)) {
      at_ = at;
      return letter;
    }
    if (letter == '\n') {
      ++line_;
      line_start_ = ++at;
    } else if (letter != '/' && letter != '#') {
      ++at;
      // LLVM aligns its comments with long runs of spaces.
      while (end_ - at >= 8 && std::memcmp(at, "        ", 8) == 0) at += 8;
    } else {
      at_ = at;
      if (letter == '/' ? ahead(1) == '/' : at_line_marker()) {
        skip_line();
      } else if (letter == '/' && ahead(1) == '*') {
        skip_block_comment();
      } else {
        return letter;
      }
      at = at_;
    }
  }
  at_ = end_;
  return 0;
}

void Lexer::skip_line() { at_ += std::min(rest().find('\n'), rest().size()); }

void Lexer::skip_block_comment() {
  const size_t close = rest().find("*/", 2);
  if (close == kNotFound) fail({line_, static_cast<uint32_t>(at_ - line_start_) + 1}, "this comment never ends");
  jump_to(at_ + close + 2);
}

// What cpp leaves behind: `# 12 "file"` or `#line 12 "file"`.
bool Lexer::at_line_marker() const {
  std::string_view text = rest().substr(1);
  const auto skip = [&text](std::string_view letters) {
    const size_t count = std::min(text.find_first_not_of(letters), text.size());
    text.remove_prefix(count);
    return count != 0;
  };
  skip(" \t");
  if (text.starts_with("line")) text.remove_prefix(4);
  skip(" \t");
  return skip("0123456789") && skip(" \t") && text.starts_with('"');
}

void Lexer::jump_to(const char* stop) {
  const std::string_view skipped(at_, static_cast<size_t>(stop - at_));
  if (const uint32_t lines = count_newlines(skipped); lines != 0) {
    line_ += lines;
    line_start_ = at_ + skipped.rfind('\n') + 1;
  }
  at_ = stop;
}

std::string_view Lexer::name() {
  const char first = peek();
  const bool needs_more = first == '%' || first == '$' || first == '_';
  if (!is(first, kStartsName) || (needs_more && !is(ahead(1), kInName))) unexpected("a name");
  return take(kInName);
}

std::string_view Lexer::string() {
  if (peek() != '"') unexpected("a string");
  const size_t close = rest().find_first_of("\"\n", 1);
  if (close == kNotFound || at_[close] != '"') fail(location(), "this string never ends");
  const std::string_view text = rest().substr(1, close - 1);
  at_ += close + 1;
  return text;
}

std::string_view Lexer::section_body() {
  const char* start = at_;
  // The first '}' is the one, unless a comment might hide it.
  if (const size_t close = rest().find('}'); close != kNotFound) {
    const std::string_view body = rest().substr(0, close);
    if (body.find('*') == kNotFound && body.find('/', body.rfind('\n') + 1) == kNotFound) jump_to(at_ + close);
  }
  while (!at_end() && *at_ != '}') ++at_;
  const std::string_view body(start, static_cast<size_t>(at_ - start));
  expect('}');
  return body;
}

void Lexer::skip_past(std::string_view word) {
  const size_t found = rest().find(word);
  jump_to(found == kNotFound ? end_ : at_ + found);
  if (!accept(word)) unexpected(word);
}

void Lexer::unexpected(std::string_view wanted) {
  const Location at = location();
  if (at_end()) fail(at, "expected {}, but the file ends here", wanted);
  const auto first = static_cast<uint8_t>(*at_);
  if (first < ' ' || first > '~') fail(at, "expected {}, found the byte 0x{:02x}", wanted, first);
  if (first == '#') fail(at, "expected {}, found a preprocessor directive; run cpp first", wanted);
  const bool is_word = is(*at_, kInSpelling) || is(*at_, kStartsName);
  fail(at, "expected {}, found '{}'", wanted, is_word ? abridged(take(kInName)) : rest().substr(0, 1));
}

void Lexer::unexpected_instead_of(char mark) { unexpected(std::string{'\'', mark, '\''}); }

std::string_view abridged(std::string_view word) { return word.substr(0, 200); }

std::string unescape(std::string_view text) {
  const auto is_octal = [&text](size_t i) { return i < text.size() && text[i] >= '0' && text[i] <= '7'; };
  std::string result;
  result.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && is_octal(i + 1) && is_octal(i + 2) && is_octal(i + 3)) {
      result += static_cast<char>((text[i + 1] - '0') * 64 + (text[i + 2] - '0') * 8 + (text[i + 3] - '0'));
      i += 3;
    } else {
      result += text[i];
      if (text.substr(i).starts_with("\\\\")) ++i;
    }
  }
  return result;
}

}  // namespace warpsmith::ptx
