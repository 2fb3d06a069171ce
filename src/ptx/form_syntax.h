// Reads the notation of the table of forms, while compiling. A mistake in the table fails the build.
//
//   "add|sub  RND? ftz? f32 @2.0/20 : out A, A, A"_form
//
// Before the colon come the opcodes, then groups of modifiers. Each group gives alternatives, and `?` makes it
// optional. A word in capitals stands for a list in kWordLists. Modifiers may be written in any order, except that
// types, state spaces and matrix layouts keep theirs. `@7.8/90` is the PTX version and target that the form needs, or,
// straight after a word, that the word needs.
//
// After the colon come the operands, each described by some of these words:
//
//   A B C D, 2A, u32     its type: the instruction's first to fourth, the first at twice the width, or a named one
//   *4 *vec *dim ...     a vector, of a length given or looked up in kLengths
//   [1] [2] [shared]     an address in the instruction's first or second state space, or in a named one
//   indexed              [handle, coordinates]; the type and length are those of the coordinates
//   label, targets       a label; the name of a .branchtargets list
//   0..15, 24..256/8     the values that a constant may have, and their step
//   bit, sign            a constant that is 0 or 1; one that is -1 or 1
//   size                 a .u32 that, if constant, is a multiple of 16
//   if=BOOL              present only with one of those modifiers
//   out, opt, ...        see kFlags
#pragma once

#include "ptx/form.h"
#include "ptx/word_table.h"

