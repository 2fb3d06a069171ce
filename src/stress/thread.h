// One interpreted thread.
#pragma once

#include <vector>

#include "ptx/module.h"
#include "stress/arithmetic.h"
#include "stress/memory.h"

namespace warpsmith::stress {

// What the threads of a launch share. An address has its window's number in the bits from kWindowShift up; in its own
// state space, only a global one does.
struct Launch {
  enum Window : uint8_t { kNull, kInput, kOutput, kShared, kLocal, kConstant, kVariables };
  static constexpr int kWindowShift = 40;
  static constexpr int kRankShift = 28;  // from here up, mapa puts one more than the block's rank in a shared address
  static constexpr uint64_t kFirstFunction = 0xF00000;

  const ptx::Module& module;
  uint32_t threads = 0;
  std::vector<uint64_t> offsets;      // of each variable: in its space, or in its function's frame
  std::vector<uint64_t> frame_sizes;  // of each function
  Memory input{false}, output{true}, constant{false}, variables{false};
  std::vector<Memory> shared;  // of each block
  bool is_modelled = true;

  uint64_t address_of(ptx::FunctionId function) const {
    const ptx::FunctionId original = module.functions[function].alias_of;
    return kFirstFunction + (original == ptx::kNone ? function : original);
  }
};

class Thread {
 public:
  Thread(Launch& launch, uint16_t number, ptx::FunctionId kernel, const std::string& parameters);

  // Runs to the next instruction that involves other threads, to the end of an iteration that polls, or to its exit.
  void run();
  bool has_exited() const { return frames_.empty(); }
  bool is_waiting() const { return is_waiting_; }
  uint32_t block() const { return now.epoch().thread / launch_.threads; }
  uint32_t index() const { return now.epoch().thread % launch_.threads; }
  Memory& shared() const { return launch_.shared[block()]; }

  // The instruction that it waits at.
  const ptx::Instruction& instruction() const { return function_->instructions[frames_.back().next]; }
  const ptx::Spelling& spelling() const { return launch_.module.spelling(instruction()); }
  std::span<const ptx::Operand> operands() const { return function_->operands(instruction()); }
  std::span<const ptx::Operand> elements(const ptx::Operand& operand) const { return function_->elements(operand); }
  void resume() {
    ++frames_.back().next;
    is_waiting_ = false;
  }

  uint64_t read(const ptx::Operand& operand) const {
    if (operand.kind == ptx::OperandKind::Immediate) return extend(operand.value, operand.type);
    if (operand.kind != ptx::OperandKind::Register) return read_name(operand);
    return extend(register_at(operand.id).value ^ (operand.negated ? 1 : 0), operand.type);
  }
  void write(const ptx::Operand& operand, uint64_t value) {
    if (operand.kind == ptx::OperandKind::Register) write_wide(operand, extend(value, operand.type), 0);
  }

  Clock now;

 private:
  struct Frame {
    ptx::FunctionId function = 0;
    uint32_t next = 0;
    size_t first_register = 0;
    uint64_t base = 0;  // in the stack
  };

  struct Register {
    uint64_t value = 0;
    uint64_t high = 0;  // of a .b128
    bool is_written = false;
  };

  using Operands = std::span<const ptx::Operand>;

  bool step(const ptx::Spelling& spelling, Operands operands);
  void calculate(const ptx::Spelling& spelling, Operands operands);
  void move(Operands operands);
  void set_predicates(const ptx::Spelling& spelling, Operands operands);
  void transfer(const ptx::Spelling& spelling, const ptx::Operand& address, const ptx::Operand& data);
  void copy(Operands operands);
  void atomic(const ptx::Spelling& spelling, Operands operands);
  void wide_atomic(const ptx::Spelling& spelling, Operands operands);
  void mbarrier(const ptx::Spelling& spelling, Operands operands);
  void allocate(Operands operands);
  uint64_t map_to_block(uint64_t address, uint64_t rank) const;
  uint64_t read_name(const ptx::Operand& operand) const;
  void write_wide(const ptx::Operand& operand, uint64_t low, uint64_t high) {
    registers_[frames_.back().first_register + operand.id] = {low, high, true};
  }
  void enter(ptx::FunctionId function);
  void call(Operands operands);
  void leave();
  uint64_t offset_of(ptx::VariableId variable) const;
  uint64_t address_of(ptx::VariableId variable) const;
  std::pair<Memory*, uint64_t> locate(const ptx::Operand& address, ptx::Space space);
  const Register& register_at(ptx::RegisterId id) const {
    const Register& held = registers_[frames_.back().first_register + id];
    if (!held.is_written) refuse_unwritten(id);
    return held;
  }
  [[noreturn]] void refuse_unwritten(ptx::RegisterId id) const;

  Launch& launch_;
  const ptx::Function* function_ = nullptr;
  std::vector<Frame> frames_;
  std::vector<Register> registers_;
  Memory stack_{false};
  Carry carry_;
  uint32_t steps_ = 0;
  bool is_waiting_ = false;
  bool has_polled_ = false;  // since it last gave way
};

}  // namespace warpsmith::stress
