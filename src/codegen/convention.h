// How a kernel and its subroutines call each other.
//
// Arguments and results are words from R4 up, and the return address is in R2 and R3. A subroutine is compiled before
// its callers, who keep what they need out of just the registers that it writes. A recursive one cannot be known first,
// so it is taken to write them all. A frame then holds only what is live across a call, which lets recursion go deep.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>

#include "isa/instruction.h"
#include "target/targets.h"

namespace warpsmith::codegen {

constexpr uint8_t kStackPointer = 1;
constexpr uint8_t kReturnAddress = 2;
constexpr uint8_t kFirstArgument = 4;

// The driver's functions (printf, malloc) and those of relocatable objects have NVIDIA's convention, as far as ptxas -c
// shows it.
constexpr uint8_t kExternalReturnAddress = 20;
constexpr uint32_t kExternalMinRegisters = 24;
constexpr uint8_t kExternalBarriers = 6;

// Such a callee keeps these vector registers, the uniform ones from kFirstKeptUniform, and the barriers from
// kExternalBarriers. Its caller's stack pointer is only a multiple of 8, so it aligns its own, and keeps the old one.
constexpr bool is_kept_by_callee(uint32_t reg) { return reg == 2 || (reg >= 16 && (reg < 32 || reg % 8 >= 4)); }
constexpr uint8_t kFirstKeptUniform = 36;
constexpr uint8_t kCallersStackPointer = 3;  // where the prologue puts it, as a word before the first argument

// Convergence barriers rise with the depth of calls: the kernel's, then those of recursive functions, then the rest.
constexpr uint8_t kBarriers = 16;
constexpr uint8_t kFirstRecursiveBarrier = 9;
constexpr uint8_t kFirstSubroutineBarrier = 12;
static_assert(std::ranges::all_of(target::kAll,
                                  [](const auto* each) { return each->file_size(isa::File::B) >= kBarriers; }));

// A function with a dynamic stack keeps the lowest address that alloca has given at this place in its frame.
constexpr uint32_t kAllocationTop = 0;

// ptxas uses no uniform register below this one, and kernels that did could fail under Nsight Compute's patches.
constexpr uint8_t kFirstUniform = 4;
constexpr uint8_t kGatherScratch = 62;  // the uniform register that codegen/emit/collective.cpp keeps to itself

constexpr size_t kFiles = 4;  // that are allocated: R, UR, P and UP
using isa::kReservedRegisters;

// Allocation may use the registers of a file that are below this number.
constexpr uint32_t allocatable(const target::Target& target, isa::File file) {
  const uint32_t size = target.file_size(file);
  if (file == isa::File::R) return size - kReservedRegisters;
  return file == isa::File::UR ? std::min<uint32_t>(size, kGatherScratch) : size;
}

// Each spills into one that comes later.
constexpr std::array<isa::File, kFiles> kSmallestFileFirst{isa::File::UP, isa::File::P, isa::File::UR, isa::File::R};

// ptxas never gives a warpgroup MMA a lower register, and setmaxnreg cannot go below this either.
constexpr uint8_t kLowestMatrixRegister = 24;

// Uniform registers belong to the warp. Threads that have diverged from the others may only use those from here up, and
// only from one instruction to the next few, so that they overwrite nothing that the others still need.
constexpr std::array<uint32_t, kFiles> kFirstScratch{0, 40, 0, 4};

// In a kernel that calls the driver, the uniform registers so far below the scratch ones change places with them at the
// end, which puts them among those that the driver keeps. No others are used. It keeps no uniform predicate.
constexpr uint32_t kShelterDistance = 32;

// The uniform registers that may hold a value for longer than scratch ones do.
struct LastingUniforms {
  uint32_t first, end;

  constexpr bool contains(uint32_t reg) const { return first <= reg && reg < end; }
};

constexpr LastingUniforms lasting_range(bool sheltered) {
  constexpr uint32_t kScratch = kFirstScratch[static_cast<size_t>(isa::File::UR)];
  if (sheltered) return {kScratch - kShelterDistance, kGatherScratch - kShelterDistance};
  return {kFirstUniform, kScratch};
}

constexpr size_t number_of(isa::File file) { return static_cast<size_t>(file); }
constexpr bool is_uniform(isa::File file) { return file == isa::File::UR || file == isa::File::UP; }

using RegisterSet = std::array<std::bitset<256>, kFiles>;

}  // namespace warpsmith::codegen
