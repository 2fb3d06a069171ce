// All of the audit's JSON, which is slow to compile.
#include <nlohmann/json.hpp>

#include "audit/report.h"
#include "support/names.h"
#include "support/text.h"

namespace warpsmith::audit {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Options, journal, sources, recording, launches, rounds, seconds, in_place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, verdict, detail, grid, block, nvidia_microseconds, our_microseconds,
                                   unguarded)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entry, kernel, module, launches, microseconds, findings)

namespace {

using nlohmann::json;

// A compiler's message may quote any bytes.
std::string dump(const json& value, int indent = -1) {
  return value.dump(indent, ' ', false, json::error_handler_t::replace) + '\n';
}

json describe(const Row& row) {
  json findings = json::array();
  for (const Finding& finding : row.findings) findings.emplace_back(finding)["verdict"] = name_of(finding.verdict);
  return {{"kernel", row.kernel},
          {"name", demangled(row.kernel)},
          {"module", row.module},
          {"verdict", name_of(row.verdict)},
          {"detail", row.detail},
          {"launches", row.launches},
          {"share", row.share},
          {"nvidia_microseconds", row.nvidia_microseconds},
          {"our_microseconds", row.our_microseconds},
          {"speedup", row.speedup()},
          {"findings", findings}};
}

}  // namespace

std::string encode(const Options& options) { return dump(options); }
Options decode_options(std::string_view text) { return json::parse(text); }

std::string encode(const Entry& entry) { return dump(entry); }

std::vector<Entry> decode_journal(std::string_view text) {
  std::vector<Entry> entries;
  for (const std::string_view line : lines_of(text)) {
    const json value = json::parse(line, nullptr, false);
    if (value.is_object()) entries.push_back(value);
  }
  return entries;
}

std::string Report::json(int status) const {
  nlohmann::json out{{"version", 1}, {"status", status}, {"kernels", nlohmann::json::array()}};
  for (int i = 0; i <= static_cast<int>(Verdict::Fault); ++i) {
    out["counts"][std::string(name_of(static_cast<Verdict>(i)))] = count(static_cast<Verdict>(i));
  }
  for (const Row& row : rows) out["kernels"].push_back(describe(row));
  return dump(out, 1);
}

}  // namespace warpsmith::audit
