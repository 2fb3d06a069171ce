#include "support/names.h"

#include <cxxabi.h>

#include <cstdlib>
#include <map>
#include <memory>

#include "support/error.h"
#include "support/text.h"

namespace warpsmith {
namespace {

constexpr std::string_view kAnonymous = "(anonymous namespace)::";
constexpr size_t kMostListed = 40;

// With -rdc, nvcc makes a static kernel's symbol unique by a prefix.
std::string_view without_static_prefix(std::string_view symbol) {
  const size_t mangling = symbol.starts_with("__nv_static_") ? symbol.find("__Z") : std::string_view::npos;
  return mangling == std::string_view::npos ? symbol : symbol.substr(mangling + 1);
}

bool eat(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

struct QualifiedName {
  std::string text;  // "ns::scale", without anonymous namespaces
  bool is_template = false;
};

// A kernel is never a member of a class, so its mangling starts with plain identifiers, each after its length.
// Reading just those works at any length.
QualifiedName qualified_name(std::string_view symbol) {
  std::string_view rest = without_static_prefix(symbol);
  if (!eat(rest, "_Z")) return {std::string(symbol)};
  const bool nested = eat(rest, "N");
  std::string text;
  do {
    eat(rest, "L");
    const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
    const std::optional<size_t> length = parse_number<size_t>(digits);
    if (!length || *length > rest.size() - digits.size()) break;
    const std::string_view identifier = rest.substr(digits.size(), *length);
    if (!identifier.starts_with("_GLOBAL__N")) add_to_list(text, identifier, "::");
    rest.remove_prefix(digits.size() + *length);
  } while (nested);
  return text.empty() ? QualifiedName{std::string(symbol)} : QualifiedName{text, rest.starts_with('I')};
}

// A C++ name without what people vary: spaces, the result type and anonymous namespaces.
struct Spelling {
  std::string name;       // "ns::scale"
  std::string signature;  // "<float>(float*)"

  explicit Spelling(std::string_view text) {
    text = trimmed(text);
    eat(text, "void ");
    while (!text.empty()) {
      if (eat(text, kAnonymous) || eat(text, " ")) continue;
      (signature.empty() && text[0] != '<' && text[0] != '(' ? name : signature) += text[0];
      text.remove_prefix(1);
    }
  }
};

// `wanted` is nothing, template arguments, parameters, or both.
bool signature_fits(std::string_view symbol, const std::string& wanted) {
  if (wanted.empty()) return true;
  const std::string whole = Spelling(demangled(symbol)).signature;
  return whole == wanted || whole.starts_with(wanted + '(') || whole.ends_with('>' + wanted);
}

// One a line. The symbol follows where the C++ name alone would not tell two kernels apart.
std::string list_of(std::span<const std::string_view> symbols) {
  std::vector<std::string> names;
  std::map<std::string, size_t> uses;
  for (size_t i = 0; i < std::min(symbols.size(), kMostListed); ++i) ++uses[names.emplace_back(demangled(symbols[i]))];
  std::string list;
  for (size_t i = 0; i < names.size(); ++i) {
    list += "\n  " + printable(uses[names[i]] > 1 ? fmt::format("{}: {}", names[i], symbols[i]) : names[i]);
  }
  return names.size() < symbols.size() ? fmt::format("{}\n  and {} more", list, symbols.size() - names.size()) : list;
}

}  // namespace

std::string demangled(std::string_view symbol) {
  const std::string mangling(without_static_prefix(symbol));
  if (!mangling.starts_with("_Z")) return std::string(symbol);
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(mangling.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  if (text == nullptr) {
    const QualifiedName name = qualified_name(symbol);
    return name.text == symbol ? name.text : name.text + (name.is_template ? "<...>" : "(...)");
  }
  std::string_view whole = text.get();
  eat(whole, "void ");  // only a template's mangling has the result type, which for a kernel says nothing
  return std::string(whole);
}

std::string unqualified_name(std::string_view symbol) {
  const std::string name = qualified_name(symbol).text;
  return name.substr(name.rfind(':') + 1);
}

std::vector<size_t> kernels_named(std::span<const std::string_view> symbols, std::string_view name) {
  if (const auto same = std::ranges::find(symbols, name); same != symbols.end()) {
    return {static_cast<size_t>(same - symbols.begin())};
  }
  const Spelling wanted(name);
  std::vector<size_t> exact, in_namespace;
  for (size_t i = 0; i < symbols.size(); ++i) {
    const std::string qualified = qualified_name(symbols[i]).text;
    const bool is_exact = qualified == wanted.name || "::" + qualified == wanted.name;
    if (!is_exact && !qualified.ends_with("::" + wanted.name)) continue;
    if (signature_fits(symbols[i], wanted.signature)) (is_exact ? exact : in_namespace).push_back(i);
  }
  return exact.empty() ? in_namespace : exact;
}

std::vector<size_t> find_kernels(std::span<const std::string_view> symbols, std::string_view name) {
  std::vector<size_t> found = kernels_named(symbols, name);
  if (!found.empty()) return found;
  if (symbols.empty()) fail("there is no kernel named '{}', nor any other", name);
  // Near misses come first, in case the list is cut short.
  std::vector<std::string_view> candidates(symbols.begin(), symbols.end());
  std::stable_partition(candidates.begin(), candidates.end(), [stem = Spelling(name).name](std::string_view symbol) {
    return qualified_name(symbol).text.find(stem) != std::string::npos;
  });
  fail("there is no kernel named '{}'. There {}:{}", name, symbols.size() == 1 ? "is" : "are", list_of(candidates));
}

size_t find_kernel(std::span<const std::string_view> symbols, std::string_view name, std::string_view how) {
  if (name.empty() && symbols.empty()) fail("there is no kernel");
  if (name.empty() && symbols.size() == 1) return 0;
  std::vector<std::string_view> fitting(symbols.begin(), symbols.end());
  if (!name.empty()) {
    const std::vector<size_t> found = find_kernels(symbols, name);
    if (found.size() == 1) return found[0];
    fitting.clear();
    for (const size_t index : found) fitting.push_back(symbols[index]);
  }
  fail("choose one of these {}:{}", how, list_of(fitting));
}

}  // namespace warpsmith
