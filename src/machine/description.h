// Machines as TOML text. docs/reference/machines.md describes it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "machine/machine.h"

namespace warpsmith::machine {

// Figures that the text leaves out are the default machine's. Throws a located Error if it is wrong or incoherent.
Machine parse(std::string_view text);

// Every figure, under `heading` as a comment.
std::string to_toml(const Machine& machine, std::string_view heading);

// The files of machines/, as they were when this was built.
struct BuiltIn {
  std::string_view name;
  std::string_view text;
};
std::span<const BuiltIn> built_in();

}  // namespace warpsmith::machine
