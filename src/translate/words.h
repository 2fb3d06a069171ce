// The words of a PTX instruction, as attributes of IR. Private to this folder.
#pragma once

#include <algorithm>

#include "ir/attributes.h"
#include "ptx/spelling.h"

namespace warpsmith::translate {

using ir::Flag;

// What the first of these words that is written stands for.
template <typename T>
T choose(const ptx::Spelling& spelling, std::initializer_list<std::pair<ptx::Modifier, T>> words, T otherwise = {}) {
  const auto* found = std::ranges::find_if(words, [&](const auto& word) { return spelling.has(word.first); });
  return found == words.end() ? otherwise : found->second;
}

// What all of these words that are written stand for.
ir::Flags flags_of(const ptx::Spelling& spelling, std::initializer_list<std::pair<ptx::Modifier, Flag>> words);

ir::Format format_of(ptx::Type type);
ir::Rounding rounding_of(const ptx::Spelling& spelling);
ir::FloatMode float_mode(const ptx::Spelling& spelling, ptx::Type type);
uint8_t relation_of(ptx::Comparison comparison);
ir::Reduction reduction_of(const ptx::Spelling& spelling);

ir::Ordering ordering_of(const ptx::Spelling& spelling, ir::Ordering otherwise);
ir::Scope scope_of(const ptx::Spelling& spelling, ir::Scope otherwise = ir::Scope::None);
uint16_t prefetch_of(const ptx::Spelling& spelling);
// Of an ld or st, with all its hints.
ir::Attributes access_attributes(const ptx::Spelling& spelling);

// Whether the threads of a warp do it together, so that a guard on it must become a branch.
bool is_collective(ptx::Opcode opcode);

}  // namespace warpsmith::translate
