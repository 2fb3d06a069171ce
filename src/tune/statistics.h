// Ratios of times, with intervals that assume nothing about how the times are distributed.
#pragma once

#include <span>
#include <vector>

namespace warpsmith::tune {

// Where a module lands in memory moves its time by nearly this much, however often it is measured.
constexpr double kLeastDifference = 0.01;

struct Speedup {
  double ratio = 1;  // over 1 if the second is faster
  double low = 0;    // a 99% confidence interval. Under 8 pairs it is only their range
  double high = 0;

  bool faster() const { return low > 1 && ratio >= 1 + kLeastDifference; }
  bool slower() const { return high < 1 && ratio <= 1 / (1 + kLeastDifference); }
};

double median(std::vector<double> values);

// The mean of the faster three quarters. A disturbance only ever adds time, and a median of few samples jumps between
// the two or three times that a short kernel tends to take.
double typical_time(std::vector<double> times);

// The median ratio of times that were taken in pairs, with the sign test's interval.
Speedup speedup(std::span<const double> first, std::span<const double> second);

// Whether a gain with L2 emptied is only a miss or two, and mostly gone with L2 warm. A program of short kernels keeps
// its data there, so it would not see the gain, and would pay for whatever bought it.
bool is_only_cold(double microseconds, const Speedup& cold, const Speedup& warm);

}  // namespace warpsmith::tune
