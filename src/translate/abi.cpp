#include "translate/abi.h"

#include <algorithm>

#include "translate/frame.h"

namespace warpsmith::translate {
namespace {

uint32_t alignment_of(const ptx::Variable& variable) {
  return std::max(4U, variable.space == ptx::Space::Reg ? 4 * words_of(variable) : variable.alignment);
}

char letter_of(ptx::Type type) {
  if (type == ptx::Type::F32) return 'f';
  if (type == ptx::Type::F64) return 'd';
  const uint32_t bytes = ptx::bytes_of(type);
  return bytes <= 1 ? 'b' : bytes == 2 ? 'h' : bytes == 4 ? 'i' : 'l';
}

}  // namespace

uint32_t words_of(const ptx::Variable& variable) {
  if (is_unsized(variable)) return 1;
  if (variable.space != ptx::Space::Reg) return words_in(variable.size);
  return variable.vector * words_in(std::max(1U, ptx::bytes_of(variable.type)));
}

uint32_t words_of(const ptx::Module& module, ptx::Range range) {
  uint32_t count = 0;
  for (const ptx::Variable& variable : range.of(module.variables)) count += words_of(variable);
  return count;
}

Signature::Signature(uint32_t results) : result_words(results) { taken = registers = results_in_memory() ? 1 : 0; }

Signature::Signature(const ptx::Module& module, ptx::Range declared, ptx::Range results)
    : Signature(words_of(module, results)) {
  for (const ptx::Variable& variable : declared.of(module.variables)) {
    add(is_unsized(variable) ? 0 : words_of(variable), alignment_of(variable));
  }
}

// Each parameter takes the first aligned run of registers that is free, so a later one may fill a gap.
void Signature::add(uint32_t words, uint32_t alignment) {
  const auto run = [words](uint32_t first) { return ((1U << words) - 1) << first; };
  uint32_t first = 0;
  while (first + words <= kArgumentRegisters && (taken & run(first)) != 0) first += std::min(alignment / 4, 4U);
  if (words != 0 && first + words <= kArgumentRegisters) {
    taken |= run(first);
    registers = std::max(registers, first + words);
    parameters.push_back({words, false, first});
  } else {
    parameters.push_back({words, true, static_cast<uint32_t>(align_up(stack_bytes, alignment))});
    stack_bytes = parameters.back().at + 4 * words;
    stack_alignment = std::max(stack_alignment, alignment);
  }
}

std::string prototype(const ptx::Module& module, ptx::Range parameters, ptx::Range results) {
  std::string text = results.count == 0 ? "#v" : "#";
  for (const ptx::Range range : {results, parameters}) {
    for (const ptx::Variable& variable : range.of(module.variables)) {
      text += letter_of(variable.type);
      if (variable.is_array) text += std::to_string(variable.size / ptx::bytes_of(variable.type));
    }
  }
  return text;
}

}  // namespace warpsmith::translate
