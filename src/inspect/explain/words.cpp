// Instructions in plain words.
#include "inspect/explain/parts.h"
#include "support/text.h"

namespace warpsmith::inspect {
namespace {

using ptx::Modifier;
using ptx::Opcode;

std::string_view action(Opcode opcode) {
  switch (opcode) {
#define WORDS(name, text) \
  case Opcode::name:      \
    return text;
#include "inspect/explain/ptx_words.def"
#undef WORDS
  }
  return {};
}

std::string type_words(ptx::Type type) {
  const std::string_view name = ptx::name_of(type);
  const bool paired = name.ends_with("x2");
  const unsigned bits = ptx::bits_of(type) / (paired ? 2 : 1);
  const char* pairs = paired ? "pairs of " : "";
  switch (ptx::kind_of(type)) {
    case ptx::TypeKind::Predicate: return "predicates";
    case ptx::TypeKind::Bits: return fmt::format("{} untyped bits", bits);
    case ptx::TypeKind::Unsigned: return fmt::format("{}unsigned {}-bit integers", pairs, bits);
    case ptx::TypeKind::Signed: return fmt::format("{}signed {}-bit integers", pairs, bits);
    case ptx::TypeKind::Float:
      return name[0] == 'f' ? fmt::format("{}{}-bit floats", pairs, bits)
                            : fmt::format("{}{} floats", pairs, name.substr(0, name.size() - (paired ? 2 : 0)));
    default: return std::string(name);
  }
}

constexpr std::pair<Modifier, std::string_view> kModifiers[] = {
    {Modifier::Global, "in global memory"},
    {Modifier::Shared, "in the block's shared memory"},
    {Modifier::SharedCta, "in the block's shared memory"},
    {Modifier::SharedCluster, "in the shared memory of any block of the cluster"},
    {Modifier::Local, "in the thread's own memory"},
    {Modifier::Const, "in constant memory"},
    {Modifier::Param, "among the parameters"},
    {Modifier::To, "from the generic address"},
    {Modifier::V2, "two at once"},
    {Modifier::V4, "four at once"},
    {Modifier::V8, "eight at once"},
    {Modifier::Rn, "rounding to the nearest"},
    {Modifier::Rz, "rounding toward zero"},
    {Modifier::Rm, "rounding down"},
    {Modifier::Rp, "rounding up"},
    {Modifier::Rni, "rounding to the nearest whole number"},
    {Modifier::Rzi, "dropping the fraction"},
    {Modifier::Rmi, "rounding down to a whole number"},
    {Modifier::Rpi, "rounding up to a whole number"},
    {Modifier::Approx, "approximately"},
    {Modifier::Full, "approximately, over the full range"},
    {Modifier::Ftz, "taking subnormal numbers as zero"},
    {Modifier::Sat, "clamping the result"},
    {Modifier::Satfinite, "clamping to the finite range"},
    {Modifier::Relu, "raising negative results to zero"},
    {Modifier::Wide, "with a result twice as wide"},
    {Modifier::Cc, "keeping the carry"},
    {Modifier::Nc, "through the read-only cache"},
    {Modifier::Cg, "caching only in L2"},
    {Modifier::L1EvictFirst, "to be evicted early"},
    {Modifier::L1EvictLast, "to be evicted late"},
    {Modifier::Volatile, "never merged or dropped"},
    {Modifier::Relaxed, "coherently, but ordering nothing else"},
    {Modifier::Acquire, "before any later access"},
    {Modifier::Release, "after all earlier accesses"},
    {Modifier::AcqRel, "after all earlier accesses and before later ones"},
    {Modifier::Gpu, "as seen by the whole GPU"},
    {Modifier::Sys, "as seen by the host and other GPUs too"},
    {Modifier::Aligned, "with all of the warp's threads together"},
    {Modifier::Uni, "the same way in all threads"},
    {Modifier::Trans, "transposed"},
    {Modifier::Up, "from a lower lane"},
    {Modifier::Down, "from a higher lane"},
    {Modifier::Bfly, "from the lane whose number differs in the given bits"},
    {Modifier::Idx, "from the given lane"},
    {Modifier::Ballot, "as a bit for each thread"},
    {Modifier::Add, "by adding"},
    {Modifier::Cas, "if it holds the expected value"},
    {Modifier::Exch, "by swapping"},
};

std::string_view comparison_words(ptx::Comparison comparison) {
  constexpr std::string_view kWords[] = {
      "",          "=",        "!=",        "<",        "<=",        ">",      ">=",   "= or NaN",
      "!= or NaN", "< or NaN", "<= or NaN", "> or NaN", ">= or NaN", "no NaN", "a NaN"};
  return kWords[static_cast<size_t>(comparison)];
}

}  // namespace

std::string describe(const ptx::Spelling& spelling) {
  std::string text(action(spelling.opcode));
  if (spelling.opcode == Opcode::Cvt) {
    text = fmt::format("Converts {} to {}", type_words(spelling.types[1]), type_words(spelling.types[0]));
  } else if (!spelling.types.empty()) {
    text += ": " + type_words(spelling.types[spelling.types.size() > 1 ? 1 : 0]);
  }
  if (spelling.shape.k != 0) {
    const auto [m, n, k] = spelling.shape;
    text += fmt::format(", {}x{} by {}x{}", m, k, k, n);
  }
  if (spelling.comparison != ptx::Comparison::None) {
    text += fmt::format(", testing for {}", comparison_words(spelling.comparison));
  } else if (spelling.has(Modifier::Lo) || spelling.has(Modifier::Hi)) {
    text += spelling.has(Modifier::Lo) ? ", keeping the low half" : ", keeping the high half";
  }
  for (const Modifier modifier : spelling.modifiers) {
    const auto* found = std::ranges::find(kModifiers, modifier, &std::pair<Modifier, std::string_view>::first);
    const bool in_action =
        spelling.spaces.size() > 1 && found != std::end(kModifiers) && found->second.starts_with("in ");
    if (found != std::end(kModifiers) && !in_action) text += fmt::format(", {}", found->second);
  }
  return text;
}

std::string_view describe(isa::Op op) {
  switch (op) {
#define WORDS(name, text) \
  case isa::Op::name:     \
    return text;
#include "inspect/explain/sass_words.def"
#undef WORDS
  }
  return {};
}

std::string describe(const isa::Control& control) {
  std::string text;
  for (unsigned board = 0; (control.wait_mask >> board) != 0; ++board) {
    if ((control.wait_mask >> board & 1) != 0)
      text += fmt::format("{}{}", text.empty() ? "First waits for scoreboard " : ", ", board);
  }
  if (!text.empty()) text += ". ";
  if (control.write_scoreboard != isa::kNoScoreboard) {
    text += fmt::format("Holds scoreboard {} until its result arrives. ", control.write_scoreboard);
  }
  if (control.read_scoreboard != isa::kNoScoreboard) {
    text += fmt::format("Holds scoreboard {} until it has read its operands. ", control.read_scoreboard);
  }
  return text + fmt::format("The warp goes on after {}.", count_of(std::max<unsigned>(control.stall, 1), "cycle"));
}

}  // namespace warpsmith::inspect
