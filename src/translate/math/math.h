// What the files of this folder share.
//
// They reduce PTX's computing instructions to core operations and a small set of intrinsics, each of which is about
// one machine instruction. codegen/select/{math,convert,half}.cpp select those.
#pragma once

#include "translate/translator.h"

namespace warpsmith::translate {

using ptx::Modifier;
using ptx::Opcode;

using ir::Format;

// A pure intrinsic with one result. One of a single constant is folded if it can be.
Value apply(Translator& t, Op op, const ir::Attributes& attributes, std::initializer_list<ir::Group> operands,
            Type type = Type::B32);
// Its type, with its .ftz.
inline ir::Attributes float_attributes(const Statement& s) {
  return {.type = format_of(s.type()), .flags = flag_if(s.has(Modifier::Ftz), Flag::Ftz)};
}
inline Value signed_to_f32(Translator& t, Value word) {
  return apply(t, Op::IntToF, {.type = Format::F32, .from = Format::S32}, {word});
}

inline bool is_constant(const Translator& t, Value value, uint64_t bits) {
  return t.f.is_constant(value) && t.f[value].bits() == bits;
}
inline Value f32(Translator& t, float value) { return t.b32(std::bit_cast<uint32_t>(value)); }
inline Value f64(Translator& t, double value) { return t.b64(std::bit_cast<uint64_t>(value)); }
inline Value flush_f32(Translator& t, Value value) { return t.floating(Op::FAdd, {.ftz = true}, value, f32(t, -0.0F)); }

// A value that is signed or not, limited to the range of an integer of `bits` bits.
Value saturate_integer(Translator& t, Value value, bool from_signed, unsigned bits, bool to_signed);

// `fast` where `valid` holds, and elsewhere what `slow` computes in a block of its own.
template <typename Slow>
Value unless_invalid(Translator& t, Value fast, Value valid, Slow slow) {
  const ir::VariableId result = t.variables.add();
  const ir::BlockId rare = t.f.add_block();
  const ir::BlockId done = t.f.add_block();
  t.variables.write(result, fast);
  t.branch(valid, done, rare);
  t.start(rare);
  t.variables.write(result, slow());
  t.jump(done);
  t.start(done);
  return t.variables.read(result, t.type(fast));
}

// What the instruction that made an f32 rules out. Zero, infinity and NaN always remain possible.
struct Magnitudes {
  bool subnormal = true;
  bool huge = true;  // above 2^126, where the reciprocal is subnormal
};
Magnitudes magnitudes_of(const ir::Function& f, Value value);

// cvt.f32.f64 with a rounding mode, and perhaps .ftz.
Value narrow_f64(Translator& t, Value value, ir::Rounding rounding, bool ftz);

// The 1 + 2^x of a sigmoid, which has no need of a subnormal power. None for any other add.
Value add_to_power(Translator& t, const Statement& s);

// Each of these gives the instruction's result.
Value convert(Translator& t, const Statement& s);          // convert.cpp
Value approximate(Translator& t, const Statement& s);      // approximate.cpp: .approx and .full of f32 and halves
Value divide_or_root(Translator& t, const Statement& s);   // ieee.cpp: the other div, rcp, sqrt and rsqrt
Value divide_integers(Translator& t, const Statement& s);  // integer_division.cpp: div and rem
Value extract_field(Translator& t, const Statement& s);    // bits.cpp
Value insert_field(Translator& t, const Statement& s);     // bits.cpp
Value scan_bits(Translator& t, const Statement& s);        // bits.cpp: popc, clz, bfind, brev
Value add_with_carry(Translator& t, const Statement& s);   // arithmetic.cpp: add, sub and mad with a carry
Value unusual_integer(Translator& t, const Statement& s);  // arithmetic.cpp: .sat, 24-bit products, sad
Value carryless_multiply_add(Translator& t, const Statement& s);  // carryless.cpp
Value scalar_video(Translator& t, const Statement& s);            // video.cpp
Value simd_video(Translator& t, const Statement& s, unsigned lanes);

}  // namespace warpsmith::translate
