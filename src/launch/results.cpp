#include "launch/results.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "launch/element.h"
#include "support/error.h"

namespace warpsmith::launch {
namespace {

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

Agreement compare_as(const Tolerance& tolerance, ByteView got, ByteView wanted, bool any_nan) {
  const Element& element = *Element::named(tolerance.type);
  if (wanted.size() % element.bytes != 0) return Agreement::Different;
  std::vector<std::pair<double, double>> misses;  // the size of the wanted value, and of the error
  for (size_t at = 0; at < wanted.size(); at += element.bytes) {
    if (std::memcmp(&got[at], &wanted[at], element.bytes) == 0) continue;
    const double ours = element.real(&got[at]);
    const double theirs = element.real(&wanted[at]);
    if (any_nan && std::isnan(ours) && std::isnan(theirs)) continue;
    if (!std::isfinite(ours) || !std::isfinite(theirs)) return Agreement::Different;
    misses.emplace_back(std::fabs(theirs), std::fabs(ours - theirs));
  }
  if (misses.empty()) return Agreement::Same;
  if (only_integers_differ(got, wanted, std::max<size_t>(element.bytes, 4))) return Agreement::Different;

  // A sum that cancels keeps the error of its terms, so errors are also held against the typical size.
  const auto middle = misses.begin() + std::ssize(misses) / 2;
  std::nth_element(misses.begin(), middle, misses.end());
  const auto small = [&, typical = middle->first](const auto& miss) {
    return miss.second <= tolerance.relative * (miss.first + typical);
  };
  return std::all_of(misses.begin(), misses.end(), small) ? Agreement::Rounding : Agreement::Different;
}

uint32_t word_at(ByteView bytes, size_t at) {
  uint32_t word = 0;
  std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
  return word;
}

}  // namespace

Agreement compare(ByteView got, ByteView wanted, Check check) {
  if (check == Check::None || text_of(got) == text_of(wanted)) return Agreement::Same;
  Agreement best = Agreement::Different;
  if (got.size() != wanted.size()) return best;
  for (const Tolerance& tolerance : kTolerances) {
    best = std::min(best, compare_as(tolerance, got, wanted, check == tolerance.frees_nans));
  }
  return best;
}

std::string describe_difference(ByteView got, ByteView wanted) {
  if (got.size() != wanted.size()) return fmt::format("it has {} bytes, not {}", got.size(), wanted.size());
  size_t count = 0;
  size_t first = 0;
  for (size_t at = 0; at < wanted.size(); at += 4) {
    if (word_at(got, at) != word_at(wanted, at) && count++ == 0) first = at;
  }
  if (count == 0) return "no words differ";
  return fmt::format("{} of {} words differ; the first, at byte {}, is {:#010x} and should be {:#010x}", count,
                     (wanted.size() + 3) / 4, first, word_at(got, first), word_at(wanted, first));
}

}  // namespace warpsmith::launch
