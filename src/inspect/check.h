// Faults that can be shown without running a module. docs/guide/inspect.md lists them.
#pragma once

#include "compiler/compiler.h"
#include "inspect/shape.h"

namespace warpsmith::inspect {

struct Finding {
  Location location;
  std::string_view kind;  // one word, such as "bounds"
  std::string message;
  std::string source;  // "file:line", if the PTX has line information
};

// In order of place. Throws an Error if the module does not compile.
std::vector<Finding> check(std::string_view ptx, const compiler::Options& options, const Shape& shape);

}  // namespace warpsmith::inspect
