// Which bits of a value are the same on every run.
#pragma once

#include "ir/ir.h"

namespace warpsmith::analysis {

struct KnownBits {
  uint64_t zeros = 0;  // bits past the type's width are not set
  uint64_t ones = 0;

  uint64_t highest(ir::Type type) const { return ~zeros & ir::mask_of(type); }  // the largest unsigned value possible
  unsigned alignment_log2() const { return std::countr_one(zeros); }
  bool non_negative(ir::Type type) const { return (zeros >> (ir::bits_of(type) - 1) & 1) != 0; }
};

using KnownBitsTable = IdVector<ir::Value, KnownBits>;

// Constants need no entry.
inline KnownBits known_of(const ir::Function& f, const KnownBitsTable& table, ir::Value value) {
  const ir::Inst& inst = f[value];
  if (inst.op == ir::Op::Const) return {~inst.bits() & ir::mask_of(inst.type), inst.bits()};
  return index_of(value) < table.size() ? table[value] : KnownBits{};
}

// Whether no bit can be set in both, so that adding them is the same as or-ing them.
inline bool disjoint(KnownBits a, KnownBits b, ir::Type type) { return (a.highest(type) & b.highest(type)) == 0; }

// From what the table says of the operands.
KnownBits known_bits(const ir::Function& f, const KnownBitsTable& table, const ir::Inst& inst);

// For every value of a function whose blocks are in order.
KnownBitsTable find_known_bits(const ir::Function& f);

}  // namespace warpsmith::analysis
