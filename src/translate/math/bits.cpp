// Bit fields and bit counts. The intrinsics here work on words, so 64-bit forms are made of two.
#include <algorithm>

#include "translate/math/math.h"

namespace warpsmith::translate {
namespace {

using namespace ir::relation;

// PTX limits a position or a length to 255. Past that, ptxas's 32-bit forms take the low byte, and the others all.
Value field_bound(Translator& t, const Statement& s, size_t operand) {
  const Value value = t.read(s[operand]);
  if (ptx::bits_of(s.type()) == 64) return value;
  return t.f.is_constant(value) ? t.b32(t.f[value].bits() & 0xff) : t.binary(Op::And, value, 0xff);
}

uint64_t low_ones(uint64_t count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

Value extract_fixed(Translator& t, Value from, uint64_t position, uint64_t length, bool is_signed) {
  const unsigned width = ir::bits_of(t.type(from));
  if (length == 0) return t.f.constant(t.type(from), 0);
  const Value field = position == 0 ? from : t.binary(is_signed ? Op::ShrS : Op::ShrU, from, position);
  if (position + length >= width) return field;
  if (!is_signed) return t.binary(Op::And, field, low_ones(length));
  if (width == 32) return t.extend(field, length, true);
  if (length <= 32) return t.widen(t.extend(t.low(field), length, true), true);
  const Value low = t.low(field);
  return t.pack(low, t.extend(t.high(field), length - 32, true));
}

// Whole bytes are one permutation.
Value insert_bytes(Translator& t, Value field, Value into, unsigned first, unsigned count) {
  uint32_t selector = 0;
  for (unsigned byte = 0; byte < 4; ++byte) selector |= (byte - first < count ? 4 + byte - first : byte) << (4 * byte);
  return t.permute(into, field, selector);
}

Value field_mask(Translator& t, Type type, Value position, Value length) {
  if (t.f.is_constant(position) && t.f.is_constant(length)) {
    const uint64_t first = t.f[position].bits();
    return t.f.constant(type, first >= 64 ? 0 : low_ones(t.f[length].bits()) << first);
  }
  if (type == Type::B32) return apply(t, Op::BitMask, {}, {position, length});
  return t.binary(Op::Shl, t.invert(t.binary(Op::Shl, t.b64(~uint64_t{0}), length)), position);
}

// The position of the highest bit that is set, or -1.
Value highest_bit(Translator& t, Value value) {
  if (t.type(value) == Type::B32) return apply(t, Op::FindMsb, {.type = Format::U32}, {value});
  const Value low = t.low(value), high = t.high(value);
  const Value in_high = t.compare(kNotEqual, high, t.b32(0));
  const Value position = apply(t, Op::FindMsb, {.type = Format::U32}, {t.select(in_high, high, low)});
  return t.select(in_high, t.binary(Op::Add, position, 32), position);
}

Value find_in_pair(Translator& t, const Statement& s, Value value) {
  if (ptx::is_signed(s.type())) value = t.binary(Op::Xor, value, t.binary(Op::ShrS, value, 63));
  const Value position = highest_bit(t, value);
  if (!s.has(Modifier::Shiftamt)) return position;
  const Value shift = t.binary(Op::Sub, t.b32(63), position);
  return t.select(t.compare(kLess | kSigned, position, t.b32(0)), position, shift);
}

}  // namespace

Value extract_field(Translator& t, const Statement& s) {
  const bool is_signed = ptx::is_signed(s.type());
  const Value from = t.read(s[1]), position = field_bound(t, s, 2), length = field_bound(t, s, 3);
  if (t.f.is_constant(position) && t.f.is_constant(length)) {
    return extract_fixed(t, from, t.f[position].bits(), t.f[length].bits(), is_signed);
  }
  const Op shift = is_signed ? Op::ShrS : Op::ShrU;
  const Value field = t.binary(shift, from, position);
  if (t.type(from) == Type::B32) return apply(t, Op::ExtendField, {.type = format_of(s.type())}, {field, length});
  const Value spare = t.binary(Op::Sub, t.b32(64), t.binary(Op::MinU, length, 64));
  return t.binary(shift, t.binary(Op::Shl, field, spare), spare);
}

Value insert_field(Translator& t, const Statement& s) {
  const Value field = t.read(s[1]), into = t.read(s[2]);
  const Value position = field_bound(t, s, 3), length = field_bound(t, s, 4);
  if (t.type(into) == Type::B32 && t.f.is_constant(position) && t.f.is_constant(length)) {
    const uint32_t first = t.f[position].attribute, count = t.f[length].attribute;
    if ((first | count) % 8 == 0) return insert_bytes(t, field, into, first / 8, count / 8);
  }
  const Value mask = field_mask(t, t.type(into), position, length);
  const Value placed = t.binary(Op::And, t.binary(Op::Shl, field, position), mask);
  return t.binary(Op::Or, placed, t.binary(Op::And, into, t.invert(mask)));
}

Value scan_bits(Translator& t, const Statement& s) {
  const Value value = t.read(s[1]);
  const unsigned width = ptx::bits_of(s.type());
  if (s.opcode() == Opcode::Clz) {
    const Value position = highest_bit(t, value);
    return t.binary(Op::Sub, t.b32(width - 1), position);
  }
  if (s.opcode() == Opcode::Bfind) {
    const ir::Attributes find{.type = format_of(s.type()), .flags = flag_if(s.has(Modifier::Shiftamt), Flag::FromTop)};
    return width == 32 ? apply(t, Op::FindMsb, find, {value}) : find_in_pair(t, s, value);
  }
  const bool counts = s.opcode() == Opcode::Popc;
  const auto of_word = [&](Value word) { return apply(t, counts ? Op::Popcount : Op::BitReverse, {}, {word}); };
  if (width == 32) return of_word(value);
  const Value of_low = of_word(t.low(value));
  const Value of_high = of_word(t.high(value));
  return counts ? t.add(of_low, of_high) : t.pack(of_high, of_low);
}

}  // namespace warpsmith::translate
