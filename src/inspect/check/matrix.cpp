// PTX's rules for wgmma: its registers are its own from a fence until the wait that covers its group.
//
// Producers wrap each wgmma in copies that a compiler coalesces. So a mov is no access: its destination takes on the
// state of its source.
#include <set>
#include <utility>

#include "inspect/check/subject.h"
#include "ptx/registers.h"

namespace warpsmith::inspect {
namespace {

using ptx::Opcode;

constexpr uint8_t kOldest = 8;

struct Hold {
  const Step* by = nullptr;
  uint8_t age = 0;  // the groups committed since, its own included
  bool is_result = false;
};

using Register = const ptx::Type*;  // its entry among the module's, which tells one function's from another's

struct State {
  bool reached = false;
  bool fenced = true;                       // on every path
  std::map<Register, Hold> held;            // on some path
  std::map<Register, const Step*> touched;  // since the last fence, on some path

  // Says whether it changed.
  bool merge(const State& other) {
    bool changed = !std::exchange(reached, true) || (fenced && !other.fenced);
    fenced &= other.fenced;
    for (const auto& [reg, hold] : other.held) {
      const auto [place, added] = held.try_emplace(reg, hold);
      changed |= added || hold.age < place->second.age;
      if (hold.age < place->second.age) place->second = hold;
    }
    for (const auto& entry : other.touched) changed |= touched.insert(entry).second;
    return changed;
  }
};

template <typename Visit>
void for_each_operand(const Step& step, Visit visit) {
  ptx::for_each_register(step.function, step.instruction, [&](const ptx::Operand& operand, size_t position) {
    visit(&step.function.registers[operand.id], operand, position);
  });
}

// The accumulator, and A where it is in registers.
bool is_fragment(const Step& mma, size_t position) {
  return position <= 1 && mma.operands()[position].kind == ptx::OperandKind::Vector;
}

class Checker {
 public:
  explicit Checker(const Subject& subject) : s_(subject) {
    for (const Step& step : s_.steps) {
      if (step.spelling.opcode != Opcode::WgmmaMmaAsync) continue;
      for_each_operand(step, [&](Register reg, const ptx::Operand&, size_t position) {
        if (is_fragment(step, position)) fragments_.insert(reg);
      });
    }
  }

  void run() {
    if (fragments_.empty()) return;
    std::vector<State> on_entry(s_.f.blocks.size());
    on_entry[0] = {.reached = true, .fenced = !s_.f.is_kernel};
    for (bool again = true; std::exchange(again, false);) {
      auto step = s_.steps.begin();
      for (BlockId id = 0; id < on_entry.size(); ++id) {
        state_ = on_entry[id];
        for (; step != s_.steps.end() && step->block == id; ++step) visit(*step);
        for (const BlockId next : s_.f.blocks[id].successors) again |= on_entry[next].merge(state_) && next <= id;
      }
    }
  }

 private:
  void visit(const Step& step) {
    const auto operands = step.operands();
    switch (step.spelling.opcode) {
      case Opcode::WgmmaFence: state_.fenced = true; return state_.touched.clear();
      case Opcode::WgmmaCommitGroup:
        for (auto& [reg, hold] : state_.held) hold.age = std::min<uint8_t>(kOldest, hold.age + 1);
        return;
      case Opcode::WgmmaWaitGroup:
        std::erase_if(state_.held, [&](const auto& entry) { return entry.second.age > operands[0].value; });
        return;
      case Opcode::WgmmaMmaAsync: return multiply(step);
      case Opcode::Mov:
        if (operands[0].kind == ptx::OperandKind::Register && operands[1].kind == ptx::OperandKind::Register) {
          return copy(&step.function.registers[operands[0].id], &step.function.registers[operands[1].id]);
        }
        [[fallthrough]];
      default: return access(step);
    }
  }

  void copy(Register to, Register from) {
    const auto follow = [&](auto& map) {
      const auto found = map.find(from);
      found == map.end() ? void(map.erase(to)) : void(map[to] = found->second);
    };
    follow(state_.held);
    follow(state_.touched);
  }

  void access(const Step& step) {
    for_each_operand(step, [&](Register reg, const ptx::Operand& operand, size_t) {
      const auto hold = state_.held.find(reg);
      if (hold != state_.held.end() && (operand.written || hold->second.is_result)) early(step, operand, hold->second);
      if (operand.written && fragments_.contains(reg)) state_.touched[reg] = &step;
    });
  }

  void multiply(const Step& step) {
    if (!std::exchange(state_.fenced, true)) s_.findings.add(step, "wgmma", "no wgmma.fence comes before this wgmma");
    for_each_operand(step, [&](Register reg, const ptx::Operand& operand, size_t position) {
      if (!is_fragment(step, position)) return;
      if (const auto touch = state_.touched.find(reg); touch != state_.touched.end()) {
        s_.findings.add(step, "wgmma",
                        fmt::format("no wgmma.fence comes between this wgmma and the write of '{}' on line {}",
                                    step.function.register_name(operand.id), touch->second->instruction.line));
        state_.touched.erase(touch);
      }
      Hold& hold = state_.held[reg];
      const bool chains =
          hold.by == nullptr || (hold.is_result == operand.written &&
                                 (!hold.is_result || hold.by->spelling.shape.n == step.spelling.shape.n));
      if (!chains) early(step, operand, hold);
      hold = {&step, 0, operand.written};
    });
  }

  // One missing wait leaves many accesses early, and the first tells all.
  void early(const Step& step, const ptx::Operand& operand, const Hold& hold) {
    if (!blamed_.insert(hold.by).second) return;
    s_.findings.add(step, "wgmma",
                    fmt::format("'{}' is {} before a wgmma.wait_group covers the wgmma on line {}{}",
                                step.function.register_name(operand.id), operand.written ? "written" : "read",
                                hold.by->instruction.line, hold.age == 0 ? ", which has not been committed" : ""));
  }

  const Subject& s_;
  std::set<Register> fragments_;
  std::set<const Step*> blamed_;
  State state_;
};

}  // namespace

void check_matrix_pipelines(const Subject& s) { Checker(s).run(); }

}  // namespace warpsmith::inspect
