// Hash tables of PTX's words, built while compiling.
#pragma once

#include <array>
#include <bit>
#include <optional>
#include <string_view>

#include "ptx/keywords.h"

namespace warpsmith::ptx {

template <typename Enum, size_t Count>
class WordTable {
 public:
  consteval explicit WordTable(const std::array<std::string_view, Count>& words) {
    for (size_t i = 0; i < Count; ++i) {
      starts_[i + 1] = static_cast<uint16_t>(starts_[i] + words[i].size());
      for (size_t j = 0; j < words[i].size(); ++j) letters_[starts_[i] + j] = words[i][j];
      size_t slot = hash(words[i]);
      while (slots_[slot % kSlots] != 0) ++slot;
      slots_[slot % kSlots] = static_cast<uint16_t>(i + 1);
    }
  }

  constexpr std::string_view name(Enum word) const {
    const auto i = static_cast<size_t>(word);
    return {letters_.data() + starts_[i], static_cast<size_t>(starts_[i + 1] - starts_[i])};
  }

  constexpr std::optional<Enum> find(std::string_view text) const {
    for (size_t slot = hash(text); slots_[slot % kSlots] != 0; ++slot) {
      const auto word = static_cast<Enum>(slots_[slot % kSlots] - 1);
      if (name(word) == text) return word;
    }
    return std::nullopt;
  }

 private:
  static constexpr size_t kSlots = std::bit_ceil(Count * 2);

  static constexpr size_t hash(std::string_view text) {
    uint32_t sum = 0;
    for (const char letter : text) sum = sum * 33 + static_cast<uint8_t>(letter);
    return (sum * 0x9E3779B1U) >> 16;
  }

  // Offsets rather than pointers, so that loading a program relocates nothing.
  std::array<char, Count * 16> letters_{};
  std::array<uint16_t, Count + 1> starts_{};
  std::array<uint16_t, kSlots> slots_{};
};

template <typename Enum, size_t Count>
consteval auto make_word_table(const std::array<std::string_view, Count>& words) {
  return WordTable<Enum, Count>(words);
}

inline constexpr auto kOpcodes = make_word_table<Opcode>(std::to_array<std::string_view>({
#define OPCODE(name, text) text,
#include "ptx/opcodes.def"
#undef OPCODE
}));
inline constexpr size_t kOpcodeCount = static_cast<size_t>(Opcode::Xor) + 1;

inline constexpr auto kModifiers = make_word_table<Modifier>(std::to_array<std::string_view>({
#define MODIFIER(name, text) text,
#include "ptx/modifiers.def"
}));

// Types come first among the modifiers, in the order of their own enum.
constexpr Type as_type(Modifier word) {
  return word <= Modifier::Surfref ? static_cast<Type>(static_cast<int>(word) + 1) : Type::None;
}

constexpr std::optional<Space> as_space(Modifier word) {
  switch (word) {
    case Modifier::Const: return Space::Const;
    case Modifier::Global: return Space::Global;
    case Modifier::Local: return Space::Local;
    case Modifier::Param:
    case Modifier::ParamEntry:
    case Modifier::ParamFunc: return Space::Param;
    case Modifier::Shared:
    case Modifier::SharedCta: return Space::Shared;
    case Modifier::SharedCluster: return Space::SharedCluster;
    default: return std::nullopt;
  }
}

}  // namespace warpsmith::ptx
