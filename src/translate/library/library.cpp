// Finds a function in the library's text, by an index that the C++ compiler builds.
//
// A function starts with `.func` at the start of a line, and names its results. It may call only functions above it.
// What gets parsed runs from the first function that it needs down to its own end, so keep callees close.
#include <algorithm>

#include "ptx/parse.h"
#include "translate/families.h"

namespace warpsmith::translate {
namespace {

constexpr char kCharacters[] =
#include "library_text.inc"
    ;
constexpr std::string_view kText(kCharacters, sizeof kCharacters - 1);

struct Entry {
  uint32_t name = 0, name_size = 0;  // offsets rather than pointers: the table needs no relocation
  uint32_t begin = 0, end = 0;

  constexpr bool is(std::string_view wanted) const { return kText.substr(name, name_size) == wanted; }
};

// The name that follows the next list of results.
constexpr std::string_view name_after(size_t position) {
  const size_t first = kText.find_first_not_of(", ", kText.find(')', position) + 1);
  return kText.substr(first, kText.find_first_of("(,", first) - first);
}

constexpr auto kIndex = [] {
  InplaceVector<Entry, 64> index;
  for (size_t line = 0; line < kText.size(); line = kText.find('\n', line) + 1) {
    const std::string_view rest = kText.substr(line);
    if (rest.starts_with(".func")) {
      const std::string_view name = name_after(line);
      index.push_back({static_cast<uint32_t>(name.data() - kText.data()), static_cast<uint32_t>(name.size()),
                       static_cast<uint32_t>(line)});
    } else if (rest.starts_with("  call ")) {
      for (const Entry& callee : index) {
        if (callee.is(name_after(line))) index.back().begin = std::min(index.back().begin, callee.begin);
      }
    } else if (rest.starts_with("}")) {
      index.back().end = static_cast<uint32_t>(line + 1);
    }
  }
  return index;
}();

}  // namespace

ptx::Module parse_library(std::string_view name) {
  const Entry* entry = std::find_if(kIndex.begin(), kIndex.end(), [&](const Entry& e) { return e.is(name); });
  if (entry == kIndex.end()) fail(Location{}, "the library has no function {}", name);
  return ptx::parse(kText.substr(entry->begin, entry->end - entry->begin), {.library = true});
}

}  // namespace warpsmith::translate
