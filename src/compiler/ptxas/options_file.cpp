#include "compiler/ptxas/options_file.h"

#include <cctype>
#include <utility>

#include "support/error.h"
#include "support/file.h"
#include "support/text.h"

namespace warpsmith::compiler::ptxas {

std::vector<std::string> read_options_file(const std::string& path) {
  const std::string text = read_file(path);
  std::vector<std::string> words;
  std::string word;
  bool quoted = false;
  bool escaped = false;
  for (const char letter : without_byte_order_mark(text)) {
    if (std::exchange(escaped, false)) {
      word += letter;
      continue;
    }
    if (letter == '\\') {
      escaped = true;
    } else if (letter == '"') {
      quoted = !quoted;
    } else if (quoted || std::isspace(static_cast<unsigned char>(letter)) == 0) {
      word += letter;
    } else if (!word.empty()) {
      words.push_back(std::exchange(word, {}));
    }
  }
  if (quoted) fail("The options file '{}' has an unclosed quote", path);
  if (!word.empty()) words.push_back(std::move(word));
  return words;
}

}  // namespace warpsmith::compiler::ptxas
