// The tables of docs/reference/ir.md are made from ops.def and flags.def. With WARPSMITH_UPDATE set, this writes them.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "ir/ops.h"
#include "support/file.h"
#include "support/text.h"

namespace warpsmith::ir {
namespace {

std::string code(std::string_view words) {
  std::string list;
  for (const std::string_view word : split(words, " ")) add_to_list(list, fmt::format("`{}`", word), " ");
  return list;
}

template <typename Set>
std::string members(Set set, std::string_view names) {
  std::string list;
  for (unsigned bit = 0; !names.empty(); ++bit) {
    const std::string_view name = take_until(names, '|');
    if ((set.bits() >> bit & 1) != 0) add_to_list(list, name);
  }
  return list;
}

std::string states(States set) {
  return set == state::kAll ? "all" : members(set, "global|shared|local|read-only|order|tensor|its space");
}

std::string describe(Op op) {
  const Effects effects = declared_effects(op).effects;
  std::string text;
  if (!effects.reads.empty()) add_to_list(text, "reads " + states(effects.reads), "; ");
  if (!effects.writes.empty()) add_to_list(text, "writes " + states(effects.writes), "; ");
  if (!effects.flags.empty())
    add_to_list(text, members(effects.flags, "convergent|aligned|polls|blocks|boundary|unbounded|yields"), "; ");
  return text;
}

std::string tables() {
  std::string text;
#define SECTION(title)   \
  text += "\n### " title \
          "\n\n| Operation | Operands | Results | Attributes | Effects | Meaning |\n|---|---|---|---|---|---|\n";
#define OP(name, spelling, kind, properties, operands, results, attributes, effects, meaning)         \
  text += fmt::format("| `{}` | {} | {} | {} | {} | {} |\n", spelling, code(operands), code(results), \
                      code(attributes), describe(Op::name), meaning);
#include "ir/ops.def"
  text += "\n## Flags\n\n| Flag | Meaning |\n|---|---|\n";
#define FLAG(name, spelling, meaning) text += "| `" spelling "` | " meaning " |\n";
#include "ir/flags.def"
  return text;
}

TEST(Manual, HasTheTablesOfOperationsAndFlags) {
  constexpr std::string_view kMark = "<!-- The rest is generated: see tests/ir/manual_test.cpp. -->\n";
  const std::string path = WARPSMITH_SOURCE_DIR "/docs/reference/ir.md", page = read_file(path);
  ASSERT_NE(page.find(kMark), std::string::npos);
  const std::string wanted = page.substr(0, page.find(kMark) + kMark.size()) + tables();
  if (std::getenv("WARPSMITH_UPDATE") != nullptr) write_file(path, wanted);
  EXPECT_TRUE(read_file(path) == wanted) << "docs/reference/ir.md is stale: run WARPSMITH_UPDATE=1 build/tests/test_ir";
}

TEST(Operations, HaveDistinctNames) {
  for (size_t i = 0; i < kOpCount; ++i) {
    for (size_t k = 0; k < i; ++k) EXPECT_NE(name_of(static_cast<Op>(i)), name_of(static_cast<Op>(k)));
  }
}

// Function::effects() does not look these up, and passes keep their operands in Inst::args.
TEST(Operations, ThatTheOptimiserKnowsArePureAndSmall) {
  for (size_t i = 0; i < kOpCount; ++i) {
    const auto op = static_cast<Op>(i);
    if (is_opaque(op) || op == Op::Sample) continue;
    EXPECT_TRUE(declared_effects(op).effects.pure()) << name_of(op);
    EXPECT_LE(operand_slots(op).size(), 3U) << name_of(op);
    EXPECT_EQ(result_slots(op).size(), 1U) << name_of(op);
  }
}

}  // namespace
}  // namespace warpsmith::ir
