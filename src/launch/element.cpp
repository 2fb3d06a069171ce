#include "launch/element.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/error.h"
#include "support/text.h"

namespace warpsmith::launch {
namespace {

constexpr Element kElements[] = {
    {"u8", "u1", 1, false, 0},   {"u16", "u2", 2, false, 0},       {"u32", "u4", 4, false, 0},
    {"u64", "u8", 8, false, 0},  {"i8", "i1", 1, true, 0},         {"i16", "i2", 2, true, 0},
    {"i32", "i4", 4, true, 0},   {"i64", "i8", 8, true, 0},        {"f16", "f2", 2, true, 10},
    {"f32", "f4", 4, true, 23},  {"f64", "f8", 8, true, 52},       {"bf16", "u2", 2, true, 7},
    {"bool", "b1", 1, false, 0}, {"c64", "c8", 8, true, 0, "f32"}, {"c128", "c16", 16, true, 0, "f64"},
};

uint64_t load(const uint8_t* bits, size_t bytes) {
  uint64_t value = 0;
  std::memcpy(&value, bits, bytes);
  return value;
}

void store(Bytes& out, uint64_t value, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) out.push_back(value >> (8 * i));
}

// An IEEE 754 format of any width up to a double's.
struct FloatFormat {
  explicit FloatFormat(const Element& element)
      : fraction(element.fraction_bits),
        sign(uint64_t{1} << (8 * element.bytes - 1)),
        infinity((sign - 1) >> fraction << fraction),
        bias(static_cast<int>(infinity >> fraction >> 1)) {}

  double decode(uint64_t bits) const {
    const uint64_t magnitude = bits & (sign - 1);
    const int exponent = std::max(static_cast<int>(magnitude >> fraction), 1);
    const uint64_t significand = magnitude - (static_cast<uint64_t>(exponent - 1) << fraction);
    double value = std::ldexp(static_cast<double>(significand), exponent - bias - fraction);
    if (magnitude >= infinity) value = magnitude == infinity ? INFINITY : NAN;
    return (bits & sign) != 0 ? -value : value;
  }

  uint64_t encode(double value) const {
    const uint64_t sign_bit = std::signbit(value) ? sign : 0;
    if (std::isnan(value)) return sign_bit | infinity | uint64_t{1} << (fraction - 1);
    const int exponent = std::max(std::ilogb(value), 1 - bias);
    if (exponent > bias) return sign_bit | infinity;
    // A significand that rounds up to the next power of two carries into the exponent.
    const auto significand = static_cast<uint64_t>(std::nearbyint(std::ldexp(std::fabs(value), fraction - exponent)));
    return sign_bit | ((static_cast<uint64_t>(exponent + bias - 1) << fraction) + significand);
  }

  int fraction;
  uint64_t sign;
  uint64_t infinity;
  int bias;
};

uint64_t integer_bits(const Element& element, std::string_view text) {
  const bool negative = text.starts_with('-');
  const std::string_view digits = text.substr(negative ? 1 : 0);
  const bool is_pattern = !negative && digits.starts_with("0x");
  const uint64_t all_ones = ~uint64_t{0} >> (64 - 8 * element.bytes);
  const uint64_t signed_limit = all_ones / 2 + (negative ? 1 : 0);
  const uint64_t limit = element.is_signed && !is_pattern ? signed_limit : negative ? 0 : all_ones;
  const std::optional<uint64_t> magnitude = parse_integer(digits);
  if (!magnitude || *magnitude > limit) fail("'{}' is not a number that fits {}", text, element.name);
  return negative ? -*magnitude : *magnitude;
}

uint64_t float_bits(const Element& element, std::string_view text) {
  const std::optional<double> value = parse_number<double>(text);
  const FloatFormat format(element);
  if (!value || (std::isfinite(*value) && std::isinf(format.decode(format.encode(*value))))) {
    fail("'{}' is not a number that fits {}", text, element.name);
  }
  return format.encode(*value);
}

// "1.5", "2j" or "1.5-2j", as in Python.
Bytes complex_bits(const Element& part, std::string_view text) {
  std::string_view real = text, imaginary = "0";
  if (text.ends_with('j')) {
    size_t sign = text.find_last_of("+-");
    if (sign != std::string_view::npos && sign > 0 && (text[sign - 1] | ' ') == 'e')
      sign = text.find_last_of("+-", sign - 1);
    if (sign == std::string_view::npos) sign = 0;
    real = sign == 0 ? "0" : text.substr(0, sign);
    imaginary = text.substr(sign, text.size() - sign - 1).substr(text[sign] == '+' ? 1 : 0);
  }
  Bytes out;
  for (const std::string_view half : {real, imaginary}) store(out, float_bits(part, half), part.bytes);
  return out;
}

const Element* find(std::string_view Element::*field, std::string_view text) {
  for (const Element& element : kElements) {
    if (element.*field == text) return &element;
  }
  return nullptr;
}

}  // namespace

const Element* Element::named(std::string_view name) { return find(&Element::name, name); }

const Element* Element::from_numpy(std::string_view code) { return find(&Element::numpy, code); }

Bytes Element::parse(std::string_view text) const {
  if (part != nullptr) return complex_bits(*named(part), text);
  Bytes out;
  store(out, fraction_bits != 0 ? float_bits(*this, text) : integer_bits(*this, text), bytes);
  return out;
}

void Element::put(Bytes& out, uint64_t whole_number) const {
  if (part != nullptr) {
    named(part)->put(out, whole_number);
    return named(part)->put(out, 0);
  }
  store(out, fraction_bits != 0 ? FloatFormat(*this).encode(static_cast<double>(whole_number)) : whole_number, bytes);
}

double Element::real(const uint8_t* bits) const { return FloatFormat(*this).decode(load(bits, bytes)); }

std::string Element::format(const uint8_t* bits) const {
  if (part != nullptr) {
    const std::string imaginary = named(part)->format(bits + bytes / 2);
    return fmt::format("{}{}{}j", named(part)->format(bits), imaginary.starts_with('-') ? "" : "+", imaginary);
  }
  if (fraction_bits != 0) {
    return bytes == 8 ? fmt::format("{}", real(bits)) : fmt::format("{}", static_cast<float>(real(bits)));
  }
  const int unused = 64 - 8 * bytes;
  const uint64_t value = load(bits, bytes);
  return is_signed ? std::to_string(static_cast<int64_t>(value << unused) >> unused) : std::to_string(value);
}

Bytes parse_hex(std::string_view digits) {
  Bytes out;
  for (size_t at = 0; at < digits.size(); at += 2) {
    const auto byte = parse_number<uint8_t>(digits.substr(at, 2), 16);
    if (!byte || at + 1 == digits.size()) fail("'{:.40}' is not pairs of hexadecimal digits", digits);
    out.push_back(*byte);
  }
  return out;
}

}  // namespace warpsmith::launch
