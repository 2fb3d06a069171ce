#include "assembly/return_addresses.h"

#include <map>
#include <set>

#include "assembly/call_table.h"
#include "sass/flow.h"

namespace warpsmith::assembly {
namespace {

using isa::Instruction;
using isa::Kind;
using isa::kInstructionBytes;
using isa::Op;
using isa::Operand;

constexpr uint32_t kNoCall = UINT32_MAX;

// A register, or the word of local memory at a register plus an offset.
struct Place {
  Kind kind;
  uint8_t reg;
  uint32_t offset = 0;
  auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads it
};

// A return address is in `place` just before the instruction `at`.
struct Trace {
  uint32_t at;
  Place place;
  uint32_t call = kNoCall;                         // the last one that the trace left a callee by
  bool doubtful = false;                           // that call goes through a register, and may never reach this callee
  auto operator<=>(const Trace&) const = default;  // NOLINT(modernize-use-nullptr)
};

bool is_zero(const Operand& operand) {
  return (operand.kind == Kind::Imm && operand.value == 0) || (operand.kind == Kind::R && operand.reg == isa::kRZ) ||
         (operand.kind == Kind::UR && operand.reg == isa::kURZ);
}

// The operands of which an instruction's result is one, unchanged. Empty if it computes something.
std::vector<Operand*> copied_by(Instruction& instruction) {
  std::vector<Operand*> values;
  for (Operand& operand : std::span(instruction.operands.begin() + 1, instruction.operands.end())) {
    if (operand.kind == Kind::P || operand.kind == Kind::UP) continue;
    if (operand.kind == Kind::Const || (operand.flags & Operand::kNegate) != 0) return {};
    values.push_back(&operand);
  }
  switch (instruction.opcode.op) {
    case Op::SEL:
    case Op::USEL: return values;
    case Op::MOV:
    case Op::UMOV:
    case Op::R2UR: return {values[0]};
    case Op::IMAD:
      if (is_zero(*values[0]) || is_zero(*values[1])) return {values[2]};
      if (values[1]->kind != Kind::Imm || values[1]->value != 1) return {};
      values.erase(values.begin() + 1);
      [[fallthrough]];
    case Op::IADD3:
    case Op::UIADD3:
    case Op::VIADD:
      std::erase_if(values, [](const Operand* value) { return is_zero(*value); });
      return values.size() == 1 && !instruction.opcode.has(isa::Mod::X) ? values : std::vector<Operand*>();
    default: return {};
  }
}

// Which word of its result an instruction writes to `place`, if any.
std::optional<uint32_t> word_written(const Instruction& instruction, const Place& place) {
  if (place.kind == Kind::Mem) {
    if (instruction.opcode.op != Op::STL || instruction.operands[0].reg != place.reg) return std::nullopt;
    const uint32_t word = (place.offset - instruction.operands[0].value) / 4;
    return word < isa::register_count(instruction, 1) ? std::optional(word) : std::nullopt;
  }
  for (const isa::Access& access : isa::accesses(instruction)) {
    const uint32_t word = place.reg - access.first;
    if (access.write && static_cast<Kind>(access.file) == place.kind && word < access.count) return word;
  }
  return std::nullopt;
}

class Tracer {
 public:
  Tracer(std::span<Instruction> code, const cubin::Function& function) : code_(code) {
    for (const cubin::Symbol& subroutine : function.subroutines) entries_.insert(subroutine.offset / kInstructionBytes);
    for (const cubin::IndirectBranch& branch : function.indirect_branches) {
      for (const uint32_t target : branch.targets)
        jumps_to_[target / kInstructionBytes].push_back(branch.offset / kInstructionBytes);
    }
    for (uint32_t at = 0; at < code.size(); ++at) link(at);
  }

  bool run() {
    while (!work_.empty()) {
      const Trace trace = work_.back();
      work_.pop_back();
      step_back(trace);
    }
    return complete_;
  }

