// Comparisons as a table and as a plot.
#include <algorithm>
#include <cmath>

#include "support/error.h"
#include "support/text.h"
#include "tune/comparison.h"

namespace warpsmith::tune {
namespace {

constexpr size_t kMixShown = 6;

std::string both(const Comparison& c, uint32_t Side::*member) {
  const uint32_t a = c.sides[0].*member, b = c.sides[1].*member;
  return a == b ? std::to_string(a) : fmt::format("{}>{}", a, b);
}

// The instructions whose counts moved most.
std::string mix_changes(const Comparison& c) {
  std::map<std::string, int> by_name;
  for (const auto& [name, count] : c.sides[0].mix) by_name[name] -= static_cast<int>(count);
  for (const auto& [name, count] : c.sides[1].mix) by_name[name] += static_cast<int>(count);
  std::vector<std::pair<std::string, int>> changes(by_name.begin(), by_name.end());
  std::ranges::stable_sort(changes,
                           [](const auto& a, const auto& b) { return std::abs(a.second) > std::abs(b.second); });
  std::string text;
  for (size_t i = 0; i < std::min(changes.size(), kMixShown) && changes[i].second != 0; ++i) {
    add_to_list(text, fmt::format("{:+} {}", changes[i].second, changes[i].first));
  }
  return text;
}

std::vector<const Comparison*> measured(const std::vector<Comparison>& cases) {
  std::vector<const Comparison*> kept;
  for (const Comparison& one : cases) {
    if (one.failure.empty()) kept.push_back(&one);
  }
  std::ranges::stable_sort(kept, std::greater(), [](const Comparison* one) { return one->speedup.ratio; });
  return kept;
}

std::string xml(std::string_view text) {
  std::string out;
  for (const char c : text) {
    const bool markup = c == '<' || c == '>' || c == '&';
    out += markup ? fmt::format("&#{};", int{c}) : std::string(1, static_cast<uint8_t>(c) < ' ' ? ' ' : c);
  }
  return out;
}

}  // namespace

std::string table_heading() {
  return fmt::format("{:>9} {:>9} {:>7} {:<13} {:<6} {:>9} {:>7} {:>6} {:>12}  {}\n", "A us", "B us", "A/B",
                     " 99% interval", "B is", "registers", "stack", "warps", "instructions", "case");
}

std::string table_row(const Comparison& c, bool verbose) {
  if (!c.failure.empty()) return fmt::format("FAIL {}: {}\n", c.name, c.failure);
  const char* verdict = c.speedup.faster() ? "faster" : c.speedup.slower() ? "slower" : c.same_code ? "same" : "";
  std::string row = fmt::format("{:9.2f} {:9.2f} {:7.3f} {:6.3f}-{:<6.3f} {:<6} {:>9} {:>7} {:>6} {:>12}  {}\n",
                                c.sides[0].microseconds, c.sides[1].microseconds, c.speedup.ratio, c.speedup.low,
                                c.speedup.high, verdict, both(c, &Side::registers), both(c, &Side::stack_bytes),
                                both(c, &Side::warps), both(c, &Side::instructions), c.name);
  if (!c.difference.empty()) {
    row += fmt::format("    results differ{}: {}\n", c.results == "rounding" ? " by rounding" : "", c.difference);
  }
  if (const std::string changes = mix_changes(c); !changes.empty() && (verbose || *verdict != 0)) {
    row += fmt::format("    B has {}\n", changes);
  }
  if (const uint64_t launches = c.break_even(); launches != 0) {
    row += fmt::format("    {}'s slower compile pays after {} launches\n", c.speedup.faster() ? 'B' : 'A', launches);
  }
  return row;
}

std::string Report::summary() const {
  const std::vector<const Comparison*> all = measured(cases);
  if (all.empty()) return fmt::format("None of {} cases could be measured\n", cases.size());
  double logs = 0;
  size_t faster = 0, slower = 0, rounding = 0, different = 0;
  for (const Comparison* one : all) {
    logs += std::log(one->speedup.ratio);
    faster += one->speedup.faster() ? 1 : 0;
    slower += one->speedup.slower() ? 1 : 0;
    rounding += one->results == "rounding" ? 1 : 0;
    different += one->results == "different" ? 1 : 0;
  }
  return fmt::format(
      "B runs at {:.3f}x the speed of A (geometric mean; {:.3f} to {:.3f}): {} faster, {} slower, {} no different\n"
      "Results: {} the same, {} within rounding, {} different; {} failed\n",
      std::exp(logs / static_cast<double>(all.size())), all.back()->speedup.ratio, all.front()->speedup.ratio, faster,
      slower, all.size() - faster - slower, all.size() - rounding - different, rounding, different,
      cases.size() - all.size());
}

// A row for each case, fastest first, on a logarithmic axis with 1 in the middle.
std::string Report::svg() const {
  constexpr int kLabels = 460, kHalf = 220, kTop = 64, kRow = 16;
  const std::vector<const Comparison*> all = measured(cases);
  double reach = std::log(1.05);
  for (const Comparison* one : all) reach = std::max(reach, 1.1 * std::abs(std::log(one->speedup.ratio)));
  const auto x = [reach](double ratio) {
    return kLabels + kHalf * (1 + std::clamp(std::log(ratio) / reach, -1.0, 1.0));
  };
  const size_t bottom = kTop + kRow * all.size();
  std::string out = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' font-size='11'>\n"
      "<rect width='100%' height='100%' fill='white'/>\n"
      "<text x='10' y='18' font-size='14'>Speed of {} against {}</text>\n"
      "<text x='10' y='34'>{}, {} L2. Medians with 99% intervals; right is faster, grey is no difference.</text>\n",
      kLabels + 2 * kHalf + 30, bottom + 10, xml(names[1]), xml(names[0]), xml(gpu), cache);
  for (int tick = -2; tick <= 2; ++tick) {
    const double ratio = std::exp(reach * tick / 2);
    out += fmt::format(
        "<path d='M{0:.1f} {1}V{2}' stroke='{3}'/><text x='{0:.1f}' y='{4}' text-anchor='middle'>{5:.2f}x</text>\n",
        x(ratio), kTop - 8, bottom, tick == 0 ? "#444" : "#ddd", kTop - 12, ratio);
  }
  for (size_t i = 0; i < all.size(); ++i) {
    const Speedup& s = all[i]->speedup;
    out += fmt::format(
        "<text x='{0}' y='{1}' dy='4' text-anchor='end'>{2}</text><path d='M{3:.1f} {1}H{4:.1f}' stroke='{6}'/>"
        "<circle cx='{5:.1f}' cy='{1}' r='3' fill='{6}'><title>{7:.3f}x</title></circle>\n",
        kLabels - 8, kTop + kRow * i, xml(all[i]->name), x(s.low), x(s.high), x(s.ratio),
        s.faster()   ? "#0072b2"
        : s.slower() ? "#d55e00"
                     : "#888",
        s.ratio);
  }
  return out + "</svg>\n";
}

}  // namespace warpsmith::tune
