#include "stress/any_arithmetic.h"

#include <map>
#include <regex>

#include "ptx/samples.h"

namespace warpsmith::stress {
namespace {

// That of a program's header. Newer forms would stop ptxas, which is the only judge of these programs.
constexpr ptx::Level kLevel{.version = 87, .sm = 90, .specific = true};

// Selection makes one instruction of two whose results share a word.
constexpr const char* kHalfPair =
    "mov.b32 {$h1, $h2}, $r; mov.b32 {$h3, $h4}, $r; $1<fma.rn.f16|fma.rn.bf16|fma.rn.ftz.sat.f16> $h5, <$h1|$h2>, "
    "$h3, "
    "<$h|$h1>; $1 $h6, <$h1|$h2>, <$h3|$h4|$h>, <$h|$h2>; mov.b32 $r, {$h5, $h6};";

// Two integers that may each be a byte, and may be read as another type than they were extended for. It has no
// bfe.s32, since ptxas 13.0 converts that byte as signed even for .u32.
constexpr const char* kBytePair =
    "$(count 2..2) $(each <cvt.<s32.s8|u32.u8|s32.s16> $r1#, $r|shr.<s|u>32 $r1#, $r, <24|24|23>|"
    "bfe.u32 $r1#, $r, $[0..24/8], <8|8|9>|ld.global.<s|u>8 $r1#, [%in+$[0..63]]|"
    "prmt.b32 $r1#, $r, $R, <0x8880|0x9991|0x44d5|0x4442|0x9880|$[0..65535]>>;)"
    "cvt$1<.rn|.rz|.rm|.rp>.f16$2<.s8|.u8|.s16|.s16|.u16|.s32|.u32> $h1, $r10; cvt$1.f16$2 $h2, $r11;"
    "mov.b32 $r, {$h1, $h2};";

std::vector<std::vector<std::string>> make_recipes() {
  // Floating point and conversions are where one instruction's modifiers fold into the next.
  const std::regex wanted(R"(^(cvt\.|testp|copysign|(\w+)(?=\S*\.b?f(16|32|64))).*)");
  const std::regex unwanted(R"(\[|%b128|%b8|^(mov|mma|wmma|wgmma|createpolicy))");
  const std::pair<std::regex, const char*> pools[] = {
      {std::regex(R"(%[bsu]16_\d+)"), "$$h"}, {std::regex(R"(%[bsu]32_\d+)"), "$$r"},
      {std::regex(R"(%[bsu]64_\d+)"), "$$d"}, {std::regex(R"(%f32_\d+)"), "$$f"},
      {std::regex(R"(%f64_\d+)"), "$$g"},     {std::regex(R"(\|%pred_\d+)"), "|$$p1"},
      {std::regex(R"(%pred_\d+)"), "$$p"}};
  std::map<std::string, std::vector<std::string>> by_opcode;
  for (std::string line : ptx::sample_instructions(24, kLevel)) {
    if (!std::regex_match(line, wanted) || std::regex_search(line, unwanted)) continue;
    for (const auto& [pattern, blank] : pools) line = std::regex_replace(line, pattern, blank);
    const char* guard = line.starts_with("testp") ? "" : "$? ";  // ptxas 13.0 loses the guard of testp
    by_opcode[line.substr(0, line.find('.'))].push_back(guard + line);
  }
  std::vector<std::vector<std::string>> recipes;
  for (const auto& [opcode, lines] : by_opcode) {
    const bool is_common = opcode == "cvt" || opcode == "neg" || opcode == "abs" || opcode == "add" || opcode == "mul";
    recipes.insert(recipes.end(), opcode == "cvt" ? 8 : is_common ? 2 : 1, lines);
  }
  recipes.push_back({kHalfPair});
  recipes.push_back({kBytePair});
  return recipes;
}

}  // namespace

const std::vector<std::vector<std::string>>& any_arithmetic() {
  static const auto kRecipes = make_recipes();
  return kRecipes;
}

}  // namespace warpsmith::stress
