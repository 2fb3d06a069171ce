// What pure operations compute, for folding constants.
#pragma once

#include <optional>

#include "ir/ir.h"

namespace warpsmith::ir {

// The result of a pure instruction whose operands are all constants, where the GPU's is certain.
std::optional<uint64_t> evaluate(const Function& f, const Inst& inst);

// The same for an intrinsic of one operand.
//
// This is more than an optimisation. ptxas folds an approximation of a constant to the correctly rounded value, which
// is not always the hardware's, and division by a constant rests on that.
std::optional<uint64_t> evaluate(Op op, const Attributes& attributes, uint64_t operand);

// Applies a truth table to each bit of three words.
constexpr uint32_t apply_table(uint32_t table, uint32_t a, uint32_t b, uint32_t c) {
  uint32_t bits = 0;
  for (unsigned row = 0; row < 8; ++row) {
    if ((table >> row & 1) != 0)
      bits |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
  }
  return bits;
}

// The sign bits of a value in this format.
constexpr uint64_t sign_bits(Format format) {
  switch (format) {
    case Format::F32: return 0x80000000;
    case Format::F64: return uint64_t{1} << 63;
    case Format::F16:
    case Format::Bf16: return 0x8000;
    default: return 0x80008000;
  }
}

constexpr int64_t sign_extend(uint64_t bits, unsigned width) {
  return static_cast<int64_t>(bits << (64 - width)) >> (64 - width);
}

}  // namespace warpsmith::ir