 private:
  void link(uint32_t at) {
    const Instruction& instruction = code_[at];
    const Op op = instruction.opcode.op;
    if (calls_through_register(instruction)) {
      register_calls_.push_back(at);
    } else if (op == Op::BRA || (op == Op::CALL && instruction.opcode.has(isa::Mod::REL))) {
      jumps_to_[instruction.operands.back().value / kInstructionBytes].push_back(at);
    } else if (op == Op::RET && instruction.opcode.has(isa::Mod::REL)) {
      complete_ &= instruction.operands.back().value == 0;
      work_.push_back({at, {Kind::R, instruction.operands[1].reg}});
    }
  }

  // A callee keeps a return address that is live across its call, so a trace steps over calls.
  void step_back(const Trace& trace) {
    const auto jumps = jumps_to_.find(trace.at);
    const bool is_target = jumps != jumps_to_.end();
    const bool is_entry = entries_.contains(trace.at);
    if ((is_target || is_entry) && !seen_.insert(trace).second) return;
    for (const uint32_t from : is_target ? jumps->second : std::span<const uint32_t>()) {
      work_.push_back({from, trace.place, code_[from].opcode.op == Op::CALL ? from : trace.call, trace.doubtful});
    }
    if (is_entry) {
      for (const uint32_t from : register_calls_)
        work_.push_back({from, trace.place, from, trace.doubtful || is_target});
    } else if (trace.at == 0) {
      give_up(trace);
    } else if (sass::flow_of(code_[trace.at - 1]).falls_through) {
      cross({trace.at - 1, trace.place, trace.call, trace.doubtful});
    }
  }

  // The address is in the trace's place just after its instruction.
  void cross(Trace trace) {
    Instruction& instruction = code_[trace.at];
    const std::optional<uint32_t> word = word_written(instruction, trace.place);
    if (!word) return work_.push_back(trace);
    if (!crossed_.insert(trace).second) return;
    const auto follow = [&](Place from) { work_.push_back({trace.at, from, trace.call, trace.doubtful}); };
    bool may_keep_value = instruction.guard != isa::kPT;
    if (const Operand& source = instruction.operands[1]; instruction.opcode.op == Op::STL) {
      follow({Kind::R, static_cast<uint8_t>(source.reg + *word)});
    } else if (instruction.opcode.op == Op::LDL) {
      follow({Kind::Mem, source.reg, source.value + 4 * *word});
    } else {
      const std::vector<Operand*> values = *word == 0 ? copied_by(instruction) : std::vector<Operand*>();
      if (values.empty()) give_up(trace);
      for (Operand* value : values) {
        if (value->kind == Kind::R || value->kind == Kind::UR) {
          follow({value->kind, value->reg});
        } else {
          may_keep_value &= !take_constant(*value, trace);
        }
      }
    }
    if (may_keep_value) work_.push_back(trace);
  }

  // Says whether it is the way back from the trace's own call, so that nothing earlier matters.
  bool take_constant(Operand& constant, const Trace& trace) {
    const bool is_own = trace.call != kNoCall && constant.value == (trace.call + 1) * kInstructionBytes;
    const bool is_place = constant.value % kInstructionBytes == 0 && constant.value / kInstructionBytes < code_.size();
    if (is_place && (is_own || !trace.doubtful)) constant.kind = Kind::Target;
    if (!is_place) give_up(trace);
    return is_own;
  }

  void give_up(const Trace& trace) { complete_ &= trace.doubtful; }

  std::span<Instruction> code_;
  std::set<uint32_t> entries_;
  std::map<uint32_t, std::vector<uint32_t>> jumps_to_;
  std::vector<uint32_t> register_calls_;
  std::vector<Trace> work_;
  std::set<Trace> seen_;     // at joins
  std::set<Trace> crossed_;  // at writes
  bool complete_ = true;
};

}  // namespace

bool mark_return_addresses(std::span<Instruction> code, const cubin::Function& function) {
  return Tracer(code, function).run();
}

}  // namespace warpsmith::assembly
