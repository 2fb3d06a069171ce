// What a feature asks of a module's .version and .target.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "support/error.h"

namespace warpsmith::ptx {

// The last minor version of PTX 1, 2 and so on.
inline constexpr std::array<uint8_t, 9> kLastMinorVersions{5, 3, 2, 3, 1, 5, 8, 8, 5};
inline constexpr uint32_t kNewestVersion = 10 * kLastMinorVersions.size() + kLastMinorVersions.back();

// A version of PTX and a target. A later version has all that an earlier one has, and so has a later target, but for
// the features of a specific one such as sm_90a, which no other target inherits.
struct Level {
  uint8_t version = 0;  // 78 is 7.8
  uint8_t sm = 0;
  bool specific = false;  // the "a" of sm_90a

  constexpr bool covers_target(Level need) const { return need.specific ? specific && sm == need.sm : sm >= need.sm; }
  constexpr bool covers(Level need) const { return version >= need.version && covers_target(need); }
  constexpr Level& operator|=(Level other) {
    version = std::max(version, other.version);
    sm = std::max(sm, other.sm);
    specific |= other.specific;
    return *this;
  }
};

inline constexpr Level kNewestLevel{kNewestVersion, 90, true};

// A feature that a module uses.
struct Need {
  Level level;
  std::string_view feature;
  Location location;
};

// What a module may use, and where to note what it does use, if anyone asks.
struct Allowance : Level {
  std::vector<Need>* needs = nullptr;
};

// Fails unless `have` covers `need`.
void require(Allowance have, Level need, std::string_view feature, Location at);

// The oldest PTX version that knows a target, or 0 if the parser does not take that target.
uint8_t first_version_for(uint32_t sm, bool specific);

bool is_known_version(uint32_t major, uint32_t minor);

}  // namespace warpsmith::ptx
