#include "tune/statistics.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "tune/comparison.h"

namespace warpsmith::tune {
namespace {

// Times near `typical`, with the odd one far too long, as a shared GPU gives.
std::vector<double> noisy(std::mt19937& random, double typical) {
  std::vector<double> times(31);
  for (double& time : times)
    time = typical * std::normal_distribution(1.0, 0.03)(random) * (random() % 20 == 0 ? 3 : 1);
  return times;
}

TEST(Speedup, TheIntervalIsTheSignTests) {
  std::vector<double> first(31);
  std::iota(first.begin(), first.end(), 1);
  const Speedup found = speedup(first, std::vector<double>(31, 1));
  EXPECT_EQ(std::tuple(found.low, found.ratio, found.high), std::tuple(8, 16, 24));
}

TEST(Speedup, NoiseIsRarelyADifferenceAndAGainUsuallyIs) {
  std::mt19937 random(1);
  int false_alarms = 0, found = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const Speedup same = speedup(noisy(random, 50), noisy(random, 50));
    false_alarms += same.faster() || same.slower() ? 1 : 0;
    found += speedup(noisy(random, 55), noisy(random, 50)).faster() ? 1 : 0;
  }
  EXPECT_LE(false_alarms, 10);
  EXPECT_GE(found, 980);
}

TEST(Comparison, ASlowerCompilePaysOnlyForFasterCode) {
  Comparison comparison{.sides = {Side{100, 0.001}, Side{75, 0.501}}, .speedup = {1.33, 1.3, 1.4}};
  EXPECT_NEAR(comparison.break_even(), 20000, 1);
  std::swap(comparison.sides[0].compile_seconds, comparison.sides[1].compile_seconds);
  EXPECT_EQ(comparison.break_even(), 0);
}

TEST(Speedup, OfAMissOrTwoMustLastInAWarmCache) {
  EXPECT_TRUE(is_only_cold(9.3, {1.08}, {1.0}));
  EXPECT_FALSE(is_only_cold(9.3, {1.08}, {1.06}));
  EXPECT_FALSE(is_only_cold(60, {1.08}, {1.0}));
}

TEST(Report, NamesStayTextInThePlot) {
  const Report report{.names = {"a<b", "c"}, .cases = {{.name = "</text>&"}}};
  EXPECT_NE(report.svg().find("&#60;/text&#62;&#38;"), std::string::npos);
  EXPECT_EQ(report.svg().find("a<b"), std::string::npos);
}

}  // namespace
}  // namespace warpsmith::tune
