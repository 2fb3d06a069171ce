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

// Versions and targets both only ever add features, so each is one number.
struct Level {
  static constexpr uint8_t kSm90a = 91;

  uint8_t version = 0;  // 78 is 7.8
  uint8_t sm = 0;

  constexpr bool covers(Level need) const { return version >= need.version && sm >= need.sm; }
  constexpr Level& operator|=(Level other) {
    version = std::max(version, other.version);
    sm = std::max(sm, other.sm);
    return *this;
  }
};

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

// The oldest PTX version that knows sm_N, if Hopper can run code for it; else 0.
uint8_t first_version_for(uint32_t sm);

bool is_known_version(uint32_t major, uint32_t minor);

}  // namespace warpsmith::ptx
