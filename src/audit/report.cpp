#include "audit/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "support/names.h"
#include "support/text.h"

namespace warpsmith::audit {
namespace {

constexpr size_t kNameLength = 100, kNamesShown = 3;

// Launches that were not timed count as the last one that was.
class Tally {
 public:
  void add(const Entry& entry) {
    row_.kernel = entry.kernel;
    row_.module = entry.module;
    row_.launches += entry.launches;
    row_.findings.insert(row_.findings.end(), entry.findings.begin(), entry.findings.end());
    untimed_ += entry.launches;
    if (entry.microseconds > 0) last_time_ = entry.microseconds;
    if (last_time_ > 0) row_.microseconds += last_time_ * static_cast<double>(std::exchange(untimed_, 0));
  }

  Row finish() {
    if (row_.findings.empty()) row_.detail = "the program ended before it could be audited";
    const auto worst = std::ranges::max_element(row_.findings, {}, &Finding::verdict);
    if (worst != row_.findings.end()) std::tie(row_.verdict, row_.detail) = std::tie(worst->verdict, worst->detail);
    const auto is_timed = [](const Finding& finding) { return finding.our_microseconds > 0; };
    const auto timed = static_cast<double>(std::ranges::count_if(row_.findings, is_timed));
    for (const Finding& finding : row_.findings) {
      if (!is_timed(finding)) continue;
      row_.nvidia_microseconds += finding.nvidia_microseconds / timed;
      row_.our_microseconds += finding.our_microseconds / timed;
    }
    return std::move(row_);
  }

 private:
  Row row_;
  uint64_t untimed_ = 0;
  double last_time_ = 0;
};

std::string short_name(const Row& row) {
  const std::string name = printable(demangled(row.kernel));
  return name.size() <= kNameLength ? name : name.substr(0, kNameLength - 3) + "...";
}

std::string line_of(const Row& row) {
  const std::string times = row.speedup() == 0 ? ""
                                               : fmt::format("{:10.1f} {:10.1f} {:7.2f}x", row.nvidia_microseconds,
                                                             row.our_microseconds, row.speedup());
  return fmt::format("{:5.1f}% {:9} {:30}  {:13}  {}\n", 100 * row.share, row.launches, times, name_of(row.verdict),
                     short_name(row));
}

// A program may launch hundreds of its libraries' kernels, so those that were skipped are listed by the reason.
std::string skipped_lines(const std::vector<Row>& rows) {
  std::map<std::string_view, std::vector<const Row*>> by_reason;
  for (const Row& row : rows) {
    if (row.verdict == Verdict::Skipped) by_reason[row.detail].push_back(&row);
  }
  std::string lines;
  for (const auto& [reason, group] : by_reason) {
    std::string names;
    double share = 0;
    for (size_t i = 0; i < group.size(); ++i) {
      if (i < kNamesShown) add_to_list(names, printable(unqualified_name(group[i]->kernel).substr(0, kNameLength)));
      share += group[i]->share;
    }
    if (group.size() > kNamesShown) names += fmt::format(" and {} more", group.size() - kNamesShown);
    lines += fmt::format("skipped {} ({:.1f}%): {}\n", names, 100 * share, printable(reason));
  }
  return lines;
}

std::string closing_line(const Report& report) {
  if (report.rows.empty()) return "The program launched no kernel.\n";
  std::string counts;
  for (const Verdict verdict : {Verdict::Same, Verdict::Different, Verdict::Fault, Verdict::Refused, Verdict::Varies,
                                Verdict::WroteNothing, Verdict::Skipped}) {
    if (const size_t count = report.count(verdict)) add_to_list(counts, fmt::format("{} {}", count, name_of(verdict)));
  }
  double share = 0, our_share = 0;
  for (const Row& row : report.rows) {
    if (row.speedup() == 0) continue;
    share += row.share;
    our_share += row.share / row.speedup();
  }
  std::string line = fmt::format("{}: {}.", count_of(report.rows.size(), "kernel"), counts);
  if (our_share > 0) {
    line +=
        fmt::format(" Those timed take {:.1f}% of the GPU's time, and run at {:.2f}x.", 100 * share, share / our_share);
  }
  return line + '\n';
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::string_view kNames[] = {"skipped", "wrote nothing", "same", "varies", "refused", "different", "fault"};
  return kNames[static_cast<size_t>(verdict)];
}

Report::Report(const std::vector<Entry>& journal) {
  std::map<std::pair<std::string_view, std::string_view>, Tally> tallies;
  for (const Entry& entry : journal) tallies[{entry.kernel, entry.module}].add(entry);
  double total = 0;
  for (auto& [key, tally] : tallies) total += rows.emplace_back(tally.finish()).microseconds;
  for (Row& row : rows) row.share = total > 0 ? row.microseconds / total : 0;
  std::ranges::stable_sort(rows, std::greater(), &Row::microseconds);
}

size_t Report::count(Verdict verdict) const { return std::ranges::count(rows, verdict, &Row::verdict); }

std::string Report::table() const {
  std::string lines, notes;
  for (const Row& row : rows) {
    if (row.verdict == Verdict::Skipped) continue;
    lines += line_of(row);
    if (row.verdict < Verdict::Varies) continue;
    notes += fmt::format("{}: {}: {}\n", name_of(row.verdict), printable(demangled(row.kernel)), printable(row.detail));
  }
  if (!lines.empty()) lines = " share  launches  NVIDIA us    ours us    speed  result         kernel\n" + lines;
  return lines + skipped_lines(rows) + notes + closing_line(*this);
}

}  // namespace warpsmith::audit
