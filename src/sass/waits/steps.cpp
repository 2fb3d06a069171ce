#include "sass/waits/steps.h"

#include <algorithm>

#include "isa/codec.h"
#include "isa/control.h"
#include "sass/flow.h"

namespace warpsmith::sass::waits {
namespace {

using isa::File;
using isa::Instruction;
using isa::Mod;
using isa::Op;
using isa::TimingClass;

constexpr std::array<uint16_t, 5> kFirstSlot{kFirstR, kFirstUR, kFirstP, kFirstUP, kFirstB};  // by File

bool is_block_fence(const isa::Opcode& opcode) {
  return opcode.op == Op::MEMBAR && (opcode.has(Mod::CTA) || opcode.has(Mod::SM));
}

bool may_acquire(const isa::Opcode& opcode) {
  switch (opcode.op) {
    case Op::LDS:
    case Op::ATOM:
    case Op::ATOMG:
    case Op::ATOMS: return true;
    case Op::SYNCS: return opcode.has(Mod::PHASECHK);
    case Op::LD:
    case Op::LDG:
    case Op::LDGMC: return opcode.has(Mod::STRONG);
    default: return false;
  }
}

// Only Hopper has shown that a wait for a load that never runs stands for those before it.
bool takes_no_scoreboard(const Instruction& instruction) {
  return instruction.arch < isa::Arch::Sm90 && instruction.guard == isa::kPT && instruction.guard_negated;
}

bool initialises_mbarrier(const isa::Opcode& opcode) { return opcode.op == Op::SYNCS && opcode.has(Mod::EXCH); }

bool publishes_tensor_map(const Instruction& instruction) {
  if (instruction.opcode.op != Op::ATOMG || !instruction.opcode.has(Mod::EXCH)) return false;
  return instruction.operands[1].reg == isa::kRZ && instruction.operands[2].desc == isa::kAbsent;
}

// Whether it accesses memory, or lets another thread, grid or the host go on to do so.
bool is_observable(Op op, const Step& step) {
  using enum TimingClass;
  if (op == Op::PREEXIT || op == Op::ACQBULK || op == Op::BPT || op == Op::EXIT || op == Op::NANOSLEEP) return true;
  switch (step.timing_class) {
    case UniformMemory:
    case Fence:
    case Membar:
    case Barrier:
    case ClusterBarrier:
    case Gmma:
    case GmmaArrive:
    case Depbar:
    case Other: return true;
    default: return step.timing().pipe == isa::Pipe::Memory;
  }
}

// Whether threads of the warp that are on another path may run next.
bool lets_others_run(TimingClass of) {
  return of == TimingClass::Branch || of == TimingClass::WarpSync || of == TimingClass::Barrier;
}

class Builder {
 public:
  explicit Builder(Steps& steps) : out_(steps) {}

  void add(uint32_t index) {
    const Instruction& instruction = out_.code[index];
    Step& step = out_[index];
    step.first_touch = out_.touches.size();
    step.timing_class = isa::timing_class(instruction);
    for (const isa::Access& access : isa::accesses(instruction)) add_register(index, access);
    const isa::Pipe pipe = step.timing().pipe;
    if (pipe != isa::Pipe::Alu && pipe != isa::Pipe::Fma && pipe != isa::Pipe::FmaHeavy) {
      add_flow(instruction, step);
      add_orderings(instruction, step);
      if (step.timing_class == TimingClass::GmmaArrive) await_mmas(index);
    }
    if (index > 0 && out_.code[index - 1].opcode.op == Op::USETMAXREG) step.drains = isa::can_wait(instruction);
  }

 private:
  void add_register(uint32_t index, const isa::Access& access) {
    Step& step = out_[index];
    const TimingClass of = step.timing_class;
    Touch touch{static_cast<uint16_t>(kFirstSlot[static_cast<size_t>(access.file)] + access.first),
                access.count,
                access.write ? Use::Write : Use::Read,
                kAtIssue,
                access.file,
                of};
    if (access.operand == isa::Access::kGuard) {
      touch.role = isa::Role::Guard;
      step.guard = (touch.slot + 1) * 2 + (out_.code[index].guard_negated ? 1 : 0);
    }
    if (isa::is_late(of, access.file, access.write)) touch.stage = access.write ? kResults : kSources;
    if (access.reuse_slot != isa::Access::kNoReuse && !access.write && !step.timing().variable) {
      out_.reusable.push_back({index, access.operand, access.reuse_slot, access.first, access.count});
    }
    if (of == TimingClass::ImadWide && access.file == File::R && access.count == 2) {
      touch.count = 1;
      touch.port = isa::port(of, access.write, 0, 2);
      out_.touches.push_back(touch);
      touch.port = isa::port(of, access.write, 1, 2);
      ++touch.slot;
    }
    out_.touches.push_back(touch);
  }

