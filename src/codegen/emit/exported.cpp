// Moves uniform registers to where NVIDIA's calling convention wants them, once all else is done.
#include "codegen/passes.h"

namespace warpsmith::codegen {
namespace {

template <typename Move>
void renumber_uniforms(Listing& listing, Move move) {
  const auto renumber = [&move](std::span<isa::Instruction> code) {
    for (isa::Instruction& instruction : code) {
      for (isa::Operand& operand : instruction.operands) {
        if (operand.kind == isa::Kind::UR) move(operand.reg);
        move(operand.ureg);
        move(operand.desc);
      }
    }
  };
  renumber(listing.code);
  for (Routine& routine : listing.routines) renumber(routine);
}

}  // namespace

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
  renumber_uniforms(listing, move);
}

void shelter_uniforms(Listing& listing) {
  constexpr uint8_t kScratch = kFirstScratch[number_of(File::UR)];
  static_assert(kScratch >= kFirstKeptUniform && kShelterDistance % 16 == 0);
  renumber_uniforms(listing, [&](uint8_t& reg) {
    if (reg >= kGatherScratch) return;
    if (reg < kScratch && !lasting_range(true).contains(reg))
      fail("internal error: '{}' has a uniform register that the driver may overwrite", listing.name);
    reg = reg < kScratch ? reg + kShelterDistance : reg - kShelterDistance;
  });
}

}  // namespace warpsmith::codegen
