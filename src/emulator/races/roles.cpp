#include "emulator/races/roles.h"

#include <algorithm>

#include "cubin/own_marks.h"
#include "emulator/linked.h"

namespace warpsmith::emulator::races {
namespace {

using isa::Mod;
using isa::Op;
using Kind = Role::Kind;

Role global_access(Kind kind, const isa::Opcode& opcode) {
  const bool strong = kind != Kind::Access || opcode.has(Mod::STRONG) || opcode.has(Mod::MMIO);
  return {.kind = kind,
          .strong = strong,
          .strong_in_shared = strong,
          .device_scope = opcode.has(Mod::GPU) || opcode.has(Mod::SYS),
          .may_be_global = true};
}

Role asynchronous(Queue queue, bool reduces = false) {
  return {.kind = reduces ? Kind::Reduction : Kind::Access,
          .queue = queue,
          .strong = reduces,
          .strong_in_shared = reduces,
          .device_scope = reduces};
}

Role gathering(Kind kind = Kind::Other) { return {.kind = kind, .gathers = true}; }

// The destination is named before the source.
Queue queue_of_bulk_copy(const isa::Opcode& opcode) {
  const auto* space = std::ranges::find_if(opcode.mods, [](Mod mod) { return mod == Mod::G || mod == Mod::S; });
  return *space == Mod::G ? Queue::BulkStores : Queue::Signals;
}

Role role_of(const isa::Opcode& opcode) {
  using enum Op;
  switch (opcode.op) {
    case LD:
    case LDG:
    case ST:
    case STG: return global_access(Kind::Access, opcode);
    case ATOM:
    case ATOMG: return global_access(Kind::Atomic, opcode);
    case REDG: return global_access(Kind::Reduction, opcode);
    case ATOMS: return {.kind = Kind::Atomic, .strong_in_shared = true};
    case LDS:
    case STS:
    case LDL:
    case STL:
    case CALL: return {.kind = Kind::Access};
    case LDSM:
    case STSM: return gathering(Kind::Access);

    case LDGSTS: return asynchronous(Queue::Copies);
    case UTMALDG:
    case STAS: return asynchronous(Queue::Signals);
    case REDAS: return asynchronous(Queue::Signals, true);
    case UTMASTG:
    case UTMAREDG: return asynchronous(Queue::BulkStores, opcode.op == UTMAREDG);
    case UBLKCP:
    case UBLKRED: return asynchronous(queue_of_bulk_copy(opcode), opcode.op == UBLKRED);
    case HGMMA:
    case QGMMA:
    case IGMMA:
    case BGMMA: return {.kind = Kind::Access, .queue = Queue::Mmas, .gathers = true};
    case WARPGROUP: return gathering(opcode.has(Mod::DEPBAR) ? Kind::MmaWait : Kind::Other);
    case ARRIVES: return {.kind = Kind::CopiesArrive};
    case SYNCS: return gathering(opcode.has(Mod::EXCH) ? Kind::MbarrierInit : Kind::Other);

    case MEMBAR: return gathering(opcode.has(Mod::CTA) || opcode.has(Mod::SM) ? Kind::BlockFence : Kind::DeviceFence);
    case CCTL: return opcode.has(Mod::IVALL) ? gathering(Kind::Acquire) : Role{};
    case FENCE: return gathering(Kind::ProxyFence);

    // __syncwarp() is a BRA.DIV where the warp turns out to be together. Where it is known to be, ptxas writes a NOP.
    case BRA: return opcode.has(Mod::DIV) || opcode.has(Mod::CONV) ? gathering() : Role{};
    case NOP:
    case WARPSYNC:
    case BAR:
    case UCGABAR_ARV:
    case UCGABAR_WAIT:
    case SHFL:
    case VOTE:
    case VOTEU:
    case MATCH:
    case REDUX:
    case ELECT: return gathering();
    default: return {};
  }
}

// Whether threads may hand each other data through flags in shared memory: there is a loop that reads it and yields,
// or a fence of the block that is not the start of a wider one.
bool may_signal_in_shared(std::span<const isa::Instruction> code) {
  std::optional<uint32_t> last_yield;
  std::optional<uint32_t> last_load;
  for (uint32_t pc = 0; pc < code.size(); ++pc) {
    const isa::Opcode& opcode = code[pc].opcode;
    const bool polls_mbarrier = pc + 1 < code.size() && code[pc + 1].opcode.op == Op::SYNCS;
    if ((opcode.op == Op::YIELD || opcode.op == Op::NANOSLEEP) && !polls_mbarrier) last_yield = pc;
    if (opcode.op == Op::LDS && code[pc].operands[0].reg != isa::kRZ) last_load = pc;
    if (opcode.op == Op::BRA) {
      const uint32_t target = code[pc].operands.back().value / isa::kInstructionBytes;
      if (last_yield >= target && last_load >= target) return true;
    }
    if (opcode.op != Op::MEMBAR || !opcode.has(Mod::CTA)) continue;
    const auto next = code.subspan(pc + 1, std::min<size_t>(8, code.size() - pc - 1));
    const auto continues = [](const isa::Instruction& each) {
      return each.opcode.op == Op::FENCE || (each.opcode.op == Op::MEMBAR && !each.opcode.has(Mod::CTA));
    };
    if (std::ranges::none_of(next, continues)) return true;
  }
  return false;
}

}  // namespace

Roles::Roles(const cubin::Function& kernel, const target::Target& target) {
  const std::vector<isa::Instruction> code = decode_all(kernel, target);
  for (const isa::Instruction& instruction : code) {
    // A load whose value is dropped only fills the cache.
    const bool prefetches = instruction.opcode.op == Op::LDG && instruction.operands[0].reg == isa::kRZ;
    roles_.push_back(prefetches ? Role{} : role_of(instruction.opcode));
    has_queues |= roles_.back().queue != Queue::None;
    has_fences |= instruction.opcode.op == Op::MEMBAR;
  }
  roles_.emplace_back();

  for (const cubin::Mark& mark : kernel.marks) {
    Role& role = roles_[std::min<size_t>(mark.offset / isa::kInstructionBytes, code.size())];
    lockstep &= mark.attribute != cubin::own_mark::OrdersKnown;
    role.strong_in_shared |= mark.attribute == cubin::own_mark::Strong;
    role.follows_warp_barrier |= mark.attribute == cubin::own_mark::WarpBarrier;
  }
  if (!lockstep || !may_signal_in_shared(code)) return;
  for (size_t pc = 0; pc < code.size(); ++pc) {
    roles_[pc].strong_in_shared |= code[pc].opcode.op == Op::LDS || code[pc].opcode.op == Op::STS;
  }
}

}  // namespace warpsmith::emulator::races
