// Where instructions came from. The IR holds only an origin for each: a number that its front end chose.
#pragma once

#include <optional>

#include "support/error.h"

namespace warpsmith::ir {

class SourceMap {
 public:
  struct Line {
    uint32_t file;  // its number among the module's
    uint32_t line;
  };

  virtual ~SourceMap() = default;

  // In the text that was compiled.
  virtual Location location(uint32_t origin) const = 0;
  // In the program that the text was made from, if it says.
  virtual std::optional<Line> line(uint32_t /*origin*/) const { return std::nullopt; }
};

}  // namespace warpsmith::ir
