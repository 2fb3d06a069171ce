// The sizes of MMAs.
#pragma once

#include "isa/opcode.h"

namespace warpsmith::isa {

// A is m by k, and B is k by n.
struct Shape {
  unsigned m = 0;
  unsigned n = 0;
  unsigned k = 0;

  friend bool operator==(const Shape&, const Shape&) = default;
};

inline constexpr std::array<unsigned, 5> kWarpgroupDepths{8, 16, 32, 64, 256};
constexpr unsigned kWarpgroupWidths = 32;

// The modifier .64xNxK, for n a multiple of 8 up to 256 and k one of kWarpgroupDepths.
constexpr Mod warpgroup_shape(unsigned n, unsigned k) {
  unsigned depth = 0;
  while (kWarpgroupDepths[depth] != k) ++depth;
  return static_cast<Mod>(static_cast<unsigned>(Mod::N64x8x8) + depth * kWarpgroupWidths + n / 8 - 1);
}

// Of any MMA or GMMA operation; all zeros for others.
Shape shape_of(const Opcode& opcode);

}  // namespace warpsmith::isa
