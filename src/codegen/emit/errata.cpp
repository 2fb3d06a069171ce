// On an H200, a kernel that begins with WARPGROUP.ARRIVE now and then stops with an illegal instruction when blocks
// follow one another quickly. It does not if it first loads a constant, as ptxas's kernels all do, and waits for
// a special register. A kernel gets that prologue if it can reach such an instruction early and before any barrier.
#include "codegen/emit/errata.h"

#include <algorithm>
#include <utility>

#include "isa/special_registers.h"
#include "sass/flow.h"

namespace warpsmith::codegen {
namespace {

using isa::Kind;
using isa::Op;

constexpr uint32_t kEarly = 48;  // instructions, which take at least as long as the prologue

bool needs_warpgroup(const isa::Instruction& instruction) {
  return instruction.opcode.op == Op::WARPGROUP || instruction.opcode.op == Op::USETMAXREG;
}

bool may_need_warpgroup_early(std::span<const isa::Instruction> code) {
  std::vector<bool> seen(code.size());
  std::vector<uint32_t> front{0};
  for (uint32_t distance = 0; distance < kEarly; ++distance) {
    for (const uint32_t at : std::exchange(front, {})) {
      if (at >= code.size() || seen[at]) continue;
      seen[at] = true;
      if (needs_warpgroup(code[at]) || code[at].opcode.op == Op::CALL) return true;
      if (code[at].opcode.op == Op::BAR && code[at].opcode.has(Mod::SYNC)) continue;
      const sass::Flow flow = sass::flow_of(code[at]);
      if (flow.falls_through) front.push_back(at + 1);
      if (flow.target) front.push_back(*flow.target);
    }
  }
  return false;
}

void prepend(Listing& listing, std::initializer_list<isa::Instruction> prologue) {
  for (isa::Instruction& instruction : listing.code) {
    for (isa::Operand& operand : instruction.operands) {
      if (operand.kind == Kind::Target) operand.value += prologue.size() * isa::kInstructionBytes;
    }
  }
  for (auto& call : listing.calls) call.first += prologue.size();
  for (uint32_t& at : listing.warp_barriers) at += prologue.size();
  listing.code.insert(listing.code.begin(), prologue);
}

}  // namespace

void delay_warpgroup_start(std::span<Listing> listings, cubin::Function& image) {
  const auto uses_warpgroup = [](const Listing& each) { return std::ranges::any_of(each.code, needs_warpgroup); };
  if (std::ranges::none_of(listings, uses_warpgroup) || !may_need_warpgroup_early(listings[0].code)) return;
  // No register holds anything yet.
  const isa::Operand scratch{.kind = Kind::UR, .reg = kFirstUniform};
  const isa::Operand block{.kind = Kind::Special, .value = static_cast<uint32_t>(isa::SpecialRegister::CgaCtaId)};
  const uint32_t origin = listings[0].code[0].origin;
  prepend(listings[0],
          {{.opcode = "LDC"_op, .origin = origin, .operands = {{.reg = kStackPointer}, {.kind = Kind::Const}}},
           {.opcode = "S2UR"_op, .origin = origin, .operands = {scratch, block}},
           {.opcode = "UMOV"_op, .origin = origin, .operands = {scratch, scratch}}});
  image.registers = std::max<uint32_t>(image.registers, kStackPointer + 1 + kReservedRegisters);
}

}  // namespace warpsmith::codegen
