// The pass table. docs/internals/passes.md describes each row. Private to this folder.
#pragma once

#include "codegen/allocation.h"
#include "codegen/passes.h"
#include "compiler/compiler.h"
#include "instrument/probes.h"

namespace warpsmith::compiler {

// One function on its way through the passes.
struct Unit {
  // For function `index` of a kernel. Its callees have been through them, and are in `summaries`.
  Unit(const Options& options, codegen::Plan& plan, const instrument::Plan& probes, const cubin::Function& kernel,
       const ir::Functions& functions, uint32_t index, std::span<ir::Summary> summaries);

  const Options& options;
  codegen::Plan& plan;
  const instrument::Plan& probes;
  const cubin::Function& kernel;
  ir::Function& f;
  codegen::Footprint& footprint;
  ir::Summary& summary;

  bool untidy = false;  // a pass has left work for the simplifier
  analysis::Uniformity uniformity;
  std::optional<codegen::Function> m;
  std::optional<codegen::Allocation> allocation;
  codegen::Listing listing;
};

// What a pass takes.
enum class Input : uint8_t {
  Ir,
  NormalisedIr,  // as `normalise` leaves it
  Previous,      // what the rows above it have made: it is a stage of the back end
};

struct Pass {
  std::string_view name;
  int level;  // the lowest -O at which it runs
  Input input;
  void (*run)(Unit&);
  uint16_t codegen::Tuning::*wanted = nullptr;  // the choice that can turn it off

  bool is_chosen(const Options& options) const {
    return level <= options.opt_level && (wanted == nullptr || options.tuning.*wanted != 0);
  }
};

// In the order that they run.
std::span<const Pass> all_passes();
// Null if there is none.
const Pass* find_pass(std::string_view name);

// Throws an Error that blames the pass, unless the function is sound.
void validate_after(std::string_view pass, const Unit& unit);

std::string print(const codegen::Listing& listing);

}  // namespace warpsmith::compiler
