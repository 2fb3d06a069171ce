// Cubins as SASS text, and back. docs/reference/sass.md describes the text.
#pragma once

#include <string>
#include <string_view>

#include "cubin/module.h"

namespace warpsmith::assembly {

// Throws an Error that names the function and the offset of a word that is no instruction.
std::string disassemble(const cubin::Module& module);

struct Options {
  bool fresh_controls = false;  // work out every control code and reuse flag, even those that the text gives
  bool verify = true;
  std::string path;  // if given, and the text has no .file, each instruction's source line is its line in this file
};

// Throws a located Error. That includes the first hazard that the verifier finds.
cubin::Module assemble(std::string_view text, const Options& options = {});

}  // namespace warpsmith::assembly
