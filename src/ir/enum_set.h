// A set of an enum's values, as a word of bits. Sets of different enums do not mix.
#pragma once

#include <cstdint>

namespace warpsmith::ir {

template <typename Enum, typename Bits = uint8_t>
class EnumSet {
 public:
  constexpr EnumSet() = default;
  constexpr EnumSet(Enum member) : bits_(Bits{1} << static_cast<unsigned>(member)) {}  // NOLINT(*-explicit-*)

  constexpr bool empty() const { return bits_ == 0; }
  // Whether it has any member of `other`.
  constexpr bool has(EnumSet other) const { return (bits_ & other.bits_) != 0; }
  constexpr EnumSet without(EnumSet other) const { return from_bits(bits_ & ~other.bits_); }
  // Bit n stands for the member whose value is n.
  constexpr Bits bits() const { return bits_; }

  constexpr EnumSet& operator|=(EnumSet other) { return *this = *this | other; }
  friend constexpr EnumSet operator|(EnumSet a, EnumSet b) { return from_bits(a.bits_ | b.bits_); }
  friend constexpr EnumSet operator&(EnumSet a, EnumSet b) { return from_bits(a.bits_ & b.bits_); }
  friend constexpr bool operator==(EnumSet, EnumSet) = default;

 private:
  static constexpr EnumSet from_bits(Bits bits) {
    EnumSet set;
    set.bits_ = bits;
    return set;
  }

  Bits bits_ = 0;
};

}  // namespace warpsmith::ir
