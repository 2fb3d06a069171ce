// PTX text to a checked Module.
#pragma once

#include <string_view>

#include "ptx/module.h"
#include "ptx/target.h"

namespace warpsmith::ptx {

struct ParseOptions {
  // The text is Warpsmith's own library of expansions. It needs no header (it is the newest PTX for sm_90a), and it may
  // hold `sass.ANY.WORDS d, a, b...;`. There the first operand, or `a|b`, is written. Sources are registers, which may
  // be written -a, !a, ~a or |a|, vectors of registers, or immediates: B32 (B64 if too large), F32 for 0f literals, and
  // F64 for other floating-point ones.
  bool library = false;
  // Gets what each feature asks of .version and .target. An instruction is noted only where its spelling first appears.
  std::vector<Need>* needs = nullptr;
};

// The .version is not one that we know. Its message is the one that clients of ptxas look for.
class VersionError : public Error {
 public:
  using Error::Error;
};

// Throws Error at the first fault.
Module parse(std::string_view text, const ParseOptions& options = {});

}  // namespace warpsmith::ptx
