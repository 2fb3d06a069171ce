// What an allocated function does to its callers' registers, and the layout of its frame. From the stack pointer up, a
// frame holds variables, spill slots, the area that collectives borrow, and the registers kept for the caller.
#include <algorithm>
#include <utility>

#include "codegen/allocation.h"
#include "codegen/assign/assign.h"
#include "codegen/emit/collective.h"

namespace warpsmith::codegen {
namespace {

void add_callee(const Function& m, const Plan& plan, ir::Callee callee, Footprint& footprint) {
  const Footprint& below = callee.external ? Footprint{.registers = kExternalMinRegisters - kReservedRegisters}
                                           : plan.footprints[callee.index];
  // An exported function's callers expect as much of it as it does of its own callees.
  const RegisterSet clobbered = callee.external && m.ir.exported ? RegisterSet() : plan.clobbers(callee);
  for (size_t file = 0; file < kFiles; ++file) footprint.written[file] |= clobbered[file];
  if (callee.external) footprint.written[0].set(kExternalReturnAddress).set(kExternalReturnAddress + 1);
  footprint.registers = std::max({footprint.registers, below.registers, uint32_t{kReturnAddress + 2}});
  footprint.stack_bytes = std::max(footprint.stack_bytes, below.stack_bytes);
  footprint.uses_stack |= below.uses_stack;
}

void add_code(const Function& m, const Plan& plan, Footprint& footprint) {
  const auto add = [&](File file, uint32_t reg) {
    footprint.written[number_of(file)].set(reg);
    if (file == File::R) footprint.registers = std::max(footprint.registers, reg + 1);
  };
  for (const Block& block : m.blocks) {
    for (const InstId id : block.body) {
      for (const Ref& ref : m.refs(m[id])) {
        if (m[ref.reg].file != kSlotFile) add(m[ref.reg].file, ref.fixed);
      }
      if (m[id].pseudo == Pseudo::Call) add_callee(m, plan, callee_of(m, m[id]), footprint);
    }
  }
  if (m.uses_stack) add(File::R, kStackPointer);
}

// No call is made while a collective borrows its area. So a recursive function keeps it below the stack pointer, where
// all the levels share one.
void add_gather_area(Function& m, Footprint& footprint) {
  footprint.registers = std::max(footprint.registers, kGatherRegisters);
  if (m.ir.recursive && !m.ir.dynamic_stack && !m.ir.exported) {
    m.gather_slot = -kGatherFrameBytes;
    footprint.stack_bytes = std::max(footprint.stack_bytes, kGatherFrameBytes);
    return;
  }
  m.gather_slot = static_cast<uint32_t>(align_up(m.frame_bytes, m.ir.stack_alignment));
  m.frame_bytes = m.gather_slot + kGatherFrameBytes;
}

// The prologue saves these, and each return restores them.
void save_callers_registers(Function& m, Footprint& footprint) {
  const auto save = [&m](uint32_t reg) { m.saved.emplace_back(reg, std::exchange(m.frame_bytes, m.frame_bytes + 4)); };
  if (m.ir.dynamic_stack) footprint.written[0].set(kReturnAddress);
  for (uint32_t reg = 0; reg < allocatable(m.target, File::R); ++reg) {
    if (is_kept_by_callee(reg) && footprint.written[0][reg]) save(reg);
  }
  if (m.frame_bytes != 0) save(kCallersStackPointer);
}

}  // namespace

RegisterSet Plan::clobbers(ir::Callee callee) const {
  if (callee.never_returns) return {};
  RegisterSet set;
  if (callee.external || footprints[callee.index].recursive) {
    for (auto& file : set) file.set();
  } else {
    set = footprints[callee.index].written;
  }
  if (callee.external) {
    for (uint32_t reg = 0; reg < allocatable(target, File::R); ++reg) set[0][reg] = !is_kept_by_callee(reg);
    set[0].set(kExternalReturnAddress).set(kExternalReturnAddress + 1);
    if (shelters_uniforms) set[number_of(File::UR)] <<= lasting_range(true).end;
  } else if (const Budget& budget = footprints[callee.index].budget; budget.resizes()) {
    set[0] |= ~std::bitset<256>() << (budget.lowest - kReservedRegisters);  // it gives them back to the block
  }
  set[0].set(kReturnAddress).set(kReturnAddress + 1).reset(kStackPointer);
  return set;
}

void finish_frame(Function& m, const Plan& plan, Footprint& footprint) {
  add_code(m, plan, footprint);
  if (gathers(m)) add_gather_area(m, footprint);
  if (m.ir.exported) save_callers_registers(m, footprint);
  m.frame_bytes = static_cast<uint32_t>(align_up(m.frame_bytes, m.ir.stack_alignment));
  footprint.stack_bytes += m.frame_bytes;
  footprint.uses_stack |= footprint.stack_bytes != 0;
}

}  // namespace warpsmith::codegen
