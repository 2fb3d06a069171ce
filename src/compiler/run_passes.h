// Chosen passes on their own, from text to text: what `warpsmith opt` does.
#pragma once

#include <span>

#include "compiler/compiler.h"

namespace warpsmith::compiler {

struct PassName {
  std::string_view name;
  int level;  // the lowest -O at which the compiler runs it
};
// In the compiler's order.
std::vector<PassName> pass_names();

// Throws an Error unless each is a pass, and the back end's come last and in their order.
void check_pass_list(std::span<const std::string> passes);

// Takes PTX or IR text, and gives IR text. The code is validated after each pass.
//
// A pass that needs normalised edges gets them first. A pass of the back end brings in those before it that it cannot
// do without, and makes the result machine IR, or after `emit` SASS.
std::string run_passes(std::string_view text, std::span<const std::string> passes, const Options& options);

}  // namespace warpsmith::compiler
