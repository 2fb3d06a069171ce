// Proves code free of the hazards that the hardware does not check, over every path.
// It shares nothing with the pass that places waits but the timing table. docs/reference/verify.md lists the rules.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cubin/module.h"
#include "isa/instruction.h"

namespace warpsmith::verify {

enum class Rule : uint8_t {
  ShortStall,
  MissingWait,
  UnfinishedFence,
  StaleReuse,
  RegisterCount,
  WgmmaInFlight,
  WgmmaUnfenced,
  WgmmaFencedTwice,
  BadControlCode,
  BadFlow,
  UnknownInstruction,
};

std::string_view name(Rule rule);  // such as "short-stall"

struct Finding {
  Rule rule;
  uint32_t first;   // the index of the instruction that starts the hazard
  uint32_t second;  // and of the one that runs into it; the same, if the rule is about one instruction
  std::string cause;
};

// Our own code is held to one more rule, WgmmaFencedTwice, which ptxas breaks without harm.
enum class Maker : uint8_t { Warpsmith, Any };

// What the code of a section does not say about itself.
struct Context {
  uint32_t registers = 0;  // the declared count; 0 leaves it unchecked
  std::span<const cubin::IndirectBranch> indirect_branches;
  Maker maker = Maker::Any;
};

// The findings, ordered by `second`. `code` is one section, resolved, with a kernel or function at offset 0.
std::vector<Finding> check(std::span<const isa::Instruction> code, const Context& context = {});
std::vector<Finding> check(const cubin::Function& function, Maker maker = Maker::Warpsmith);

// Lines that name the function, the rule, the cause and both instructions, with their source lines where known.
std::string describe(const Finding& finding, const cubin::Function& function, const cubin::Module& module);

// Checks every function, from any maker, and describes all that it finds. Empty if the module is free of hazards.
std::string report(const cubin::Module& module);

}  // namespace warpsmith::verify
