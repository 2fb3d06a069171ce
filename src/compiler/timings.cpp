#include <algorithm>
#include <utility>

#include "compiler/pipeline.h"

namespace warpsmith::compiler {

void Timings::charge(std::string_view name, std::chrono::nanoseconds time) {
  const auto known = std::ranges::find(totals_, name, [](const auto& total) { return total.first; });
  (known == totals_.end() ? totals_.emplace_back(name, 0) : *known).second += time;
}

void Timings::lap(std::string_view name) {
  if (!enabled_) return;
  const auto now = std::chrono::steady_clock::now();
  const auto time = now - std::exchange(last_, now);
  if (!name.empty()) charge(name, time);
}

void Timings::add(const Timings& other) {
  for (const auto& [name, time] : other.totals_) charge(name, time);
}

std::string Timings::table() const {
  size_t width = 0;
  for (const auto& [name, time] : totals_) width = std::max(width, name.size());
  std::string text;
  for (const auto& [name, time] : totals_) text += fmt::format("{:<{}}{:>10} us\n", name, width, time.count() / 1000);
  return text;
}

}  // namespace warpsmith::compiler
