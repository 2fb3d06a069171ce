#include "jit/outline.h"

#include <algorithm>
#include <unordered_set>

#include "jit/digest.h"
#include "support/text.h"

namespace warpsmith::jit {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";
constexpr size_t kMaxStemLength = 100;
constexpr size_t kHashLength = 8;

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$' || c == '%';
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

// Gives the next name, directive, opcode or single character, past blanks, comments and strings. Empty at the end.
std::string_view take_token(std::string_view& text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
    const std::string_view end = text.starts_with("//")   ? "\n"
                                 : text.starts_with("/*") ? "*/"
                                 : text.starts_with('"')  ? "\""
                                                          : "";
    if (end.empty()) break;
    const size_t at = text.find(end, end.size());
    text.remove_prefix(at == std::string_view::npos ? text.size() : at + end.size());
  }
  size_t length = 0;
  while (length < text.size() && (is_name_character(text[length]) || (length == 0 && text[0] == '.'))) ++length;
  const std::string_view token = text.substr(0, std::max<size_t>(length, 1));
  text.remove_prefix(token.size());
  return token;
}

// The function that a declaration or a call names: the first name outside parentheses.
std::string_view take_function_name(std::string_view& text) {
  int depth = 0;
  for (std::string_view token; !(token = take_token(text)).empty();) {
    depth += token == "(" ? 1 : token == ")" ? -1 : 0;
    if (depth == 0 && is_name_character(token[0])) return token;
  }
  return {};
}

}  // namespace

std::vector<std::string_view> kernel_names(std::string_view ptx) {
  // It looks for the y of .entry, a rare letter in PTX, since memchr is many times faster than a search for a word.
  constexpr std::string_view kEntry = ".entry";
  std::vector<std::string_view> names;
  std::unordered_set<std::string_view> seen;
  size_t checked = 0;  // up to here, `in_comment` is known
  bool in_comment = false;
  for (size_t at = 0; (at = ptx.find(kEntry.back(), at)) != std::string_view::npos;) {
    if (!ptx.substr(0, ++at).ends_with(kEntry) || ptx.find_first_not_of(kBlanks, at) == at) continue;
    std::string_view line = ptx.substr(checked, at - checked);
    if (const size_t end = line.rfind('\n'); end != std::string_view::npos) {
      line.remove_prefix(end);
      in_comment = false;
    }
    in_comment |= line.find("//") != std::string_view::npos;
    checked = at;
    const std::string_view rest = ptx.substr(std::min(ptx.find_first_not_of(kBlanks, at), ptx.size()));
    const std::string_view name(rest.begin(), std::ranges::find_if_not(rest, is_name_character));
    if (!in_comment && !name.empty() && seen.insert(name).second) names.push_back(name);
  }
  return names;
}

std::string_view target_of(std::string_view ptx) {
  for (std::string_view token; !(token = take_token(ptx)).empty();) {
    if (token == ".target") return take_token(ptx);
  }
  return {};
}

// PTX declares a function before any use of it.
bool uses_function_pointers(std::string_view ptx) {
  if (ptx.find(".func") == std::string_view::npos && ptx.find(".callprototype") == std::string_view::npos) return false;
  std::unordered_set<std::string_view> functions;
  for (std::string_view token; !(token = take_token(ptx)).empty();) {
    if (token == ".func") functions.insert(take_function_name(ptx));
    if (token == "call") take_function_name(ptx);
    if (token == ".callprototype" || functions.contains(token)) return true;
  }
  return false;
}

std::string stable_name(std::string_view ptx, const compiler::Options& options) {
  std::string code;
  for (std::string_view line : split(ptx, "\n")) {
    line = trimmed(line.substr(0, line.find("//")));
    if (!line.empty() && !line.starts_with(".file") && !line.starts_with(".b")) (code += line) += '\n';
  }
  const std::string choices = fmt::format("{} {} {}", options.opt_level, options.fmad, options.max_registers);
  const std::vector<std::string_view> kernels = kernel_names(ptx);
  return fmt::format("{}-{}", kernels.empty() ? "module" : kernels[0].substr(0, kMaxStemLength),
                     digest({code, choices}).substr(0, kHashLength));
}

}  // namespace warpsmith::jit
