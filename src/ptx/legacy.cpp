#include "ptx/legacy.h"

#include <algorithm>

#include "ptx/classify.h"

namespace warpsmith::ptx {
namespace {

// sm_1x flushes every subnormal .f32.
bool flushes(const Spelling& spelling, Level level) {
  using enum Opcode;
  constexpr Opcode kFlushing[] = {Add, Sub,  Mul,   Mad, Div, Abs, Neg, Min, Max,
                                  Rcp, Sqrt, Rsqrt, Sin, Cos, Lg2, Ex2, Setp};
  if (level.sm >= 20 || spelling.types.empty()) return false;
  if (spelling.opcode == Set || spelling.opcode == Slct) return spelling.types.back() == Type::F32;
  if (spelling.opcode != Cvt)
    return spelling.type() == Type::F32 && std::ranges::count(kFlushing, spelling.opcode) != 0;
  if (level.version <= 14 && bits_of(spelling.type()) == 64) return false;
  return spelling.type() == Type::F32 || spelling.types.back() == Type::F32;
}

}  // namespace

void spell_out(Spelling& spelling, Level& level, std::forward_list<std::string>& texts, Location at) {
  std::string text(spelling.text);
  if (flushes(spelling, level) && !spelling.has(Modifier::Ftz)) text += ".ftz";
  if (spelling.opcode == Opcode::Mad && spelling.type() == Type::F32 && spelling.rounding == Rounding::None) {
    text += ".rn";
    level |= {20, 20};
  }
  if (text != spelling.text) spelling = classify(texts.emplace_front(std::move(text)), at);
}

}  // namespace warpsmith::ptx
