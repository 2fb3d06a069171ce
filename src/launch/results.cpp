#include "launch/results.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "launch/element.h"
#include "support/error.h"

namespace warpsmith::launch {
namespace {

constexpr double kUnexplained = std::numeric_limits<double>::infinity();

struct Tolerance {
  std::string_view type;
  double relative;
  Check frees_nans;
};
constexpr Tolerance kTolerances[] = {{"f32", 1e-4, Check::NanF32},
                                     {"f64", 1e-11, Check::NanF64},
                                     {"f16", 4e-3, Check::None},
                                     {"bf16", 3e-2, Check::None}};

// Small integers that are near each other are also near as floats of some type, so they must be told apart first. As
// floats they are subnormal or NaN, and so is every second f16 or bf16.
bool only_integers_differ(ByteView got, ByteView wanted, size_t bytes) {
  const int64_t limit = int64_t{1} << (bytes == 8 ? 52 : 23);
  const auto is_small = [&](const uint8_t* bits) {
    int64_t value = 0;
    std::memcpy(reinterpret_cast<char*>(&value) + sizeof value - bytes, bits, bytes);
    value >>= 64 - 8 * bytes;
    return value > -limit && value < limit;
  };
  for (size_t at = 0; at + bytes <= wanted.size(); at += bytes) {
    if (std::memcmp(&got[at], &wanted[at], bytes) != 0 && !(is_small(&got[at]) && is_small(&wanted[at]))) return false;
  }
  return wanted.size() % bytes == 0;
}

double error_as(const Tolerance& tolerance, ByteView got, ByteView wanted, bool any_nan) {
  const Element& element = *Element::named(tolerance.type);
  if (wanted.size() % element.bytes != 0) return kUnexplained;
  std::vector<std::pair<double, double>> misses;  // the size of the wanted value, and of the error
  for (size_t at = 0; at < wanted.size(); at += element.bytes) {
    if (std::memcmp(&got[at], &wanted[at], element.bytes) == 0) continue;
    const double ours = element.real(&got[at]);
    const double theirs = element.real(&wanted[at]);
    if (any_nan && std::isnan(ours) && std::isnan(theirs)) continue;
    if (!std::isfinite(ours) || !std::isfinite(theirs)) return kUnexplained;
    misses.emplace_back(std::fabs(theirs), std::fabs(ours - theirs));
  }
  if (misses.empty()) return 0;
  if (only_integers_differ(got, wanted, std::max<size_t>(element.bytes, 4))) return kUnexplained;

  // A sum that cancels keeps the error of its terms, so errors are also held against the typical size.
  const auto middle = misses.begin() + std::ssize(misses) / 2;
  std::nth_element(misses.begin(), middle, misses.end());
  double worst = std::numeric_limits<double>::min();  // zeros of two signs are not the same bits
  for (const auto& [size, error] : misses) {
    const double allowed = tolerance.relative * (size + middle->first);
    if (error != 0) worst = std::max(worst, allowed != 0 ? error / allowed : kUnexplained);
  }
  return worst;
}

uint32_t word_at(ByteView bytes, size_t at) {
  uint32_t word = 0;
  std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
  return word;
}

}  // namespace

double rounding_error(ByteView got, ByteView wanted, Check check) {
  if (check == Check::None || text_of(got) == text_of(wanted)) return 0;
  double best = kUnexplained;
  if (got.size() != wanted.size()) return best;
  for (const Tolerance& tolerance : kTolerances) {
    best = std::min(best, error_as(tolerance, got, wanted, check == tolerance.frees_nans));
  }
  return best;
}

Agreement compare(ByteView got, ByteView wanted, Check check) {
  const double error = rounding_error(got, wanted, check);
  if (error == 0) return Agreement::Same;
  return error <= 1 ? Agreement::Rounding : Agreement::Different;
}

size_t count_differing_words(ByteView got, ByteView wanted) {
  size_t count = 0;
  for (size_t at = 0; at < wanted.size(); at += 4) count += word_at(got, at) != word_at(wanted, at) ? 1 : 0;
  return count;
}

std::string describe_difference(ByteView got, ByteView wanted) {
  if (got.size() != wanted.size()) return fmt::format("it has {} bytes, not {}", got.size(), wanted.size());
  const size_t count = count_differing_words(got, wanted);
  if (count == 0) return "no words differ";
  size_t first = 0;
  while (word_at(got, first) == word_at(wanted, first)) first += 4;
  return fmt::format("{} of {} words differ; the first, at byte {}, is {:#010x} and should be {:#010x}", count,
                     (wanted.size() + 3) / 4, first, word_at(got, first), word_at(wanted, first));
}

}  // namespace warpsmith::launch
