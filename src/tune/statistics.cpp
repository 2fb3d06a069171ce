#include "tune/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace warpsmith::tune {
namespace {

constexpr double kTail = 0.005;

// How many of `count` sorted values can be left out at each end, with the median still inside the rest.
size_t outliers(size_t count) {
  const auto n = static_cast<double>(count);
  double log_chance = -n * std::log(2.0);  // that exactly `below` of them fall below the median
  double tail = 0;
  for (size_t below = 0;; ++below) {
    tail += std::exp(log_chance);
    if (tail > kTail) return below == 0 ? 0 : below - 1;
    log_chance += std::log((n - static_cast<double>(below)) / static_cast<double>(below + 1));
  }
}

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double typical_time(std::vector<double> times) {
  std::ranges::sort(times);
  times.resize(std::max<size_t>(1, times.size() * 3 / 4));
  return std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
}

Speedup speedup(std::span<const double> first, std::span<const double> second) {
  std::vector<double> ratios;
  for (size_t i = 0; i < first.size(); ++i) ratios.push_back(first[i] / second[i]);
  std::ranges::sort(ratios);
  const size_t cut = outliers(ratios.size());
  return {median(ratios), ratios[cut], ratios[ratios.size() - 1 - cut]};
}

bool is_only_cold(double microseconds, const Speedup& cold, const Speedup& warm) {
  constexpr double kTwoMisses = 1;  // microseconds
  return microseconds * (1 - 1 / cold.ratio) < kTwoMisses && 2 * (warm.ratio - 1) < cold.ratio - 1;
}

}  // namespace warpsmith::tune
