#include "inspect/readings/inductor.h"

#include <fmt/core.h>

#include <filesystem>

#include "inspect/sources.h"
#include "support/text.h"

namespace warpsmith::inspect {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kKernelPath = "# kernel path: ";

// As in CACHE/xy/cxy....py, where the name is a hash.
bool is_in_cache(const fs::path& file) {
  const std::string folder = file.parent_path().filename();
  return folder.size() == 2 && file.filename().string().starts_with('c' + folder) && file.extension() == ".py";
}

std::string list_after(std::string_view label, std::string_view line) {
  const size_t at = line.find(label);
  if (at == line.npos) return {};
  line.remove_prefix(at + label.size());
  return printable(line.substr(0, line.find(']')));
}

}  // namespace

void InductorNotes::read(const std::string& path) {
  Sources sources;
  const auto lines = sources.lines(path);
  for (size_t i = 1; i < lines.size(); ++i) {
    if (!lines[i - 1].starts_with(kKernelPath)) continue;
    const std::string names = list_after("Source Nodes: [", lines[i]);
    const std::string operations = list_after("Original ATen: [", lines[i]);
    std::string& note = notes_[fs::path(lines[i - 1].substr(kKernelPath.size())).filename()];
    note = names.empty() ? "" : fmt::format("  In the model, the kernel computes {}\n", names);
    if (!operations.empty()) note += fmt::format("  Its operations are {}\n", operations);
  }
}

std::string InductorNotes::about(const std::string& file) {
  const fs::path path = file;
  if (!is_in_cache(path)) return {};
  if (const fs::path cache = path.parent_path().parent_path(); caches_.insert(cache).second) {
    std::error_code gone;
    for (const fs::path& folder : fs::directory_iterator(cache, gone)) {
      for (const fs::path& each : fs::directory_iterator(folder, gone)) {
        if (is_in_cache(each)) read(each);
      }
    }
  }
  return notes_[path.filename()];
}

}  // namespace warpsmith::inspect
