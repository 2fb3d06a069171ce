// Where NaNs and infinities lie among the bits of each floating-point type. Private to this folder.
#pragma once

#include <optional>

#include "ptx/keywords.h"

namespace warpsmith::instrument {

struct Encoding {
  uint64_t magnitude;  // the bits of one element, without its sign
  uint64_t infinity;   // any greater magnitude is a NaN
  uint64_t lanes = 1;  // the lowest bit of each element of a register
};

constexpr std::optional<Encoding> encoding_of(ptx::Type type) {
  using enum ptx::Type;
  switch (type) {
    case F64: return Encoding{INT64_MAX, uint64_t{0x7ff} << 52};
    case Tf32:
    case F32: return Encoding{INT32_MAX, 0xffU << 23};
    case F16: return Encoding{0x7fff, 0x7c00};
    case F16x2: return Encoding{0x7fff, 0x7c00, 0x10001};
    case Bf16: return Encoding{0x7fff, 0x7f80};
    case Bf16x2: return Encoding{0x7fff, 0x7f80, 0x10001};
    case E5m2: return Encoding{0x7f, 0x7c, 0x1010101};
    case E4m3: return Encoding{0x7f, 0x7e, 0x1010101};  // which has none, so its largest number stands in
    default: return std::nullopt;
  }
}

enum class Class : uint8_t { Zero, Ordinary, Infinity, Nan, Unknown };

constexpr Class classify(uint64_t bits, ptx::Type type) {
  const std::optional<Encoding> encoding = encoding_of(type);
  if (!encoding || encoding->lanes != 1) return Class::Unknown;
  bits &= encoding->magnitude;
  if (bits >= encoding->infinity) return bits == encoding->infinity ? Class::Infinity : Class::Nan;
  return bits == 0 ? Class::Zero : Class::Ordinary;
}

}  // namespace warpsmith::instrument
