#include "codegen/passes.h"

namespace warpsmith::codegen {

// Allocation puts uniform registers at the bottom of the file, and scratch ones above kFirstScratch. Both kinds live
// only for a few instructions here, so both fit below what the caller keeps.
void spare_callers_uniforms(Listing& listing) {
  constexpr uint8_t kScratch = 16, kGather = kFirstKeptUniform - 1;
  constexpr uint8_t kDistance = kFirstScratch[number_of(File::UR)] - kScratch;
  constexpr uint8_t kWidest = 8;
  const auto move = [&](uint8_t& reg) {
    if (reg >= isa::kURZ || reg + kWidest <= kScratch) return;
    if (reg != kGatherScratch && (reg < kScratch + kDistance || reg - kDistance + kWidest > kGather)) {
      fail("'{}' needs more uniform registers than a function of a relocatable object may use", listing.name);
    }
    reg = reg == kGatherScratch ? kGather : reg - kDistance;
  };
  for (isa::Instruction& instruction : listing.code) {
    for (isa::Operand& operand : instruction.operands) {
      if (operand.kind == isa::Kind::UR) move(operand.reg);
      move(operand.ureg);
      move(operand.desc);
    }
  }
}

}  // namespace warpsmith::codegen
