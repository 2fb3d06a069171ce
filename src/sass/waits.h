// Fills in the control codes of finished code: stalls, yield bits, scoreboards, wait masks and reuse flags.
//
// The caller sets none of them, and keeps to these conventions:
//  - LDGDEPBAR and UTMACMDFLUSH both count on scoreboard 0, so both cp.async.wait_group n and
//    cp.async.bulk.wait_group n are `DEPBAR.LE SB0, n`. Nothing else is given a scoreboard that a DEPBAR.LE names.
//  - WARPGROUP.ARRIVE, the gsb0 of a group's last HGMMA and WARPGROUP.DEPBAR are the caller's to place, and the
//    registers of an HGMMA in flight the caller's to leave alone.
//  - An acquire is a wait. CCTL.IVALL, MEMBAR.*.CTA and `DEPBAR {set}` wait for every load in flight; a NOP waits for
//    those that can acquire (LDS, atomics, .STRONG loads and tests of an mbarrier's phase).
//  - Whatever another thread could observe waits for FENCE, MEMBAR.*.CTA, mbarrier set-up, and the publishing of a
//    tensor map. As in ptxas's code, that is an ATOMG.EXCH with no result and no descriptor.
//  - Scoreboards stay pending across branches and loops, but calls, returns and indirect branches wait for them all,
//    even when their guard is false.
#pragma once

#include <vector>

#include "isa/instruction.h"

namespace warpsmith::sass {

// When a warp gives way to another. No choice is the fastest for every kernel, and none changes a result.
enum class Yielding : uint8_t {
  Usual,   // arithmetic yields at a stall of 3, or of 2 once the warp has run for 10 cycles
  Never,   // only where a long stall demands it
  Eager,   // arithmetic yields at every stall of 2 that holds no operand for reuse
  InRuns,  // as usual, and at every other instruction of a long run of FMAs, which is the usual with FP8 MMAs
};

struct WaitOptions {
  // For hunting bugs: every instruction finishes before the next starts, and no operand is reused.
  bool serialise = false;
  // Where true, the instruction at that index keeps the control code and reuse flags that it came with. It gains a
  // longer stall, a scoreboard or a wait only where one of the other instructions needs that. May be shorter than the
  // code.
  std::vector<bool> keep;

  Yielding yielding = Yielding::Usual;
  // Space out instructions for the queued pipes (memory, MUFU, LDC) by their occupancy, as ptxas does.
  bool pace_queues = false;
};

// `code` is one text section, resolved: a kernel at offset 0 and the subroutines that it calls. Target operands hold
// byte offsets. Waits longer than a stall count can hold become NOPs, which take the `origin` of the instruction before
// them; Target operands are moved to match.
//
// Returns the new index of each old instruction (and of the end), or nothing if no NOP was needed.
std::vector<uint32_t> place_waits(std::vector<isa::Instruction>& code, const WaitOptions& options = {});

}  // namespace warpsmith::sass
