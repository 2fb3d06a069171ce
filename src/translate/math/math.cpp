// Sorts the computing instructions among this folder's files, and translates the short ones itself.
#include "translate/math/math.h"

#include "ir/evaluate.h"
#include "translate/families.h"

namespace warpsmith::translate {

using namespace ir::relation;

Value apply(Translator& t, Op op, const ir::Attributes& attributes, std::initializer_list<ir::Group> operands,
            Type type) {
  if (const Value first = operands.begin()->values()[0]; operands.size() == 1 && t.f.is_constant(first)) {
    if (const auto bits = evaluate(op, attributes, t.f[first].bits())) return t.f.constant(type, *bits);
  }
  return t.emit(op, attributes, operands, {type});
}

namespace {

Value copy_sign(Translator& t, const Statement& s) {
  const Value sign = t.read(s[1]);
  const Value size = t.read(s[2]);
  const auto merge = [&t](Value from, Value into) {
    const Value top = t.binary(Op::And, from, 0x80000000);
    return t.binary(Op::Or, top, t.binary(Op::And, into, 0x7fffffff));
  };
  if (s.type() == ptx::Type::F32) return merge(sign, size);
  const Value from = t.high(sign);
  const Value high = merge(from, t.high(size));
  return t.pack(t.low(size), high);
}

Value test_class(Translator& t, const Statement& s) {
  const bool wide = s.type() == ptx::Type::F64;
  const ir::Format format = wide ? ir::Format::F64 : ir::Format::F32;
  const Value size = t.floating(Op::FAbs, {format}, t.read(s[1]));
  const Value zero = t.f.constant(t.type(size), 0);
  const Value least_normal = wide ? f64(t, 0x1p-1022) : f32(t, 0x1p-126F);
  const Value infinity = wide ? t.b64(0x7ffULL << 52) : t.b32(0xffU << 23);
  const auto is = [&](uint8_t relation, Value bound) {
    return t.floating(Op::FCompare, {.format = format, .relation = relation}, size, bound);
  };
  if (s.has(Modifier::Finite)) return is(kLess, infinity);
  if (s.has(Modifier::Infinite)) return is(kEqual, infinity);
  if (s.has(Modifier::Number)) return is(kLess | kEqual, infinity);
  if (s.has(Modifier::Notanumber)) return is(kGreater | kUnordered, infinity);
  const Value small = is(kLess, least_normal);
  const Value subnormal = t.binary(Op::And, is(kGreater, zero), small);
  if (s.has(Modifier::Subnormal)) return subnormal;
  const Value finite = is(kLess, infinity);
  return t.binary(Op::And, finite, t.invert(subnormal));  // PTX counts zero as normal
}

Value select_on_sign(Translator& t, const Statement& s) {
  const Value a = t.read(s[1]), b = t.read(s[2]), c = t.read(s[3]);
  const ir::FloatMode mode{.relation = kGreater | kEqual, .ftz = s.has(Modifier::Ftz)};
  const bool is_float = s.spelling.types[1] == ptx::Type::F32;
  return t.select(
      is_float ? t.floating(Op::FCompare, mode, c, t.b32(0)) : t.compare(mode.relation | kSigned, c, t.b32(0)), a, b);
}

Value min_max_relu(Translator& t, const Statement& s) {
  const Value a = t.read(s[1]), b = t.read(s[2]);
  return t.binary(Op::MaxS, t.binary(s.opcode() == Opcode::Min ? Op::MinS : Op::MaxS, a, b), 0);
}

Value find_set_bit(Translator& t, const Statement& s) {
  return t.expand("find_set_bit", {t.read(s[1]), t.read(s[2]), t.read(s[3])})[0];
}

Value divide(Translator& t, const Statement& s) {
  if (ptx::is_integer(s.type())) return divide_integers(t, s);
  const bool rough = s.has(Modifier::Approx) || s.has(Modifier::Full);
  return rough && s.type() != ptx::Type::F64 ? approximate(t, s) : divide_or_root(t, s);
}

bool is_packed(ptx::Type type) {
  using enum ptx::Type;
  return type == S16x2 || type == U16x2 || type == F16x2 || type == Bf16x2;
}

struct Intrinsic {
  Op op;
  ir::Attributes attributes;
};

Intrinsic packed_comparison(const Statement& s) {
  const bool sets = s.opcode() == Opcode::Set;
  return {sets ? Op::PackedSet : Op::PackedCompare,
          {.reduction = reduction_of(s.spelling),
           .type = sets ? format_of(s.type()) : Format::None,
           .from = format_of(s.spelling.types.back()),
           .relation = relation_of(s.spelling.comparison),
           .flags = flag_if(s.has(Modifier::Ftz), Flag::Ftz)}};
}

ir::Mode permute_mode(const ptx::Spelling& spelling) {
  using enum ir::Mode;
  return choose<ir::Mode>(spelling, {{Modifier::F4e, Forward},
                                     {Modifier::B4e, Backward},
                                     {Modifier::Rc8, ReplicateByte},
                                     {Modifier::Ecl, ClampLeft},
                                     {Modifier::Ecr, ClampRight},
                                     {Modifier::Rc16, ReplicateHalf}});
}

Intrinsic dot_product(const Statement& s) {
  const bool bytes = s.opcode() == Opcode::Dp4a;
  return {Op::Dot,
          {.a = ptx::is_signed(s.type()) ? (bytes ? Format::S8 : Format::S16) : (bytes ? Format::U8 : Format::U16),
           .b = ptx::is_signed(s.spelling.types[1]) ? Format::S8 : Format::U8,
           .flags = flag_if(s.has(Modifier::Hi), Flag::High)}};
}

// The forms that are one intrinsic with the same operands, and that no core operation says.
std::optional<Intrinsic> as_intrinsic(const Statement& s) {
  using enum ptx::Opcode;
  const auto typed = [&s](Op op) {
    return Intrinsic{op,
                     {.type = op == Op::BitMask ? Format::None : format_of(s.type()),
                      .flags = flags_of(s.spelling, {{Modifier::Ftz, Flag::Ftz},
                                                     {Modifier::Relu, Flag::Relu},
                                                     {Modifier::Oob, Flag::Oob},
                                                     {Modifier::Sat, Flag::Saturate},
                                                     {Modifier::PropagateNan, Flag::KeepsNan},
                                                     {Modifier::Wrap, Flag::Wrap}})}};
  };
  const bool packed_integer = s.type() == ptx::Type::S16x2 || s.type() == ptx::Type::U16x2;
  switch (s.opcode()) {
    case Add:
      if (packed_integer) return Intrinsic{Op::PackedAdd};
      break;
    case Min:
    case Max:
      if (packed_integer) return typed(s.opcode() == Min ? Op::PackedMin : Op::PackedMax);
      if (s.has(Modifier::Xorsign)) return typed(s.opcode() == Min ? Op::FMinXorSign : Op::FMaxXorSign);
      break;
    case Fma:
      if (s.has(Modifier::Relu) || s.has(Modifier::Oob)) return typed(Op::HalfFma);
      break;
    case Set:
    case Setp:
      if (is_packed(s.spelling.types.back())) return packed_comparison(s);
      break;
    case Prmt:
      if (const ir::Mode mode = permute_mode(s.spelling); mode != ir::Mode::None)
        return Intrinsic{Op::Rearrange, {.mode = mode}};
      break;
    case Bmsk: return typed(Op::BitMask);
    case Szext: return typed(Op::ExtendField);
    case CvtPack: return Intrinsic{Op::PackSaturated, {.type = format_of(s.type())}};
    case Dp2a:
    case Dp4a: return dot_product(s);
    case Sass: assert(s.spelling.text == "sass.FCHK"); return Intrinsic{Op::DivisionCheck};
    default: break;
  }
  return std::nullopt;
}

// None for a statement of another family.
Value compute(Translator& t, const Statement& s) {
  using enum ptx::Opcode;
  switch (s.opcode()) {
    case Add:
      if (ptx::is_float(s.type())) return add_to_power(t, s);
      [[fallthrough]];
    case Sub:
    case Mad:
      if (s.has(Modifier::Cc)) return add_with_carry(t, s);
      return s.has(Modifier::Sat) && s.type() == ptx::Type::S32 ? unusual_integer(t, s) : Value::None;
    case Addc:
    case Subc:
    case Madc: return add_with_carry(t, s);
    case Mul24:
    case Mad24:
    case Sad: return unusual_integer(t, s);
    case Min:
    case Max: return s.has(Modifier::Relu) ? min_max_relu(t, s) : Value::None;
    case Clmad: return carryless_multiply_add(t, s);
    case Cvt: return convert(t, s);
    case Div:
    case Rem:
    case Rcp:
    case Sqrt:
    case Rsqrt: return divide(t, s);
    case Sin:
    case Cos:
    case Lg2:
    case Ex2:
    case Tanh: return approximate(t, s);
    case Bfe: return extract_field(t, s);
    case Bfi: return insert_field(t, s);
    case Bfind:
    case Brev:
    case Clz:
    case Popc: return scan_bits(t, s);
    case Fns: return find_set_bit(t, s);
    case Copysign: return copy_sign(t, s);
    case Testp: return test_class(t, s);
    case Slct: return select_on_sign(t, s);
    case Vabsdiff:
    case Vadd:
    case Vmad:
    case Vmax:
    case Vmin:
    case Vset:
    case Vshl:
    case Vshr:
    case Vsub: return scalar_video(t, s);
    case Vabsdiff2:
    case Vadd2:
    case Vavrg2:
    case Vmax2:
    case Vmin2:
    case Vset2:
    case Vsub2: return simd_video(t, s, 2);
    case Vabsdiff4:
    case Vadd4:
    case Vavrg4:
    case Vmax4:
    case Vmin4:
    case Vset4:
    case Vsub4: return simd_video(t, s, 4);
    default: return Value::None;
  }
}

}  // namespace

bool translate_math(Translator& t, const Statement& s) {
  if (const std::optional<Intrinsic> intrinsic = as_intrinsic(s)) {
    t.emit_statement(s, intrinsic->op, intrinsic->attributes);
    return true;
  }
  const Value result = compute(t, s);
  if (result != Value::None) t.write(s[0], result);
  return result != Value::None;
}

}  // namespace warpsmith::translate
