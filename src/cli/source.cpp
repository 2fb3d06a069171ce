#include "cli/source.h"

#include <algorithm>
#include <cstdio>

#include "support/file.h"
#include "support/text.h"

namespace warpsmith::cli {
namespace {

constexpr size_t kExcerptWidth = 120;

std::string_view line_of(std::string_view text, uint32_t number) {
  for (text = without_byte_order_mark(text); number > 1 && !text.empty(); --number) take_line(text);
  return take_line(text);
}

// The part of a line around a column, with one plain character for each byte so that the caret lines up.
std::string excerpt(std::string_view line, Location at) {
  const size_t caret = std::min<size_t>(std::max(at.column, 1U) - 1, line.size());
  const size_t start = caret < kExcerptWidth ? 0 : caret - kExcerptWidth / 2;
  std::string shown(line.substr(start, kExcerptWidth));
  for (char& c : shown) {
    if (c < ' ' || c > '~') c = c == '\t' ? ' ' : '?';
  }
  std::string text = fmt::format("\n{:>6} | {}", at.line, shown);
  if (at.column != 0) text += fmt::format("\n{:>6} | {:>{}}", "", '^', caret - start + 1);
  return text;
}

}  // namespace

void refuse_to_replace(const std::string& input, const std::string& output) {
  if (same_file(output, input)) fail("the output '{}' would replace the input", output);
}

Source Source::read(const std::string& path) { return {path, read_file(path)}; }

std::string Source::describe(std::string_view severity, Location at, std::string_view message) const {
  std::string text = path;
  if (at.line != 0) text += fmt::format(":{}", at.line);
  if (at.line != 0 && at.column != 0) text += fmt::format(":{}", at.column);
  text += fmt::format(": {}: {}", severity, message);
  const std::string_view line = at.line == 0 ? std::string_view() : line_of(contents, at.line);
  return line.empty() ? text : text + excerpt(line, at);
}

void Source::warn(const Warning& warning) const {
  fmt::print(stderr, "{}\n", describe("warning", warning.location, warning.message));
}

}  // namespace warpsmith::cli
