#include "stress/thread.h"

#include <algorithm>
#include <utility>

namespace warpsmith::stress {
namespace {

using namespace ptx;

constexpr size_t kMostFrames = 16;
constexpr uint32_t kMostSteps = 500000;
// Where shared, local and constant addresses start, so that a small number is never one by luck.
constexpr uint64_t kFirstAddress = 0x5A40000;

uint64_t window_of(Space space) {
  const Launch::Window window = space == Space::Shared || space == Space::SharedCluster ? Launch::kShared
                                : space == Space::Const                                 ? Launch::kConstant
                                : space == Space::Local || space == Space::Param        ? Launch::kLocal
                                                                                        : Launch::kNull;
  return uint64_t{window} << Launch::kWindowShift;
}

// An atomic that names no semantics counts as weak, so that its result can never depend on the schedule.
Memory::Access access_of(const Spelling& spelling, Memory::Access weak) {
  return spelling.semantics > Semantics::Weak ? Memory::Access::Strong : weak;
}

}  // namespace

Thread::Thread(Launch& launch, uint16_t number, FunctionId kernel, const std::string& parameters)
    : now(number), launch_(launch) {
  enter(kernel);
  stack_.fill(0, parameters);
}

void Thread::run() {
  while (!has_exited() && !is_waiting_) {
    if (++steps_ > kMostSteps) fail("it runs too long");
    if (frames_.back().next == function_->instructions.size()) fail("it runs off the end of a function");
    const Instruction& next = instruction();
    if (next.guard != kNone && (register_at(next.guard).value != 0) == next.guard_negated) {
      resume();
      continue;
    }
    try {
      if (!step(launch_.module.spelling(next), function_->operands(next))) return;
    } catch (const Error& error) {
      fail(next.location(), "{}", error.what());
    }
  }
}

void Thread::refuse_unwritten(RegisterId id) const {
  fail(instruction().location(), "{} was never written", function_->register_name(id));
}

uint64_t Thread::offset_of(VariableId variable) const {
  return launch_.offsets[variable] + (launch_.module.variables[variable].owner == kNone ? 0 : frames_.back().base);
}

uint64_t Thread::address_of(VariableId variable) const {
  const bool is_global = launch_.module.variables[variable].space == Space::Global;
  return (is_global ? uint64_t{Launch::kVariables} << Launch::kWindowShift : kFirstAddress) + offset_of(variable);
}

uint64_t Thread::read_name(const Operand& operand) const {
  switch (operand.kind) {
    case OperandKind::Variable: return address_of(operand.id) + operand.value;
    case OperandKind::Function: return launch_.address_of(operand.id);
    case OperandKind::Special:
      if (operand.special() == SpecialRegister::Laneid) return index() % 32;
      if (operand.special() == SpecialRegister::Tid) return index();
      if (operand.special() == SpecialRegister::Ntid) return launch_.threads;
      if (operand.special() == SpecialRegister::Nctaid) return launch_.shared.size();
      if (operand.special() == SpecialRegister::Ctaid || operand.special() == SpecialRegister::ClusterCtarank)
        return block();
      [[fallthrough]];
    default: fail(instruction().location(), "the interpreter cannot read this operand");
  }
}

// False if the thread must give way to others.
bool Thread::step(const Spelling& spelling, Operands operands) {
  switch (spelling.opcode) {
    case Opcode::Bar:
    case Opcode::Barrier:
    case Opcode::BarWarpSync:
    case Opcode::Shfl:
    case Opcode::Vote:
    case Opcode::Match:
    case Opcode::Redux:
    case Opcode::BarrierClusterArrive:
    case Opcode::BarrierClusterWait:
    case Opcode::Setmaxnreg:
    case Opcode::Mma:
    case Opcode::WgmmaFence:
    case Opcode::WgmmaCommitGroup:
    case Opcode::WgmmaWaitGroup:
    case Opcode::WgmmaMmaAsync: is_waiting_ = true; return false;
    case Opcode::Bra: {
      const uint32_t from = std::exchange(frames_.back().next, function_->labels[operands[0].id].instruction);
      return frames_.back().next > from || !std::exchange(has_polled_, false);
    }
    case Opcode::BrxIdx: {
      const std::vector<uint32_t>& labels = function_->targets[operands[1].id].ids;
      if (read(operands[0]) >= labels.size()) fail("a branch index is out of range");
      frames_.back().next = function_->labels[labels[read(operands[0])]].instruction;
      return true;
    }
    case Opcode::Call: call(operands); return true;
    case Opcode::Ret: leave(); return true;
    case Opcode::Exit: frames_.clear(); return true;
    case Opcode::Trap: fail("it traps");
    case Opcode::CpAsync: copy(operands); break;
    case Opcode::CpAsyncWaitAll:
    case Opcode::FenceProxy:
    case Opcode::Fence:
    case Opcode::Membar:
    case Opcode::Nanosleep: break;
    case Opcode::Alloca: allocate(operands); break;
    case Opcode::Mapa: write(operands[0], map_to_block(read(operands[1]), read(operands[2]))); break;
    case Opcode::MbarrierInit:
    case Opcode::MbarrierInval:
    case Opcode::MbarrierArrive:
    case Opcode::MbarrierTestWait:
    case Opcode::MbarrierTryWait: mbarrier(spelling, operands); break;
    case Opcode::Createpolicy: write(operands[0], 0); break;
    case Opcode::Mov: move(operands); break;
    case Opcode::Cvta: write(operands[0], read(operands[1]) ^ window_of(spelling.space())); break;
    case Opcode::Setp: set_predicates(spelling, operands); break;
    case Opcode::Ld: transfer(spelling, operands[1], operands[0]); break;
    case Opcode::St: transfer(spelling, operands[0], operands[1]); break;
    case Opcode::Atom:
    case Opcode::Red:
      spelling.type() == Type::B128 ? wide_atomic(spelling, operands) : atomic(spelling, operands);
      break;
    default: calculate(spelling, operands);
  }
  resume();
  return true;
}

// In a program that is not modelled, floating-point results are made up. A quotient is then 0, since one recipe uses
// such a quotient as an offset.
void Thread::calculate(const Spelling& spelling, Operands operands) {
  Sources sources{};
  for (size_t i = 1; i < operands.size(); ++i) sources.at(i - 1) = read(operands[i]);
  const bool is_made_up = !launch_.is_modelled && std::any_of(spelling.types.begin(), spelling.types.end(), is_float);
  if (is_made_up && spelling.opcode == Opcode::Div) return write(operands[0], 0);
  write(operands[0], is_made_up || spelling.opcode == Opcode::CvtPack ? sources[0] ^ sources[1]
                                                                      : compute(spelling, sources, carry_));
}

void Thread::move(Operands operands) {
  const Operand& to = operands[0];
  const Operand& from = operands[1];
  if (to.declared == Type::B128) return write_wide(to, read(elements(from)[0]), read(elements(from)[1]));
  if (from.declared == Type::B128) {
    write(elements(to)[0], register_at(from.id).value);
    return write(elements(to)[1], register_at(from.id).high);
  }
  uint64_t value = 0;
  if (from.kind == OperandKind::Vector) {
    for (size_t i = 0; i < from.value; ++i) value |= read(elements(from)[i]) << (i * bits_of(from.type));
  } else {
    value = read(from);
  }
  if (launch_.is_modelled && !is_float(to.declared) && is_nan(value, from.declared)) fail("the bits of a NaN are used");
  if (to.kind != OperandKind::Vector) return write(to, value);
  for (size_t i = 0; i < to.value; ++i) write(elements(to)[i], value >> (i * bits_of(to.type)));
}

void Thread::set_predicates(const Spelling& spelling, Operands operands) {
  const bool holds = compare(spelling.comparison, spelling.type(), read(operands[1]), read(operands[2]));
  const bool other = operands.size() > 3 && read(operands[3]) != 0;
  const Operands results = operands[0].kind == OperandKind::Pair ? elements(operands[0]) : operands.first(1);
  for (size_t i = 0; i < results.size(); ++i)
    write(results[i], combine(spelling.boolean, holds == (i == 0), other) ? 1 : 0);
}

std::pair<Memory*, uint64_t> Thread::locate(const Operand& address, Space space) {
  const uint64_t base = address.base == AddressBase::Variable ? address_of(address.id) : register_at(address.id).value;
  const uint64_t own = extend(base + address.value, address.type);
  const uint64_t window = (own + window_of(space)) >> Launch::kWindowShift;
  const std::array<Memory*, 7> memories{nullptr, &launch_.input,    &launch_.output,   &shared(),
                                        &stack_, &launch_.constant, &launch_.variables};
  const bool is_global = window == Launch::kInput || window == Launch::kOutput || window == Launch::kVariables;
  const bool is_in_space =
      space == Space::Generic || (space == Space::Global ? is_global : own >> Launch::kWindowShift == 0);
  if (window == Launch::kNull || window >= memories.size() || !is_in_space) fail("a bad address");
  const uint64_t offset = own % (uint64_t{1} << Launch::kWindowShift) - (is_global ? 0 : kFirstAddress);
  const uint64_t rank = offset >> Launch::kRankShift;
  if (window != Launch::kShared || space == Space::Shared || rank == 0) return {memories[window], offset};
  if (rank > launch_.shared.size()) fail("a bad address");
  return {&launch_.shared[rank - 1], offset - (rank << Launch::kRankShift)};
}

uint64_t Thread::map_to_block(uint64_t address, uint64_t rank) const {
  if (rank >= launch_.shared.size()) fail("a block is outside the cluster");
  return (address & ~(uint64_t{15} << Launch::kRankShift)) | (rank + 1) << Launch::kRankShift;
}

void Thread::transfer(const Spelling& spelling, const Operand& address, const Operand& data) {
  auto [memory, at] = locate(address, spelling.space());
  const unsigned size = bytes_of(spelling.type());
  if (at % (size * spelling.vector) != 0 || (!data.written && memory == &launch_.input)) fail("a bad address");
  if (spelling.has(Modifier::L2CacheHint)) read(operands().back());
  for (const Operand& item : data.kind == OperandKind::Vector ? elements(data) : Operands(&data, 1)) {
    if (data.written) {
      write(item, memory->load(at, size, now, access_of(spelling, Memory::Access::Read)));
      has_polled_ |= spelling.semantics > Semantics::Weak;
    } else {
      memory->store(at, size, read(item), now, access_of(spelling, Memory::Access::Write));
    }
    at += size;
  }
}

// A recipe waits for a copy before it touches the bytes, so the copy may as well happen at once.
void Thread::copy(Operands operands) {
  const auto [to, at] = locate(operands[0], Space::Shared);
  const auto [from, start] = locate(operands[1], Space::Global);
  const uint64_t bytes = read(operands[2]);
  if (at % bytes != 0 || start % bytes != 0) fail("a bad address");
  for (uint64_t i = 0; i < bytes; i += 4) to->store(at + i, 4, from->load(start + i, 4, now), now);
}

void Thread::atomic(const Spelling& spelling, Operands operands) {
  const bool returns = spelling.opcode == Opcode::Atom;
  const Operands sources = operands.subspan(returns ? 1 : 0);
  const auto [memory, at] = locate(sources[0], spelling.space());
  const unsigned size = bytes_of(spelling.type());
  const Memory::Access access = access_of(spelling, returns ? Memory::Access::Write : Memory::Access::Reduce);
  has_polled_ |= access == Memory::Access::Strong;
  const uint64_t old = extend(memory->load(at, size, now, access), spelling.type());
  memory->store(at, size, reduce(spelling, old, read(sources[1]), read(sources.back())), now, access);
  if (returns) write(operands[0], old);
}

// The .b128 forms of cas and exch.
void Thread::wide_atomic(const Spelling& spelling, Operands operands) {
  const auto [memory, at] = locate(operands[1], spelling.space());
  const Memory::Access access = access_of(spelling, Memory::Access::Write);
  const uint64_t low = memory->load(at, 8, now, access);
  const uint64_t high = memory->load(at + 8, 8, now, access);
  const Register expected = register_at(operands[2].id);
  const Register fresh = register_at(operands.back().id);
  if (!spelling.has(Modifier::Cas) || (low == expected.value && high == expected.high)) {
    memory->store(at, 8, fresh.value, now, access);
    memory->store(at + 8, 8, fresh.high, now, access);
  }
  write_wide(operands[0], low, high);
  has_polled_ = true;
}

// An mbarrier's word holds the arrivals that a phase takes, and above them the arrivals so far.
void Thread::mbarrier(const Spelling& spelling, Operands operands) {
  const bool has_result = spelling.opcode != Opcode::MbarrierInit && spelling.opcode != Opcode::MbarrierInval;
  const auto [memory, at] = locate(operands[has_result ? 1 : 0], spelling.space());
  if (!has_result) return memory->store(at, 8, operands.size() > 1 ? read(operands[1]) : 0, now);
  const uint64_t word = memory->load(at, 8, now, Memory::Access::Strong);
  const auto count = static_cast<uint32_t>(word);
  if (count == 0) fail("an mbarrier is not valid");
  if (spelling.opcode == Opcode::MbarrierArrive)
    return memory->store(at, 8, word + (uint64_t{1} << 32), now, Memory::Access::Strong);
  write(operands[0], (word >> 32) / count % 2 != read(operands[2]) ? 1 : 0);
  has_polled_ = true;
}

void Thread::allocate(Operands operands) {
  const size_t top = stack_.bytes().size();
  if (read(operands[1]) > 256) fail("the stack grows too far");
  stack_.resize(top + (read(operands[1]) + 15) / 16 * 16);
  write(operands[0], kFirstAddress + top);
}

void Thread::enter(FunctionId function) {
  if (frames_.size() == kMostFrames) fail("calls nest too deep");
  function_ = &launch_.module.functions.at(function);
  frames_.push_back({function, 0, registers_.size(), stack_.bytes().size()});
  registers_.resize(registers_.size() + function_->registers.size());
  stack_.resize(stack_.bytes().size() + launch_.frame_sizes[function]);
  carry_ = {};
}

void Thread::call(Operands operands) {
  const uint64_t caller_base = frames_.back().base;
  const Operands arguments = elements(operands[2]);
  const uint64_t callee = read(operands[1]) - Launch::kFirstFunction;
  if (callee >= launch_.module.functions.size()) fail("a call of what is no function");
  enter(static_cast<FunctionId>(callee));
  for (uint32_t i = 0; i < arguments.size(); ++i) {
    const VariableId formal = function_->parameters[i];
    stack_.copy(offset_of(formal), caller_base + launch_.offsets[arguments[i].id],
                launch_.module.variables[formal].size);
  }
}

void Thread::leave() {
  const Frame callee = frames_.back();
  const Range formals = function_->results;
  frames_.pop_back();
  if (has_exited()) return;
  if (function_->noreturn) fail("a .noreturn function returns");
  function_ = &launch_.module.functions[frames_.back().function];
  for (uint32_t i = 0; i < formals.count; ++i) {
    stack_.copy(offset_of(elements(operands()[0])[i].id), callee.base + launch_.offsets[formals[i]],
                launch_.module.variables[formals[i]].size);
  }
  registers_.resize(callee.first_register);
  stack_.resize(callee.base);
  carry_ = {};
  resume();
}

}  // namespace warpsmith::stress
