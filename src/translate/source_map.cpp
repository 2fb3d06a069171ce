#include <algorithm>

#include "translate/translate.h"

namespace warpsmith::translate {

// A module may have no instruction at all, and its kernels still have an exit.
Location PtxSourceMap::location(uint32_t origin) const {
  return origin < module_.storage.instructions.size() ? module_.storage.instructions[origin].location() : Location();
}

std::optional<ir::SourceMap::Line> PtxSourceMap::line(uint32_t origin) const {
  const ptx::LocId loc =
      origin < module_.storage.instructions.size() ? module_.storage.instructions[origin].loc : ptx::kNone;
  if (loc == ptx::kNone) return std::nullopt;
  const ptx::SourcePosition& position = module_.locs[loc].position;
  const auto file = std::ranges::find(module_.files, position.file, &ptx::SourceFile::index);
  if (file == module_.files.end() || position.line == 0) return std::nullopt;
  return Line{static_cast<uint32_t>(file - module_.files.begin()), position.line};
}

}  // namespace warpsmith::translate
