#include "assembly/statement.h"

#include "support/text.h"

namespace warpsmith::assembly {

std::string without_comments(std::string_view text) {
  std::string out(text);
  for (size_t i = 0; i < out.size(); ++i) {
    if (out[i] == '\r') out[i] = out[i + 1] == '\n' ? ' ' : '\n';
  }
  const auto blank = [&out](size_t from, size_t to) {
    std::replace_if(
        out.data() + from, out.data() + to, [](char c) { return c != '\n'; }, ' ');
  };
  blank(0, text.size() - without_byte_order_mark(text).size());
  for (size_t i = 0; i < out.size(); ++i) {
    if (out[i] == '"') {
      i = std::min(out.find_first_of("\"\n", i + 1), out.size());
    } else if (out[i] == '/' && out[i + 1] == '/') {
      blank(i, std::min(out.find('\n', i), out.size()));
    } else if (out[i] == '/' && out[i + 1] == '*') {
      const size_t close = out.find("*/", i + 2);
      if (close == std::string::npos) {
        fail({static_cast<uint32_t>(1 + std::count(out.data(), out.data() + i, '\n'))}, "this comment never ends");
      }
      blank(i, close + 2);
    }
  }
  return out;
}

std::string_view Statement::rest() {
  while (next_ < text_.size() && (text_[next_] == ' ' || text_[next_] == '\t')) ++next_;
  return text_.substr(next_);
}

std::string_view Statement::peek_word() {
  const std::string_view ahead = rest();
  return {ahead.begin(), std::find_if_not(ahead.begin(), ahead.end(), is_name_character)};
}

bool Statement::done() { return rest().empty(); }

void Statement::end() {
  if (!done()) fail(here(), "expected the end of the line");
}

Location Statement::here() {
  rest();
  return {line_, static_cast<uint32_t>(next_ + 1)};
}

bool Statement::eat(char punctuation) {
  if (!rest().starts_with(punctuation)) return false;
  ++next_;
  return true;
}

void Statement::expect(char punctuation) {
  if (!eat(punctuation)) fail(here(), "expected `{}`", punctuation);
}

bool Statement::flag(std::string_view word) {
  if (peek_word() != word) return false;
  next_ += word.size();
  return true;
}

bool Statement::key(std::string_view word) {
  if (!flag(word)) return false;
  expect('=');
  return true;
}

std::optional<Token> Statement::label() {
  const std::string_view name = peek_word();
  if (name.empty() || !rest().substr(name.size()).starts_with(':')) return std::nullopt;
  const Token token = word();
  expect(':');
  return token;
}

std::optional<Token> Statement::reference(std::string* function) {
  if (!eat('`')) return std::nullopt;
  expect('(');
  const Token token = word();
  if (function != nullptr && flag("in")) *function = name();
  expect(')');
  return token;
}

bool Statement::at_directive() { return rest().starts_with('.'); }

Token Statement::word() {
  const Token token{peek_word(), here()};
  if (token.text.empty()) fail(token.at, "expected a name");
  next_ += token.text.size();
  return token;
}

Token Statement::until(char end) {
  const Token token{rest().substr(0, rest().find(end)), here()};
  next_ += token.text.size();
  expect(end);
  return token;
}

std::string Statement::name() {
  if (!eat('"')) return std::string(word().text);
  std::string text;
  for (; next_ < text_.size() && text_[next_] != '"'; ++next_) {
    auto byte = static_cast<uint8_t>(text_[next_]);
    if (byte == '\\') {
      const std::string_view escape = text_.substr(next_, 4);
      const auto code =
          escape.size() == 4 && escape[1] == 'x' ? parse_number<uint8_t>(escape.substr(2), 16) : std::nullopt;
      if (!code) fail(here(), "the only escape is \\xNN; a backslash is \\x5c");
      byte = *code;
      next_ += 3;
    }
    if (byte == 0) fail(here(), "a name cannot hold a zero byte");
    text += static_cast<char>(byte);
  }
  expect('"');
  return text;
}

uint64_t Statement::number(uint64_t limit) {
  const std::string_view digits = peek_word();
  const std::optional<uint64_t> value = parse_integer(digits);
  if (!value || *value > limit) fail(here(), "expected a number from 0 to {}", limit);
  next_ += digits.size();
  return *value;
}

int64_t Statement::signed_number() {
  const bool negative = eat('-');
  const uint64_t magnitude = number(uint64_t{INT64_MAX} + (negative ? 1 : 0));
  return static_cast<int64_t>(negative ? -magnitude : magnitude);
}

uint32_t Statement::choice(std::span<const Name> names, uint32_t limit) {
  std::string list;
  for (const Name& name : names) {
    if (flag(name.text)) return name.value;
    add_to_list(list, name.text);
  }
  if (!rest().starts_with('0')) fail(here(), "expected one of {}", list);
  return number32(limit);
}

}  // namespace warpsmith::assembly
