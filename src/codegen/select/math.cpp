// The intrinsics that only compute: approximations, bit counts and packed integers.
#include "codegen/select/math.h"

namespace warpsmith::codegen {
namespace {

using ir::Op;

Arg float_immediate(float value) { return imm(std::bit_cast<uint32_t>(value)); }

Mod function_of(Op op) {
  switch (op) {
    case Op::Rcp: return Mod::RCP;
    case Op::Sqrt: return Mod::SQRT;
    case Op::Rsqrt: return Mod::RSQ;
    case Op::Exp2: return Mod::EX2;
    case Op::Log2: return Mod::LG2;
    case Op::Sin: return Mod::SIN;
    case Op::Cos: return Mod::COS;
    default: return Mod::TANH;
  }
}

// `value`, or where `condition` holds the result of an operation on it.
Reg adjust_if(Selector& s, Reg condition, const isa::Opcode& opcode, Reg value, const Arg& other) {
  const Reg result = s.new_reg();
  s.emit(opcode, {def(result), reg(value), other, hidden(tied(reg(value)))}, condition);
  return result;
}

// MUFU flushes subnormals. Without .ftz, an operand that would meet that is moved out of the way, and the result back.
Reg approximate_subnormals(Selector& s, Op op, Reg x) {
  const bool power = op == Op::Exp2;
  const Src source = in_register(s, x);
  const Reg tiny =
      s.compute("FSETP.LT.AND"_op,
                {PT, reg(power ? source : source.abs()), float_immediate(power ? -126 : 0x1p-126F), PT}, File::P);
  const Reg moved = adjust_if(s, tiny, "FMUL"_op, source.reg, float_immediate(power ? 0.5F : 0x1p24F));
  const Reg y = s.compute("MUFU"_op + function_of(op), {any(moved)});
  if (op == Op::Log2) return adjust_if(s, tiny, "FADD"_op, y, float_immediate(-24));
  return adjust_if(s, tiny, "FMUL"_op, y, power ? reg(y) : float_immediate(op == Op::Sqrt ? 0x1p-12F : 0x1p12F));
}

Reg approximate_f32(Selector& s, const Intrinsic& call) {
  const Op op = call.op;
  const bool periodic = op == Op::Sin || op == Op::Cos;
  if (!periodic && op != Op::Tanh && !call.has(Flag::Ftz)) return approximate_subnormals(s, op, s.word(call[0]));
  Src x = s.float_source(call[0], ir::Format::F32);
  const bool in_radians = periodic && !call.has(Flag::Turns);
  if (in_radians) x = s.compute("FMUL.RZ"_op, {reg(x), float_immediate(0x1.45f306p-3F)});  // to turns
  return s.compute("MUFU"_op + function_of(op), {any(x)});
}

Reg approximate_halves(Selector& s, const Intrinsic& call) {
  const ir::Format type = call.attributes.type;
  const Mod format = type == ir::Format::F16 || type == ir::Format::F16x2 ? Mod::F16 : Mod::BF16;
  const isa::Opcode opcode = "MUFU"_op + function_of(call.op) + format;
  if (ir::bits_of(type) == 16) return s.compute(opcode, {reg(scalar_half_source(s, call[0], type))});
  const Src both = in_register(s, s.word(call[0]));
  const Reg low = s.compute(opcode, {reg(both)});
  return s.permute(low, s.compute(opcode, {reg(both.with(Mod::H1))}), 0x5410);
}

void select_approximation(Selector& s, const Intrinsic& call) {
  if (call.attributes.type == ir::Format::F64) {
    const Mod function = call.op == Op::Rcp ? Mod::RCP64H : Mod::RSQ64H;
    const Reg high = s.compute("MUFU"_op + function, {reg(s.pair(call[0])[1])});
    s.bind(call.value, Pair{s.constant(0), high});
  } else {
    s.bind(call.value,
           call.attributes.type == ir::Format::F32 ? approximate_f32(s, call) : approximate_halves(s, call));
  }
}

// Whether `outer` can take in the instruction that computes `value`, as this operation on the same packed type.
bool absorbs(const Selector& s, const Intrinsic& outer, Value value, Op op) {
  if (s.f[value].op != op || !s.absorbable(value)) return false;
  const ir::Attributes& inner = s.f.operation(s.f[value]);
  return (op == Op::PackedAdd || inner.type == outer.attributes.type) &&
         (outer.has(Flag::Relu) || !inner.has(Flag::Relu));
}

// A packed min or max takes in a sum or a like operation before it: the DPX instructions.
Reg packed_min_max(Selector& s, const Intrinsic& call) {
  const auto modified = [&](isa::Opcode opcode) {
    return opcode + (is_signed(call.attributes.type) ? Mod::S16x2 : Mod::U16x2) + when(call.has(Flag::Relu), Mod::RELU);
  };
  const Arg smaller = call.op == Op::PackedMin ? PT : NotPT;
  for (const Op wanted : {Op::PackedAdd, call.op}) {
    for (const size_t side : {0, 1}) {
      if (!absorbs(s, call, call[side], wanted)) continue;
      const ir::Inst& inner = s.f[call[side]];
      return s.compute(modified(wanted == Op::PackedAdd ? "VIADDMNMX"_op : "VIMNMX3"_op),
                       {reg(s.word(inner.args[0])), any(s.word(inner.args[1])), reg(s.word(call[1 - side])), smaller});
    }
  }
  return s.compute(modified("VIMNMX"_op), {reg(s.word(call[0])), any(s.word(call[1])), smaller});
}

Reg min_max_xorsign(Selector& s, const Intrinsic& call) {
  return s.compute("FMNMX.XORSIGN"_op + when(call.has(Flag::Ftz), Mod::FTZ) + when(call.has(Flag::KeepsNan), Mod::NaN),
                   {reg(in_register(s, s.word(call[0])).abs()), reg(in_register(s, s.word(call[1])).abs()),
                    call.op == Op::FMinXorSign ? PT : NotPT});
}

Mod permute_mode(ir::Mode mode) {
  switch (mode) {
    case ir::Mode::Forward: return Mod::F4E;
    case ir::Mode::Backward: return Mod::B4E;
    case ir::Mode::ReplicateByte: return Mod::RC8;
    case ir::Mode::ClampLeft: return Mod::ECL;
    case ir::Mode::ClampRight: return Mod::ECR;
    default: return Mod::RC16;
  }
}

isa::Opcode dot_product(const ir::Attributes& dot) {
  const Mod b = is_signed(dot.b) ? Mod::S8 : Mod::U8;
  if (ir::bits_of(dot.a) == 8) return "IDP.4A"_op + (is_signed(dot.a) ? Mod::S8 : Mod::U8) + b;
  return "IDP.2A"_op + (dot.has(Flag::High) ? Mod::HI : Mod::LO) + (is_signed(dot.a) ? Mod::S16 : Mod::U16) + b;
}

// Those that are one instruction from words to a word. None for any other.
Reg select_word(Selector& s, const Intrinsic& call) {
  const auto in = [&](size_t i) { return s.word(call[i]); };
  const Mod is_unsigned = when(!ir::is_signed(call.attributes.type), Mod::U32);
  const Mod wraps = when(call.has(Flag::Wrap), Mod::W);
  switch (call.op) {
    case Op::Popcount: return s.compute("POPC"_op, {any(in(0))});
    case Op::BitReverse: return s.compute("BREV"_op, {any(in(0))});
    case Op::FindMsb: return s.compute("FLO"_op + is_unsigned + when(call.has(Flag::FromTop), Mod::SH), {any(in(0))});
    case Op::BitMask: return s.compute("BMSK"_op + wraps, {reg(in(0)), any(in(1))});
    case Op::ExtendField: return s.compute("SGXT"_op + wraps + is_unsigned, {reg(in(0)), any(in(1))});
    case Op::Rearrange:
      return s.compute("PRMT"_op + permute_mode(call.attributes.mode), {reg(in(0)), any(in(2)), any(in(1))});
    case Op::AbsDiff: return s.compute("VABSDIFF"_op + is_unsigned, {reg(in(0)), any(in(1)), reg(in(2))});
    case Op::AbsDiffBytes:
      return s.compute("VABSDIFF4.U8"_op + when(call.has(Flag::Accumulate), Mod::ACC),
                       {reg(in(0)), any(in(1)), reg(in(2))});

    case Op::Dot: return s.compute(dot_product(call.attributes), {reg(in(0)), reg(in(1)), reg(in(2))});
    case Op::PackedAdd: return s.compute("VIADD.16x2"_op, {reg(in(0)), any(in(1))});
    case Op::PackedMin:
    case Op::PackedMax: return packed_min_max(s, call);
    case Op::FMinXorSign:
    case Op::FMaxXorSign: return min_max_xorsign(s, call);
    default: return Reg::None;
  }
}

}  // namespace

bool select_math(Selector& s, const Intrinsic& call) {
  switch (call.op) {
    case Op::PackSaturated: select_saturated_pack(s, call); return true;
    case Op::FConvert:
    case Op::FRound:
    case Op::FToInt:
    case Op::IntToF: select_conversion(s, call); return true;
    case Op::Rcp:
    case Op::Sqrt:
    case Op::Rsqrt:
    case Op::Exp2:
    case Op::Log2:
    case Op::Sin:
    case Op::Cos:
    case Op::Tanh: select_approximation(s, call); return true;
    case Op::AddCarry:
    case Op::SubCarry: select_carry(s, call); return true;
    case Op::DivisionCheck:
      s.emit("FCHK"_op, {def(s.result(call.value)), reg(s.word(call[0])), any(s.word(call[1]))});
      return true;
    case Op::FMinXorSign:
    case Op::FMaxXorSign:
      if (call.attributes.type == ir::Format::F32) break;
      [[fallthrough]];
    case Op::HalfFma:
    case Op::PackedSet:
    case Op::PackedCompare: select_half_intrinsic(s, call); return true;
    default: break;
  }
  const Reg result = select_word(s, call);
  if (result != Reg::None) s.bind(call.value, result);
  return result != Reg::None;
}

}  // namespace warpsmith::codegen
