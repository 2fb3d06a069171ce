// F32 and F64 arithmetic. Negations and absolute values ride on their users' operands.
#include <utility>

#include "codegen/select/selector.h"
#include "ir/evaluate.h"

namespace warpsmith::codegen {
namespace {

using ir::Format;
using ir::Op;
using isa::Operand;

constexpr Mod kScales[] = {Mod::D8, Mod::D4, Mod::D2, Mod::None, Mod::M2, Mod::M4, Mod::M8};

// A source of either width. Its words are in `regs`, and `like` has its modifiers.
struct Number {
  Pair regs{};
  Src like;

  bool is_double() const { return regs[1] != Reg::None; }
  Arg in_register() const { return is_double() ? reg(regs, like) : reg(like); }
};

uint64_t apply_signs(uint64_t bits, uint8_t flags, Format format) {
  if ((flags & Operand::kAbsolute) != 0) bits &= ~ir::sign_bits(format);
  return (flags & Operand::kNegate) != 0 ? bits ^ ir::sign_bits(format) : bits;
}

Number number(Selector& s, Value value, Format format) {
  if (format == Format::F32) {
    const Src source = s.float_source(value, format);
    return {{source.reg}, source};
  }
  uint8_t flags = 0;
  value = s.strip_signs(value, format, flags);
  if (const auto bits = s.constant_of(value)) {
    const uint64_t folded = apply_signs(*bits, flags, format);
    const Pair regs{s.constant(static_cast<uint32_t>(folded)), s.constant(folded >> 32)};
    return {regs, regs[1]};
  }
  Pair regs = s.pair(value);
  // A constant half gets a register once, or else each use would put the pair together anew.
  if (s.f[value].block == s.block && s.m.is_immediate(regs[0]) != s.m.is_immediate(regs[1])) {
    for (Reg& half : regs) half = s.m.is_immediate(half) ? s.compute("MOV"_op, {any(half)}) : half;
    s.bind(value, regs);
  }
  return {regs, {regs[1], flags}};
}

// A double's immediate holds only its high word.
bool is_short_double(const Selector& s, const Number& n) {
  return n.is_double() && n.like.flags == 0 && s.m.is_zero(n.regs[0]) && s.m.is_immediate(n.regs[1]) &&
         !s.m.is_zero(n.regs[1]);
}

Arg anywhere(const Selector& s, const Number& n) {
  if (is_short_double(s, n)) return imm(s.m[n.regs[1]].value);
  return n.is_double() ? any(n.regs, n.like) : any(n.like);
}

// As ptxas does it, so that the same NaN comes out: the second operand's, made quiet, if both are.
void select_double_extreme(Selector& s, Value value) {
  const ir::Inst& inst = s.f[value];
  const Pair a = s.pair(inst.args[0]);
  const Pair b = s.pair(inst.args[1]);
  const Reg both_nan = s.new_reg(File::P);
  const Reg first = s.compute("DSETP.AND"_op + (inst.op == Op::FMin ? Mod::MIN : Mod::MAX),
                              {def(both_nan), reg(a), any(b), PT}, File::P);
  const Reg high = s.choose(first, a[1], b[1]);
  s.bind(value, Pair{s.choose(first, a[0], b[0]),
                     s.choose(both_nan, s.logic(0xfc, b[1], s.constant(0x80000), s.constant(0)), high)});
}

}  // namespace

Mod rounding_modifier(ir::Rounding rounding) {
  constexpr Mod kNames[] = {Mod::None, Mod::RZ, Mod::RM, Mod::RP};
  return kNames[static_cast<size_t>(rounding)];
}

Value Selector::strip_signs(Value value, Format format, uint8_t& flags) const {
  for (int steps = 0; steps < 4; ++steps, value = f[value].args[0]) {
    const ir::Inst& inst = f[value];
    if ((inst.op != Op::FNeg && inst.op != Op::FAbs) || inst.as<ir::FloatMode>().format != format ||
        inst.as<ir::FloatMode>().ftz)
      break;
    if ((flags & Operand::kAbsolute) == 0) flags ^= inst.op == Op::FNeg ? Operand::kNegate : Operand::kAbsolute;
  }
  return value;
}

Src Selector::float_source(Value value, Format format) {
  uint8_t flags = 0;
  const Reg source = word(strip_signs(value, format, flags));
  if (m.is_immediate(source)) return constant(static_cast<uint32_t>(apply_signs(m[source].value, flags, format)));
  return {source, flags};
}

Reg select_float_comparison(Selector& s, Value value, bool opposite, Mod combine, Src other) {
  const auto mode = s.f[value].as<ir::FloatMode>();
  Number a = number(s, s.f[value].args[0], mode.format);
  Number b = number(s, s.f[value].args[1], mode.format);
  uint8_t relation = mode.relation ^ (opposite ? 15 : 0);
  if (s.belongs_second(a.like.reg, b.like.reg)) {
    std::swap(a, b);
    relation = ir::relation::swapped(relation);
  }
  const isa::Opcode opcode = (a.is_double() ? "DSETP"_op : "FSETP"_op) + relation_modifier(relation, true) +
                             (mode.ftz ? Mod::FTZ : Mod::None) + combine;
  return s.compute(opcode, {PT, a.in_register(), anywhere(s, b), other.reg == Reg::None ? PT : pred(other)}, File::P);
}

void select_float(Selector& s, Value value) {
  const ir::Inst& inst = s.f[value];
  const auto mode = inst.as<ir::FloatMode>();
  const bool is_double = mode.format == Format::F64;
  if (inst.op == Op::FCompare) return s.bind(value, select_float_comparison(s, value, false, Mod::AND, {}));
  if (is_double && (inst.op == Op::FMin || inst.op == Op::FMax)) return select_double_extreme(s, value);
  const auto compute = [&](const isa::Opcode& single, const isa::Opcode& twice, Args args) {
    const isa::Opcode opcode = (is_double ? twice : single) + (mode.ftz ? Mod::FTZ : Mod::None) +
                               rounding_modifier(mode.rounding) + (mode.saturate ? Mod::SAT : Mod::None);
    s.bind(value, is_double ? s.compute_pair(opcode, args) : Pair{s.compute(opcode, args)});
  };
  Number a = number(s, inst.args[0], mode.format);
  if (inst.op == Op::FNeg || inst.op == Op::FAbs) {
    a.like = inst.op == Op::FNeg ? -a.like : a.like.abs();
    return compute("FADD"_op, "DADD"_op, {literal({.flags = Operand::kNegate}), anywhere(s, a)});
  }
  Number b = number(s, inst.args[1], mode.format);
  if (s.belongs_second(a.like.reg, b.like.reg)) std::swap(a, b);
  switch (inst.op) {
    case Op::FAdd: return compute("FADD"_op, "DADD"_op, {a.in_register(), anywhere(s, b)});
    case Op::FMul: return compute("FMUL"_op + kScales[mode.scale + 3], "DMUL"_op, {a.in_register(), anywhere(s, b)});
    case Op::FFma: {
      const Number c = number(s, inst.args[2], mode.format);
      if (is_short_double(s, b))
        return compute("FFMA"_op, "DFMA"_op, {a.in_register(), anywhere(s, b), c.in_register()});
      return compute("FFMA"_op, "DFMA"_op,
                     {a.in_register(), is_short_double(s, c) ? b.in_register() : anywhere(s, b), anywhere(s, c)});
    }
    default:
      return compute("FMNMX"_op + (mode.keeps_nan ? Mod::NaN : Mod::None), {},
                     {a.in_register(), anywhere(s, b), inst.op == Op::FMin ? PT : NotPT});
  }
}

}  // namespace warpsmith::codegen
