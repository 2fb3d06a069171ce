// The walk over a function, and the values' homes.
#include "codegen/select/selector.h"

#include <algorithm>
#include <utility>

#include "codegen/passes.h"
#include "ir/patterns.h"

namespace warpsmith::codegen {
namespace {

using ir::Op;
using ir::Type;

constexpr uint8_t kMaxDelay = 6;

File file_of(Type type) { return type == Type::Pred ? File::P : File::R; }

bool is_integer(Op op) { return kind_of(op) == ir::Kind::Integer; }

bool has_uniform_form(Op op) {
  switch (op) {
    case Op::Special:
    case Op::SharedBase:
    case Op::Symbol: return true;
    case Op::MulHiU:
    case Op::MulHiS:
    case Op::MinU:
    case Op::MinS:
    case Op::MaxU:
    case Op::MaxS:
    case Op::Abs: return false;
    default: return is_integer(op);
  }
}

}  // namespace

Selector::Selector(Function& function, const analysis::Uniformity& uniformity, bool lasting_uniforms)
    : Builder(function),
      f(function.ir),

      uniformity_(uniformity),
      lasting_uniforms_(lasting_uniforms),
      states_(f.insts.size()),
      known_(analysis::find_known_bits(f)) {}

void Selector::survey() {
  size_t instructions = 0;
  for (const ir::Block& source : f.blocks) {
    const auto count = [this](Value value, Value user) {
      ++states_[value].uses;
      states_[value].user = user;
    };
    for (const auto* list : {&source.phis, &source.body}) {
      for (const Value value : *list) {
        for (const Value operand : f.operands(f[value])) count(operand, value);
        count(f[value].guard, Value::None);
      }
    }
    count(source.condition, Value::None);
    for (uint32_t i = 0; i < source.predecessors.size(); ++i) m.blocks[source.predecessors[i]].edge = i;
    pair_products(source);
    instructions += source.body.size() + source.phis.size();
  }
  m.insts.reserve(instructions * 3 / 2 + 16);
  m.regs.reserve(instructions * 2 + 64);
  m.operand_pool.reserve(instructions * 6 + 64);
  m.ref_pool.reserve(instructions * 6 + 64);
}

void Selector::pair_products(const ir::Block& source) {
  std::vector<Value> highs;
  const auto factors = [this](Value value) { return f[value].args; };
  for (const Value value : source.body) {
    if ((f[value].op == Op::MulHiU || f[value].op == Op::MulHiS) && f[value].type == Type::B32) highs.push_back(value);
  }
  if (highs.empty()) return;
  std::ranges::sort(highs, {}, factors);
  for (const Value low : source.body) {
    if (f[low].op != Op::Mul) continue;
    const auto high = std::ranges::lower_bound(highs, factors(low), {}, factors);
    if (high == highs.end() || factors(*high) != factors(low)) continue;
    states_[low].partner = *high;
    states_[*high].partner = low;
  }
}

void Selector::select_function() {
  survey();
  for (BlockId id = 0; id < f.blocks.size(); ++id) select_block(id);
}

// An instruction that its one user may absorb is selected only if that user asks for it.
bool Selector::delay(Value value) {
  const ir::Inst& inst = f[value];
  State& state = states_[value];
  const ir::Inst& user = f[state.user];
  const bool may_be_absorbed =
      is_integer(inst.op) || inst.op == Op::FNeg || inst.op == Op::FAbs || inst.op == Op::FCompare;
  const bool absorbs = is_arithmetic(user.op) || kind_of(user.op) == ir::Kind::Access || user.op == Op::AsyncCopy;
  if (!may_be_absorbed || state.uses != 1 || user.block != block || !absorbs || state.partner != Value::None) {
    return false;
  }
  const uint8_t below =
      std::max({states_[inst.args[0]].delay, states_[inst.args[1]].delay, states_[inst.args[2]].delay});
  state.delay = below < kMaxDelay ? below + 1 : 0;
  return state.delay != 0;
}

void Selector::select_block(BlockId id) {
  const ir::Block& source = f.blocks[id];
  enter(id);
  into->reserve(source.body.size() + 4);
  converged = uniformity_.blocks[id].converged;
  leader = Reg::None;
  select_phis();
  const bool takes_arguments = !source.body.empty() && f[source.body[0]].op == Op::Arguments;
  if (id == 0 && !f.is_kernel && !takes_arguments) select_arguments(Value::None);
  for (const Value value : source.body) {
    const ir::Inst& inst = f[value];
    states_[value].scalar = lasting_uniforms_ && converged && uniform(value) && has_uniform_form(inst.op) &&
                            std::ranges::all_of(inst.args, [this](Value operand) { return scalar(operand); });
    if (states_[value].home[0] == Reg::None && !delay(value)) select_instruction(value);
    if (leader != Reg::None && !f.effects(inst).flags.without(ir::Effects::kPolls).empty()) leader = Reg::None;
  }
  origin = source.origin;
  if (source.successors.size() == 1) fill_phis();
  if (source.successors.size() == 2) m[emit("BRA"_op, {}, predicate(source.condition))].pseudo = Pseudo::Branch;
  m.blocks[id].converged_out = converged;
}

// A 64-bit counter that stays small needs no register for its high word.
bool Selector::phi_is_wide(Value phi) const {
  const auto is_wide = [this](Value value) { return known(value).highest(Type::B64) > UINT32_MAX; };
  return f[phi].type == Type::B64 && is_wide(phi) && std::ranges::any_of(f.operands(f[phi]), is_wide);
}

// Predecessors earlier in order have made the phis already.
void Selector::select_phis() {
  if (!m.blocks[block].phis.empty()) return;
  for (const Value value : f.blocks[block].phis) {
    const bool wide = phi_is_wide(value);
    const Pair regs = wide ? result_pair(value) : Pair{result(value)};
    if (!wide && f[value].type == Type::B64) bind(value, Pair{regs[0], constant(0)});
    states_[value].scalar = lasting_uniforms_ && uniform(value);
    for (const Reg reg : regs) {
      if (reg == Reg::None) continue;
      m[reg].uniform = uniform(value);
      m.blocks[block].phis.push_back(phi(reg, f.blocks[block].predecessors.size()));
    }
  }
}

void Selector::fill_phis() {
  const BlockId from = block;
  const BlockId to = f.blocks[from].successors[0];
  const bool was_converged = std::exchange(converged, uniformity_.blocks[to].converged);
  block = to;
  select_phis();
  block = from;
  converged = was_converged;
  size_t next = 0;
  for (const Value value : f.blocks[to].phis) {
    const Value input = f.operands(f[value])[m.blocks[from].edge];
    for (const Reg reg : phi_is_wide(value) ? pair(input) : Pair{word(input)}) {
      if (reg != Reg::None) m.uses(m[m.blocks[to].phis[next++]])[m.blocks[from].edge].reg = reg;
    }
  }
}

void Selector::select_arguments(Value value) {
  return_address_ = new_reg();
  const std::vector<Reg> regs = results(value, value == Value::None ? 0 : f[value].results);
  std::vector<Arg> args;
  if (!f.exported) args.push_back(fixed(hidden(def(return_address_)), kReturnAddress));
  const uint8_t first = f.exported ? kCallersStackPointer : kFirstArgument;
  for (size_t i = 0; i < regs.size(); ++i) args.push_back(fixed(hidden(def(regs[i])), first + i));
  Inst& inst = m[emit("NOP"_op, args)];
  inst.pseudo = Pseudo::Arguments;
  inst.effects = {ir::state::kAll, ir::state::kAll, ir::Effects::kBoundary};
}

// A Call or a Return.
void Selector::select_call(Value value) {
  const bool returns = f[value].op == Op::Return;
  const std::vector<Reg> inputs = words(f.operands(f[value]));
  const std::vector<Reg> outputs = results(value, f[value].results);
  std::vector<Arg> args{imm(f[value].attribute)};
  for (size_t i = 0; i < outputs.size(); ++i) args.push_back(fixed(hidden(def(outputs[i])), kFirstArgument + i));
  const uint8_t first = !returns && f[value].as<ir::Callee>().indirect ? kReturnAddress : kFirstArgument;
  for (size_t i = 0; i < inputs.size(); ++i) args.push_back(fixed(hidden(reg(inputs[i])), first + i));
  if (returns && !f.exported) {
    args.push_back(fixed(hidden(reg(return_address_)), kReturnAddress));
    args.push_back(fixed(hidden(reg(constant(0))), kReturnAddress + 1));
  }
  Inst& inst = m[act(returns ? "RET"_op : "CALL"_op, args)];
  inst.pseudo = returns ? Pseudo::Return : Pseudo::Call;
  inst.effects.flags |= ir::Effects::kBoundary;
  converged &= !outputs.empty() && uniform(value);  // only a call that keeps the warp together has uniform results
}

void Selector::select_intrinsic(Value value) {
  const ir::Operation& operation = f.operation(f[value]);
  const bool planned = gathered_ < uniformity_.gathers_warp.size() && uniformity_.gathers_warp[gathered_] == value;
  gathered_ += planned ? 1 : 0;
  if (planned || (operation.effects.has(ir::Effects::kAligned) && !converged)) {
    // Nothing that counts on a whole warp may be scheduled before this.
    m[emit("WARPSYNC.ALL"_op, {})].effects = {ir::state::kAll, ir::state::kAll, ir::Effects::kBoundary};
    converged = !f.blocks[block].doomed;
  }
  const Intrinsic call(f, value);
  if (!select_math(*this, call)) select_system(*this, call);
}

void Selector::select_instruction(Value value) {
  const ir::Inst& inst = f[value];
  const Value outer = std::exchange(current, value);
  const uint32_t outer_origin = std::exchange(origin, inst.origin);
  switch (inst.op) {
    case Op::Arguments: select_arguments(value); break;
    case Op::Special:
    case Op::Sample:
    case Op::SharedBase: select_special(*this, value); break;
    case Op::Symbol: {
      const auto symbol = inst.as<ir::SymbolId>();
      bind(value, symbol.in_bank ? compute("LDC"_op, {literal(symbol_place(symbol.index))})
                                 : compute("MOV"_op, {literal(symbol_operand(symbol.index))}));
      break;
    }
    case Op::Frame: bind(value, stack_pointer()); break;
    case Op::Load:
    case Op::Store: select_access(*this, value); break;

    case Op::Polled: bind(value, home(inst.args[0])); break;
    case Op::Call:
    case Op::Return: select_call(value); break;
    case Op::Exit: act("EXIT"_op, {}); break;
    case Op::Trap: act("BPT.TRAP"_op, {imm(1)}); break;
    default:
      if (is_integer(inst.op)) {
        select_integer(*this, value);
      } else if (is_intrinsic(inst.op)) {
        select_intrinsic(value);
      } else {
        assert(kind_of(inst.op) == ir::Kind::Float);

        is_f32_or_f64(inst.as<ir::FloatMode>().format) ? select_float(*this, value) : select_half(*this, value);
      }
  }
  for (uint32_t i = 0; i < inst.results; ++i) {
    for (const Reg reg : states_[ir::result(value, i)].home) {
      if (reg != Reg::None && m[reg].source != RegInfo::StackPointer) m[reg].uniform |= uniform(ir::result(value, i));
    }
  }
  current = outer;
  origin = outer_origin;
}

Pair Selector::home(Value value) {
  const ir::Inst& inst = f[value];
  if (states_[value].home[0] != Reg::None) return states_[value].home;
  const File file = file_of(inst.type);
  switch (inst.op) {
    case Op::Const:
      bind(value,
           Pair{constant(inst.attribute, file), inst.type == Type::B64 ? constant(inst.bits() >> 32) : Reg::None});
      break;
    case Op::Undef: return {undefined(file), undefined(file)};
    case Op::Bank: bind(value, bank(inst.as<ir::BankAddress>().bank, inst.as<ir::BankAddress>().offset)); break;
    default:
      if (!is_arithmetic(inst.op)) return {undefined(file), undefined(file)};  // a result left unset
      select_instruction(value);
      // What is selected late and elsewhere need not dominate the next to ask.
      if (inst.block != block) return std::exchange(states_[value].home, {});
  }
  return states_[value].home;
}

Reg Selector::word(Value value) {
  const Value inverse = f[value].type == Type::Pred ? ir::match_invert(f, value) : Value::None;
  if (inverse == Value::None) return home(value)[0];
  if (f[inverse].op == Op::Compare && absorbable(inverse)) return select_comparison(*this, inverse, true, Mod::AND, {});
  return compute("PLOP3.LUT"_op, {PT, pred(predicate(value)), PT, PT, imm(0x80), imm(0)}, File::P);
}

Pair Selector::pair(Value value) { return home(value); }

Src Selector::predicate(Value value) {
  bool negated = false;
  for (Value inverse{}; (inverse = ir::match_invert(f, value)) != Value::None; negated = !negated) value = inverse;
  return {home(value)[0], negated ? isa::Operand::kNegate : uint8_t{0}};
}

std::vector<Reg> Selector::words(std::span<const Value> values) {
  std::vector<Reg> regs;
  regs.reserve(values.size());
  for (const Value value : values) {
    if (f[value].type != Type::B64) {
      regs.push_back(word(value));
      continue;
    }
    for (const Reg reg : pair(value)) regs.push_back(reg);
  }
  return regs;
}

std::optional<uint64_t> Selector::constant_of(Value value) const {
  return f.is_constant(value) ? std::optional(f[value].bits()) : std::nullopt;
}

Reg Selector::result(Value value, File file) {
  const Reg reg = new_reg(f[value].type == Type::Pred ? File::P : file);
  bind(value, reg);
  return reg;
}

Pair Selector::result_pair(Value value) { return states_[value].home = new_pair(); }

std::vector<Reg> Selector::results(Value first, uint32_t count) {
  std::vector<Reg> regs;
  regs.reserve(count);
  for (uint32_t i = 0; i < count; ++i) {
    const Value value = ir::result(first, i);
    if (f[value].type != Type::B64) {
      regs.push_back(result(value));
      continue;
    }
    for (const Reg reg : result_pair(value)) regs.push_back(reg);
  }
  return regs;
}

InstId Selector::act(const isa::Opcode& opcode, Args args) {
  const ir::Inst& inst = f[current];
  const InstId id = emit(opcode, args, inst.guard == Value::None ? Src() : predicate(inst.guard));
  m[id].effects = f.effects(inst);
  return id;
}

void select(Function& m, const Plan& plan, const analysis::Uniformity& uniformity) {
  Selector(m, uniformity, plan.lasting_uniforms).select_function();
}

}  // namespace warpsmith::codegen
