// Carry-less multiplication, from integer products.
#include <array>

#include "translate/math/math.h"

namespace warpsmith::translate {
namespace {

constexpr unsigned kParts = 4;
constexpr uint64_t kEveryFourthBit = 0x1111111111111111;

// Each factor is dealt into four parts, so that three zeros lie above each bit. They take the carries of an integer
// product: only its top place can sum sixteen terms, and that carry falls outside the 64 bits.
Value low_product(Translator& t, Value a, Value b) {
  const auto part = [&t](Value of, unsigned n) { return t.binary(Op::And, of, kEveryFourthBit << n % kParts); };
  Value product = t.b64(0);
  for (unsigned place = 0; place < kParts; ++place) {
    Value sum = t.b64(0);
    for (unsigned i = 0; i < kParts; ++i) {
      const Value left = part(a, i);
      sum = t.binary(Op::Xor, sum, t.binary(Op::Mul, left, part(b, kParts + place - i)));
    }
    product = t.binary(Op::Or, product, part(sum, place));
  }
  return product;
}

Value reversed(Translator& t, Value value) {
  const Value low = apply(t, Op::BitReverse, {}, {t.high(value)});
  return t.pack(low, apply(t, Op::BitReverse, {}, {t.low(value)}));
}

}  // namespace

// The product has 127 bits, so reversing the factors reverses it.
Value carryless_multiply_add(Translator& t, const Statement& s) {
  const bool high = s.has(Modifier::Hi);
  const auto factor = [&](size_t i) { return high ? reversed(t, t.read(s[i])) : t.read(s[i]); };
  const Value a = factor(1);
  const Value product = low_product(t, a, factor(2));
  const Value addend = t.read(s[3]);
  return t.binary(Op::Xor, high ? t.binary(Op::ShrU, reversed(t, product), 1) : product, addend);
}

}  // namespace warpsmith::translate
