// The computing intrinsics that translate/math leaves: approximations, bit counts, packed integers and sass lines.
#include "codegen/select/math.h"

#include <algorithm>

namespace warpsmith::codegen {
namespace {

using ptx::Modifier;
using enum ptx::Opcode;

Arg float_immediate(float value) { return imm(std::bit_cast<uint32_t>(value)); }

Mod function_of(ptx::Opcode opcode) {
  switch (opcode) {
    case Rcp: return Mod::RCP;
    case Sqrt: return Mod::SQRT;
    case Rsqrt: return Mod::RSQ;
    case Ex2: return Mod::EX2;
    case Lg2: return Mod::LG2;
    case Sin: return Mod::SIN;
    case Cos: return Mod::COS;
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
Reg approximate_subnormals(Selector& s, ptx::Opcode opcode, Reg x) {
  const bool power = opcode == Ex2;
  const Src source = in_register(s, x);
  const Reg tiny =
      s.compute("FSETP.LT.AND"_op,
                {PT, reg(power ? source : source.abs()), float_immediate(power ? -126 : 0x1p-126F), PT}, File::P);
  const Reg moved = adjust_if(s, tiny, "FMUL"_op, source.reg, float_immediate(power ? 0.5F : 0x1p24F));
  const Reg y = s.compute("MUFU"_op + function_of(opcode), {any(moved)});
  if (opcode == Lg2) return adjust_if(s, tiny, "FADD"_op, y, float_immediate(-24));
  return adjust_if(s, tiny, "FMUL"_op, y, power ? reg(y) : float_immediate(opcode == Sqrt ? 0x1p-12F : 0x1p12F));
}

Reg approximate_f32(Selector& s, const Intrinsic& call) {
  const ptx::Opcode opcode = call.spelling.opcode;
  const bool periodic = opcode == Sin || opcode == Cos;
  if (!periodic && opcode != Tanh && !call.has(Modifier::Ftz))
    return approximate_subnormals(s, opcode, s.word(call[0]));
  Src x = s.float_source(call[0], ir::Format::F32);
  const bool in_radians = periodic && !call.has(Modifier::Turns);
  if (in_radians) x = s.compute("FMUL.RZ"_op, {reg(x), float_immediate(0x1.45f306p-3F)});  // to turns
  return s.compute("MUFU"_op + function_of(opcode), {any(x)});
}

Reg approximate_halves(Selector& s, const Intrinsic& call) {
  const ptx::Type type = call.spelling.type();
  const Mod format = type == ptx::Type::F16 || type == ptx::Type::F16x2 ? Mod::F16 : Mod::BF16;
  const isa::Opcode opcode = "MUFU"_op + function_of(call.spelling.opcode) + format;
  if (ptx::bits_of(type) == 16) return s.compute(opcode, {reg(scalar_half_source(s, call[0], format_of(type)))});
  const Src both = in_register(s, s.word(call[0]));
  const Reg low = s.compute(opcode, {reg(both)});
  return s.permute(low, s.compute(opcode, {reg(both.with(Mod::H1))}), 0x5410);
}

void select_approximation(Selector& s, const Intrinsic& call) {
  if (call.spelling.type() == ptx::Type::F64) {
    const Mod function = call.spelling.opcode == Rcp ? Mod::RCP64H : Mod::RSQ64H;
    const Reg high = s.compute("MUFU"_op + function, {reg(s.pair(call[0])[1])});
    s.bind(call.value, Pair{s.constant(0), high});
  } else {
    s.bind(call.value, call.spelling.type() == ptx::Type::F32 ? approximate_f32(s, call) : approximate_halves(s, call));
  }
}

// Whether `outer` can take in the instruction that computes `value`, as this operation on the same packed type.
bool absorbs(const Selector& s, const ptx::Spelling& outer, Value value, ptx::Opcode opcode) {
  if (s.f[value].op != ir::Op::Intrinsic || !s.absorbable(value)) return false;
  const ptx::Spelling& inner = *s.f.operation(s.f[value]).spelling;
  return inner.opcode == opcode && (opcode == Add || inner.type() == outer.type()) &&
         (outer.has(Modifier::Relu) || !inner.has(Modifier::Relu));
}

// A packed min or max takes in a sum or a like operation before it: the DPX instructions.
Reg packed_min_max(Selector& s, const Intrinsic& call) {
  const ptx::Spelling& spelling = call.spelling;
  const auto modified = [&](isa::Opcode opcode) {
    return opcode + (ptx::is_signed(spelling.type()) ? Mod::S16x2 : Mod::U16x2) +
           when(call.has(Modifier::Relu), Mod::RELU);
  };
  const Arg smaller = spelling.opcode == Min ? PT : NotPT;
  for (const ptx::Opcode wanted : {Add, spelling.opcode}) {
    for (const size_t side : {0, 1}) {
      if (!absorbs(s, spelling, call[side], wanted)) continue;
      const ir::Inst& inner = s.f[call[side]];
      return s.compute(modified(wanted == Add ? "VIADDMNMX"_op : "VIMNMX3"_op),
                       {reg(s.word(inner.args[0])), any(s.word(inner.args[1])), reg(s.word(call[1 - side])), smaller});
    }
  }
  return s.compute(modified("VIMNMX"_op), {reg(s.word(call[0])), any(s.word(call[1])), smaller});
}

Reg min_max_xorsign(Selector& s, const Intrinsic& call) {
  return s.compute(
      "FMNMX.XORSIGN"_op + when(call.has(Modifier::Ftz), Mod::FTZ) + when(call.has(Modifier::PropagateNan), Mod::NaN),
      {reg(in_register(s, s.word(call[0])).abs()), reg(in_register(s, s.word(call[1])).abs()),
       call.spelling.opcode == Min ? PT : NotPT});
}

Mod permute_mode(const Intrinsic& call) {
  if (call.has(Modifier::F4e)) return Mod::F4E;
  if (call.has(Modifier::B4e)) return Mod::B4E;
  if (call.has(Modifier::Rc8)) return Mod::RC8;
  if (call.has(Modifier::Ecl)) return Mod::ECL;
  return call.has(Modifier::Ecr) ? Mod::ECR : Mod::RC16;
}

isa::Opcode dot_product(const ptx::Spelling& spelling) {
  const bool signed_a = ptx::is_signed(spelling.types[0]);
  const Mod b = ptx::is_signed(spelling.types[1]) ? Mod::S8 : Mod::U8;
  if (spelling.opcode == Dp4a) return "IDP.4A"_op + (signed_a ? Mod::S8 : Mod::U8) + b;
  return "IDP.2A"_op + (spelling.has(Modifier::Hi) ? Mod::HI : Mod::LO) + (signed_a ? Mod::S16 : Mod::U16) + b;
}

// "sass.FCHK" as an opcode. The library's own text is trusted to name real words.
isa::Opcode opcode_in(std::string_view text) {
  const auto take = [&text](const auto& names) {
    text.remove_prefix(text.find('.') + 1);
    return std::find(names.begin(), names.end(), text.substr(0, text.find('.'))) - names.begin();
  };
  isa::Opcode opcode{static_cast<isa::Op>(take(isa::kOpNames))};
  while (text.find('.') != std::string_view::npos) opcode += static_cast<Mod>(take(isa::kModNames));
  return opcode;
}

// A library line with one result and sources that are words.
void select_sass(Selector& s, const Intrinsic& call) {
  SmallVector<Arg, 4> args{def(s.result(call.value))};
  for (size_t i = 0; i < call.inputs(); ++i) {
    args.push_back(i == 0 && call.inputs() > 1 ? reg(s.word(call[i])) : any(s.word(call[i])));
  }
  s.emit(opcode_in(call.spelling.text), args);
}

// Those that are one instruction from words to a word. None for any other.
Reg select_word(Selector& s, const Intrinsic& call) {
  const auto in = [&](size_t i) { return s.word(call[i]); };
  const Mod is_unsigned = when(!ptx::is_signed(call.spelling.type()), Mod::U32);
  const Mod wraps = when(call.has(Modifier::Wrap), Mod::W);
  switch (call.spelling.opcode) {
    case Popc: return s.compute("POPC"_op, {any(in(0))});
    case Brev: return s.compute("BREV"_op, {any(in(0))});
    case Bfind: return s.compute("FLO"_op + is_unsigned + when(call.has(Modifier::Shiftamt), Mod::SH), {any(in(0))});
    case Bmsk: return s.compute("BMSK"_op + wraps, {reg(in(0)), any(in(1))});
    case Szext: return s.compute("SGXT"_op + wraps + is_unsigned, {reg(in(0)), any(in(1))});
    case Prmt: return s.compute("PRMT"_op + permute_mode(call), {reg(in(0)), any(in(2)), any(in(1))});
    case Sad: return s.compute("VABSDIFF"_op + is_unsigned, {reg(in(0)), any(in(1)), reg(in(2))});
    case Vabsdiff4:
      return s.compute("VABSDIFF4.U8"_op + when(call.has(Modifier::Add), Mod::ACC),
                       {reg(in(0)), any(in(1)), reg(in(2))});
    case Dp2a:
    case Dp4a: return s.compute(dot_product(call.spelling), {reg(in(0)), reg(in(1)), reg(in(2))});
    case Add: return s.compute("VIADD.16x2"_op, {reg(in(0)), any(in(1))});
    case Min:
    case Max: return call.spelling.type() == ptx::Type::F32 ? min_max_xorsign(s, call) : packed_min_max(s, call);
    default: return Reg::None;
  }
}

}  // namespace

bool select_math(Selector& s, const Intrinsic& call) {
  switch (call.spelling.opcode) {
    case Cvt:
    case CvtPack: select_conversion(s, call); return true;
    case Rcp:
    case Sqrt:
    case Rsqrt:
    case Ex2:
    case Lg2:
    case Sin:
    case Cos:
    case Tanh: select_approximation(s, call); return true;
    case Addc:
    case Subc: select_carry(s, call); return true;
    case Sass: select_sass(s, call); return true;
    case Min:
    case Max:
      if (!ptx::is_float(call.spelling.type()) || call.spelling.type() == ptx::Type::F32) break;
      [[fallthrough]];
    case Fma:
    case Set:
    case Setp: select_half_intrinsic(s, call); return true;
    default: break;
  }
  const Reg result = select_word(s, call);
  if (result != Reg::None) s.bind(call.value, result);
  return result != Reg::None;
}

}  // namespace warpsmith::codegen
