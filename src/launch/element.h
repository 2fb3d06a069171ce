// The number types that arguments and arrays are made of.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/bytes.h"

namespace warpsmith::launch {

struct Element {
  std::string_view name;   // as in f32
  std::string_view numpy;  // as in f4. NumPy has no bf16, whose bits it holds as u2
  uint8_t bytes;
  bool is_signed;
  uint8_t fraction_bits;       // 0 for an integer
  const char* part = nullptr;  // of a complex type: the name of the type of its two halves

  // Both give null for an unknown type.
  static const Element* named(std::string_view name);
  static const Element* from_numpy(std::string_view code);

  // Throws an Error if the text is no number of this type. An integer may also be in hexadecimal.
  Bytes parse(std::string_view text) const;
  // Appends the nearest value; an integer wraps.
  void put(Bytes& out, uint64_t whole_number) const;

  // These read one element. real() is for floating-point types.
  double real(const uint8_t* bits) const;
  std::string format(const uint8_t* bits) const;
};

// Bytes in memory order, two digits each.
Bytes parse_hex(std::string_view digits);

}  // namespace warpsmith::launch
