#include "cli/probe_report.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "instrument/request.h"
#include "machine/machine.h"
#include "support/error.h"
#include "support/file.h"

namespace warpsmith::cli {

void ProbeReport::declare(Arguments& arguments) {
  arguments.optional("--timeline", timeline_, "Where a trace probe's timeline goes, for Perfetto");
}

void ProbeReport::ask(const cubin::Module& module, launch::Launch& launch) {
  const auto has = [&](const char* name) {
    return std::ranges::count(module.globals, name, &cubin::Global::name) != 0;
  };
  if (has(instrument::kTableSymbol) && has(instrument::kBufferSymbol)) {
    launch.globals = {{instrument::kTableSymbol, {}}, {instrument::kBufferSymbol, {}}};
  }
}

void ProbeReport::take(launch::Launch& launch) {
  if (!launch.globals.empty()) readings_.add(text_of(launch.globals[0].second), std::move(launch.globals[1].second));
}

void ProbeReport::take(const std::string& folder, std::span<const std::string> requests) {
  const std::set<std::filesystem::path> paths{std::filesystem::directory_iterator(folder), {}};
  for (const std::filesystem::path& path : paths) {
    if (path.extension() != ".table") continue;
    const std::string buffer = read_file(std::filesystem::path(path).replace_extension(".buffer"));
    readings_.add(read_file(path), {buffer.begin(), buffer.end()});
  }
  for (const std::string& text : requests) {
    const instrument::Request request = instrument::Request::parse(text);
    if (request.kind == instrument::Kind::Nan ? readings_.has_site(request.kind)
                                              : readings_.has_site(request.kind, request.tag))
      continue;
    fmt::print(stderr, "warpsmith: warning: the probe '{}' has no place in any kernel that was read back\n", text);
  }
}

void ProbeReport::print(std::FILE* to) const {
  fmt::print(to, "{}", readings_.text());
  if (!readings_.has_site(instrument::Kind::Trace)) return;
  write_file(timeline_, readings_.timeline(target::kDefault.machine.clock_mhz));
  fmt::print(to, "The timeline is in {}, which Perfetto opens\n", timeline_);
}

}  // namespace warpsmith::cli
