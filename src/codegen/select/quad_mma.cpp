// mma.m8n8k4 of halves, for which Hopper has no instruction: shuffles and scalar arithmetic, summed in ptxas's order.
//
// A warp computes four MMAs. Each belongs to a pair of quads, 16 lanes apart, whose eight threads hold one matrix.
#include "codegen/select/system.h"

namespace warpsmith::codegen {
namespace {

// A row of A or a column of B: `place` within the half of the matrix that starts at lane `quad`.
struct Line {
  Reg quad;
  Reg place;
};

// Its four elements as floats. Either one thread holds them all, or each thread of the quad holds one.
std::array<Reg, 4> fetch(Selector& s, Run fragment, Line line, bool in_one_thread) {
  std::array<Reg, 4> elements{};
  if (in_one_thread) {
    const Reg lane = s.add(line.quad, line.place);
    for (size_t k = 0; k < 4; k += 2) {
      const Reg word = from_lane(s, fragment[k / 2], lane);
      elements[k] = half_to_float(s, word, Mod::H0_H0);
      elements[k + 1] = half_to_float(s, word, Mod::H1_H1);
    }
    return elements;
  }
  const Reg selector = s.compute("IMAD"_op, {reg(line.place), imm(0x22), reg(s.constant(0x10))});
  for (uint32_t k = 0; k < 4; ++k) {
    const Reg lane = s.add(line.quad, s.constant(k));
    const Reg low = from_lane(s, fragment[0], lane);
    const Reg half = s.compute("PRMT"_op, {reg(low), reg(selector), reg(from_lane(s, fragment[1], lane))});
    elements[k] = half_to_float(s, half, Mod::H0_H0);
  }
  return elements;
}

}  // namespace

// `c` and the result are floats.
std::vector<Reg> multiply_by_quad_pairs(Selector& s, const Intrinsic& call, Run a, Run b, Run c) {
  const bool halves = call.attributes.type == ir::Format::F16;
  const auto bits = [&](uint32_t kept, uint32_t set) { return lane_bits(s, kept, set); };
  // Halves lie a row to a thread, and floats two elements here and two there.
  const auto addend = [&](uint32_t i) {
    if (call.attributes.type == call.attributes.c) return c[i];
    const Reg holder = bits(0x1d, i & 2);
    const Reg right = from_lane(s, c[(i & 5) + 2], holder);
    const Reg left = from_lane(s, c[i & 5], holder);
    return s.choose(s.compare(ir::relation::kEqual, bits(2, 0), s.constant(0)), left, right);
  };
  const auto fma = [&](Reg x, Reg y, Arg z) { return s.compute("FFMA"_op, {reg(x), reg(y), z}); };
  const auto add = [&](Reg x, Reg y) { return s.compute("FADD"_op, {reg(x), reg(y)}); };

  std::vector<Reg> d;
  for (uint32_t i = 0; i < 8; ++i) {
    const auto row = fetch(s, a, {bits(0x1c, 0), halves ? bits(3, 0) : bits(1, i & 2)}, !call.has(Flag::TransposeA));
    const auto column =
        fetch(s, b, {bits(0xc, (i & 4) * 4), halves ? s.constant(i & 3) : bits(2, i & 1)}, !call.has(Flag::TransposeB));
    if (halves) {
      const auto two = [&](size_t k) {
        return fma(row[k + 1], column[k + 1], reg(s.compute("FMUL"_op, {reg(row[k]), reg(column[k])})));
      };
      const Reg first = add(c[i], two(0));
      d.push_back(add(first, two(2)));
      continue;
    }
    Reg total = fma(row[0], column[0], RZ);
    for (size_t k = 1; k < 4; ++k) total = fma(row[k], column[k], reg(total));
    d.push_back(add(total, addend(i)));
  }
  return d;
}

}  // namespace warpsmith::codegen