namespace warpsmith::ptx::syntax {

template <typename Value>
struct Named {
  std::string_view name;
  Value value;
};

inline constexpr Named<std::string_view> kWordLists[] = {
    {"BITS", "b16|b32|b64"},
    {"INT", "u16|u32|u64|s16|s32|s64"},
    {"INT32", "u32|s32"},
    {"INT32_64", "u32|s32|u64|s64"},
    {"ANYINT", "u8|u16|u32|u64|s8|s16|s32|s64"},
    {"HALF", "f16|f16x2"},
    {"BHALF", "bf16|bf16x2"},
    {"FP8", "e4m3|e5m2"},
    {"MEMTYPE", "b8|b16|b32|b64|b128|u8|u16|u32|u64|s8|s16|s32|s64|f32|f64"},
    {"RND", "rn|rz|rm|rp"},
    {"IRND", "rni|rzi|rmi|rpi"},
    {"ORDER", "eq|ne|lt|le|gt|ge"},
    {"UORDER", "eq|ne|lt|le|gt|ge|lo|ls|hi|hs"},
    {"FORDER", "eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan"},
    {"BOOL", "and|or|xor"},
    {"SCOPE", "cta|cluster|gpu|sys"},
    {"SHARED", "shared|shared::cta"},
    {"ANYSHARED", "shared|shared::cta|shared::cluster"},
    {"EVICT", "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate"},
    {"PREFETCH", "L2::64B|L2::128B|L2::256B"},
    {"HINT", "L2::cache_hint"},
    {"MULTICAST", "multicast::cluster|multicast::cluster::16b"},
    {"TX", "mbarrier::complete_tx::bytes"},
    {"L2EVICT", "L2::evict_last|L2::evict_normal|L2::evict_first|L2::evict_unchanged"},
    {"ATOMSEM", "relaxed|acquire|release|acq_rel"},
    {"SP", "sp|sp::ordered_metadata"},
    {"DIM", "1d|2d|3d|4d|5d"},
    {"LAYOUT", "row|col"},
};

inline constexpr Named<int> kFlags[] = {
    {"out", OperandForm::kWritten},
    {"inout", OperandForm::kWritten | OperandForm::kAlsoRead},
    {"opt", OperandForm::kOptional},                      // may be left out
    {"sink", OperandForm::kSink},                         // may be _
    {"_", OperandForm::kSink | OperandForm::kSinkOnly},   // must be _
    {"wide", OperandForm::kWider},                        // may be a register wider than its type
    {"reg", OperandForm::kNoImmediate},                   // may not be a constant
    {"imm", OperandForm::kImmediateOnly},                 // must be a constant
    {"pow2", OperandForm::kPowerOfTwo},                   // ... that is a power of two
    {"symbol", OperandForm::kSymbol},                     // may be the address of a variable or function
    {"special", OperandForm::kSpecial},                   // may be a special register
    {"neg", OperandForm::kNegatable},                     // may be -a; any source predicate may be !p
    {"sel", OperandForm::kSelector},                      // may have a video selector
    {"|p?", OperandForm::kPair},                          // may be d|p
    {"|p", OperandForm::kPair | OperandForm::kPairOnly},  // must be d|p
};

inline constexpr Named<OperandForm::Length> kLengths[] = {
    {"*vec", OperandForm::Length::Vector},         // of .v4
    {"*dim", OperandForm::Length::Dimensions},     // of .3d
    {"*im2col", OperandForm::Length::Im2col},      // two fewer
    {"*coord", OperandForm::Length::Coordinates},  // of a texture's or surface's geometry
    {"*offset", OperandForm::Length::Offsets},     // ... without the layer and sample
    {"*x", OperandForm::Length::Matrices},         // of .x4
    {"*a", OperandForm::Length::MatrixA},          // a thread's share of a matrix, packed into registers
    {"*b", OperandForm::Length::MatrixB},         {"*c", OperandForm::Length::MatrixC},
};

template <typename Value, size_t Count>
constexpr std::optional<Value> look_up(const Named<Value> (&table)[Count], std::string_view name) {
  for (const Named<Value>& row : table) {
    if (row.name.size() == name.size() && row.name == name) return row.value;
  }
  return std::nullopt;
}

// Removes the text up to the first `separator`, and gives it.
constexpr std::string_view cut(std::string_view& text, char separator) {
  const char* letters = text.data();
  const size_t size = text.size();
  size_t end = 0;
  while (end < size && letters[end] != separator) ++end;
  text.remove_prefix(end + (end < size ? 1 : 0));
  return {letters, end};
}

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Removes a number and whatever stands before it.
constexpr int cut_number(std::string_view& text) {
  int value = 0;
  while (!text.empty() && !is_digit(text[0])) text.remove_prefix(1);
  for (; !text.empty() && is_digit(text[0]); text.remove_prefix(1)) value = value * 10 + (text[0] - '0');
  return value;
}

constexpr Level read_level(std::string_view text) {
  const int major = cut_number(text);
  const int minor = cut_number(text);
  const int sm = cut_number(text);
  return {static_cast<uint8_t>(major * 10 + minor), static_cast<uint8_t>(sm), text == "a"};
}

constexpr Shape read_shape(std::string_view text) {
  const auto next = [&text] { return static_cast<uint16_t>(cut_number(text)); };
  const bool any_n = text.starts_with("m64nN");
  return {next(), any_n ? uint16_t{0} : next(), next()};
}

constexpr void add_alternatives(Form& form, std::string_view alternatives) {
  while (!alternatives.empty()) {
    std::string_view level = cut(alternatives, '|');
    const std::string_view word = cut(level, '@');
    if (const auto modifier = kModifiers.find(word)) {
      form.words.push_back(*modifier);
      if (!level.empty()) form.word_needs.push_back({*modifier, read_level(level)});
    } else if (word[0] == 'm' && is_digit(word[1])) {
      if (form.shapes.empty()) form.words.push_back(Modifier::Shape);
      form.shapes.push_back(read_shape(word));
    } else {
      std::string_view list = look_up(kWordLists, word).value();
      while (!list.empty()) form.words.push_back(kModifiers.find(cut(list, '|')).value());
    }
  }
}

constexpr void add_group(Form& form, std::string_view group) {
  const bool optional = group.back() == '?';
  add_alternatives(form, group.substr(0, group.size() - (optional ? 1 : 0)));
  const uint64_t bit = uint64_t{1} << (form.words.size() - 1);
  form.last |= bit;
  if (optional) form.optional |= bit;
}

constexpr void describe_address(OperandForm& operand, std::string_view space) {
  operand.kind = OperandForm::Kind::Address;
  if (is_digit(space[0])) {
    operand.source = static_cast<OperandForm::Source>(space[0] - '0');
  } else if (space != "generic") {
    operand.space = as_space(kModifiers.find(space).value()).value();
  }
}

constexpr void describe_range(OperandForm& operand, std::string_view text) {
  const int sign = text[0] == '-' ? -1 : 1;
  operand.least = static_cast<int16_t>(sign * cut_number(text));
  operand.most = static_cast<uint16_t>(cut_number(text));
  operand.step = static_cast<uint8_t>(text.empty() ? 1 : cut_number(text));
}

constexpr void describe(OperandForm& operand, std::string_view word) {
  if (word.size() == 1 && word[0] >= 'A' && word[0] <= 'D') {
    operand.source = static_cast<OperandForm::Source>(word[0] - 'A' + 1);
  } else if (word == "2A") {
    operand.source = OperandForm::Source::Doubled;
  } else if (word[0] == '[') {
    describe_address(operand, word.substr(1, word.size() - 2));
  } else if (word[0] == '*') {
    operand.length = is_digit(word[1]) ? OperandForm::Length::Fixed : look_up(kLengths, word).value();
    if (is_digit(word[1])) operand.count = static_cast<uint8_t>(cut_number(word));
  } else if (is_digit(word[0]) || word[0] == '-') {
    describe_range(operand, word);
  } else if (const auto flags = look_up(kFlags, word)) {
    operand.flags |= static_cast<uint16_t>(*flags);
  } else if (word.starts_with("if=")) {
    std::string_view list = look_up(kWordLists, word.substr(3)).value_or(word.substr(3));
    while (!list.empty()) operand.conditions.push_back(kModifiers.find(cut(list, '|')).value());
  } else if (word == "size") {
    operand.type = Type::U32;
    operand.step = 16;
  } else if (word == "bit" || word == "sign") {
    operand.flags |= OperandForm::kImmediateOnly;
    operand.type = Type::S32;
    describe_range(operand, word == "bit" ? "0..1" : "-1..1/2");
  } else if (word == "indexed") {
    operand.kind = OperandForm::Kind::Indexed;
  } else if (word == "label" || word == "targets") {
    operand.kind = word == "label" ? OperandForm::Kind::Label : OperandForm::Kind::Targets;
  } else {
    operand.type = as_type(kModifiers.find(word).value());
  }
}

consteval Form operator""_form(const char* letters, size_t size) {
  std::string_view text(letters, size);
  Form form;
  for (std::string_view names = cut(text, ' '); !names.empty();) {
    form.opcodes.push_back(kOpcodes.find(cut(names, '|')).value());
  }
  for (std::string_view group; !text.empty() && (group = cut(text, ' ')) != ":";) {
    if (group.starts_with('@')) {
      form.need = read_level(group);
    } else if (!group.empty()) {
      add_group(form, group);
    }
  }
  while (!text.empty()) {
    OperandForm operand;
    for (std::string_view words = cut(text, ','); !words.empty();) {
      if (const std::string_view word = cut(words, ' '); !word.empty()) describe(operand, word);
    }
    form.operands.push_back(operand);
  }
  return form;
}

}  // namespace warpsmith::ptx::syntax
