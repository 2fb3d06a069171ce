#include "ptx/target.h"

namespace warpsmith::ptx {

void require(Allowance have, Level need, std::string_view feature, Location at) {
  if (have.needs != nullptr) have.needs->push_back({need, feature, at});
  if (!have.covers_target(need)) {
    if (need.specific) fail(at, "'{}' needs .target sm_{}a", feature, need.sm);
    fail(at, "'{}' needs .target sm_{} or later", feature, need.sm);
  }
  if (have.version < need.version) {
    fail(at, "'{}' needs .version {}.{} or later", feature, need.version / 10, need.version % 10);
  }
}

uint8_t first_version_for(uint32_t sm, bool specific) {
  constexpr Level kTargets[] = {{10, 10}, {10, 11}, {12, 12}, {12, 13}, {20, 20}, {20, 21},      {30, 30},
                                {40, 32}, {31, 35}, {41, 37}, {40, 50}, {41, 52}, {42, 53},      {50, 60},
                                {50, 61}, {50, 62}, {60, 70}, {61, 72}, {63, 75}, {70, 80},      {62, 82},
                                {71, 86}, {74, 87}, {73, 88}, {78, 89}, {78, 90}, {80, 90, true}};
  for (const Level target : kTargets) {
    if (target.sm == sm && target.specific == specific) return target.version;
  }
  return 0;
}

bool is_known_version(uint32_t major, uint32_t minor) {
  return major - 1 < kLastMinorVersions.size() && minor <= kLastMinorVersions[major - 1];
}

}  // namespace warpsmith::ptx