  void add_flow(const Instruction& instruction, Step& step) {
    const Flow flow = flow_of(instruction);
    step.falls_through = flow.falls_through;
    step.drains = step.settles = flow.goes_far;
    if (flow.target && *flow.target < out_.size()) {
      step.target = *flow.target;
      out_[step.target].is_label = true;
    }
  }

  void add_orderings(const Instruction& instruction, Step& step) {
    const isa::Opcode& opcode = instruction.opcode;
    if (is_observable(opcode.op, step)) {
      order(kFenced, Use::Await);
      if (!initialises_mbarrier(opcode)) order(kInitialised, Use::Await);
    }
    if (publishes_tensor_map(instruction) || (opcode.op == Op::SYNCS && opcode.has(Mod::CCTL))) {
      order(kFenced, Use::Signal, kResults);
    }
    if (may_acquire(opcode) && !takes_no_scoreboard(instruction)) order(kAcquired, Use::Signal, kResults);
    if (initialises_mbarrier(opcode)) order(kInitialised, Use::Signal, kResults);
    if (step.timing_class == TimingClass::UniformMemory && opcode.op != Op::UTMACMDFLUSH) {
      order(kUniformSources, Use::Signal, kSources);
    }
    // Other threads of the warp share its uniform registers.
    if (lets_others_run(step.timing_class)) order(kUniformSources, Use::Await);
    switch (opcode.op) {
      case Op::FENCE: order(kFenced, Use::Signal, kResults); break;
      case Op::MEMBAR:
        step.drains = is_block_fence(opcode);
        // Before sm_90 the fence itself holds the warp, and ptxas gives it no scoreboard.
        if (step.drains && out_.arch >= isa::Arch::Sm90) order(kFenced, Use::Signal, kSources);
        break;
      case Op::CCTL: step.drains = opcode.has(Mod::IVALL); break;
      case Op::NOP:
      case Op::UTMACCTL: order(kAcquired, Use::Await); break;
      case Op::WARPSYNC: step.drains = step.settles = opcode.has(Mod::COLLECTIVE); break;
      case Op::ENDCOLLECTIVE: step.drains = true; break;
      case Op::USETMAXREG:
        step.drains = step.settles = true;
        order(kFenced, Use::Signal, kResults);
        break;
      case Op::LDGDEPBAR:
      case Op::UTMACMDFLUSH: out_.reserved_scoreboards |= 1; break;
      case Op::DEPBAR:
        step.drains = !opcode.has(Mod::LE);
        reserve_counted(instruction);
        break;
      default: break;
    }
  }

  void reserve_counted(const Instruction& depbar) {
    for (const isa::Operand& operand : depbar.operands) {
      if (operand.kind == isa::Kind::Scoreboard && depbar.opcode.has(Mod::LE)) {
        out_.reserved_scoreboards |= 1U << operand.value;
      }
    }
  }

  // WARPGROUP.ARRIVE tells the other warps that this one's registers are ready, so it does the waiting for the MMAs
  // that follow it.
  void await_mmas(uint32_t arrive) {
    for (uint32_t i = arrive + 1; i < out_.size() && out_.code[i].opcode.op != Op::WARPGROUP; ++i) {
      if (isa::timing_class(out_.code[i]) != TimingClass::Gmma) continue;
      for (const isa::Access& access : isa::accesses(out_.code[i])) {
        if (access.file != File::R) continue;
        const auto slot = static_cast<uint16_t>(kFirstR + access.first);
        out_.touches.push_back({slot, access.count, access.write ? Use::Claim : Use::Await});
      }
    }
  }

  void order(Slot slot, Use use, Stage stage = kAtIssue) { out_.touches.push_back({slot, 1, use, stage}); }

  Steps& out_;
};

}  // namespace

Steps::Steps(std::vector<Instruction>& code, const WaitOptions& options)
    : code(code), options(options), steps(code.size() + 1) {
  touches.reserve(code.size() * 4);
  reusable.reserve(code.size() * 2);
  for (size_t i = 0; i < std::min(options.keep.size(), code.size()); ++i) steps[i].kept = options.keep[i];
  Builder builder(*this);
  for (uint32_t i = 0; i < size(); ++i) {
    builder.add(i);
    if (steps[i].kept) continue;
    code[i].control = {};
    for (isa::Operand& operand : code[i].operands) operand.flags &= ~isa::Operand::kReuse;
  }
  steps.back().first_touch = touches.size();
}

}  // namespace warpsmith::sass::waits
