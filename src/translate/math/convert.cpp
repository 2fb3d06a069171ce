// cvt. Conversions between integers are core operations. Any other is an intrinsic whose .sat is applied here, and
// whose .ftz is applied here where the machine has no such form.
#include "translate/math/math.h"

namespace warpsmith::translate {

using namespace ir::relation;

using enum ptx::Type;

Value saturate_integer(Translator& t, Value value, bool from_signed, unsigned bits, bool to_signed) {
  const unsigned from_magnitude = ir::bits_of(t.type(value)) - (from_signed ? 1 : 0);
  const unsigned to_magnitude = bits - (to_signed ? 1 : 0);
  const uint64_t highest = ~uint64_t{0} >> (64 - to_magnitude);
  const bool narrows = to_magnitude < from_magnitude;
  if (narrows) value = t.binary(from_signed ? Op::MinS : Op::MinU, value, highest);
  if (from_signed && (narrows || !to_signed)) value = t.binary(Op::MaxS, value, to_signed ? ~highest : 0);
  return value;
}

Value narrow_f64(Translator& t, Value value, ir::Rounding rounding, bool ftz) {
  const Value narrow =
      apply(t, Op::FConvert, {.type = Format::F32, .from = Format::F64, .rounding = rounding}, {value});
  if (!ftz) return narrow;

  // A result is flushed if it is below 2^-126 after rounding to 24 bits. These are the least sizes that are not.
  constexpr double kTruncated = 0x1p-126, kNearest = 0x1.ffffffp-127, kRaised = 0x1.fffffe0000001p-127;
  const auto is = [&t](Value a, uint8_t relation, double bound) {
    return t.floating(Op::FCompare, {.format = Format::F64, .relation = relation}, a, f64(t, bound));
  };
  Value tiny{};
  if (rounding == ir::Rounding::Nearest || rounding == ir::Rounding::Zero) {
    tiny =
        is(t.floating(Op::FAbs, {Format::F64}, value), kLess, rounding == ir::Rounding::Zero ? kTruncated : kNearest);
  } else {
    const bool up = rounding == ir::Rounding::Up;
    const Value below = is(value, kLess, up ? kRaised : kTruncated);
    tiny = t.binary(Op::And, is(value, kGreater, up ? -kTruncated : -kRaised), below);
  }
  return t.select(tiny, t.binary(Op::And, narrow, 0x80000000), narrow);
}

namespace {

Value between_integers(Translator& t, const Statement& s, ptx::Type to, ptx::Type from) {
  const bool saturates = s.has(Modifier::Sat);
  const bool is_signed = ptx::is_signed(from);
  Value value = saturates || ptx::bits_of(to) > ptx::bits_of(from) ? t.read_extended(s[1]) : t.read(s[1]);
  if (saturates) value = saturate_integer(t, value, is_signed, ptx::bits_of(to), ptx::is_signed(to));
  if (type_of(to) == t.type(value)) return value;
  return type_of(to) == Type::B64 ? t.widen(value, is_signed) : t.low(value);
}

// To [0, 1], with NaN and -0 becoming +0.
Value saturate_float(Translator& t, Value value, ptx::Type type, bool ftz) {
  if (type == F64) {
    const auto is = [&](uint8_t relation, Value bound) {
      return t.floating(Op::FCompare, {.format = Format::F64, .relation = relation}, value, bound);
    };
    const Value zero = f64(t, 0), one = f64(t, 1);
    const Value capped = t.select(is(kLess, one), value, one);
    return t.select(is(kGreater, zero), capped, zero);
  }
  if (type == F16) return t.floating(Op::FAdd, {.format = Format::F16, .saturate = true}, value, t.b32(0x8000));

  ftz = ftz && magnitudes_of(t.f, value).subnormal;
  const ir::Inst source = t.f[value];
  if (source.op == Op::FFma && source.as<ir::FloatMode>().format == Format::F32 && !ftz) {
    auto mode = source.as<ir::FloatMode>();
    mode.saturate = true;
    return t.floating(Op::FFma, mode, source.args[0], source.args[1], source.args[2]);
  }
  return t.floating(Op::FAdd, {.ftz = ftz, .saturate = true}, value, f32(t, 0));
}

// cvt.rna.tf32.f32: half a unit is added to the magnitude of a finite value, and the rest is cut.
Value round_away_to_tf32(Translator& t, Value value, bool stays_finite) {
  const auto finite = [&t](Value x) {
    return t.floating(Op::FCompare, {.relation = kLess}, t.floating(Op::FAbs, {}, x), t.b32(0x7f800000));
  };
  const Value raised = t.binary(Op::Add, value, 0x1000);
  const Value rounded = t.binary(Op::And, t.select(finite(value), raised, value), 0xffffe000);
  if (!stays_finite) return rounded;
  const Value lowered = t.binary(Op::Sub, rounded, 0x2000);
  return t.select(finite(rounded), rounded, lowered);
}

Value emit_conversion(Translator& t, const Statement& s, std::initializer_list<ir::Group> sources) {
  const ptx::Type to = s.spelling.types[0], from = s.spelling.types[1];
  const Op op = to == from             ? Op::FRound
                : !ptx::is_float(to)   ? Op::FToInt
                : !ptx::is_float(from) ? Op::IntToF
                                       : Op::FConvert;
  const ir::Flags flags = flags_of(
      s.spelling, {{Modifier::Ftz, Flag::Ftz}, {Modifier::Relu, Flag::Relu}, {Modifier::Satfinite, Flag::Finite}});
  return apply(t, op,
               {.type = format_of(to),
                .from = to == from ? Format::None : format_of(from),
                .rounding = rounding_of(s.spelling),
                .flags = flags},
               sources, type_of(to));
}

Value integer_to_float(Translator& t, const Statement& s, ptx::Type to, ptx::Type from) {
  // Exact either way, and the conversion of a whole word is several times faster than that of a part.
  if (to == F32 && ptx::bits_of(from) < 32) return signed_to_f32(t, t.read_extended(s[1]));
  return emit_conversion(t, s, {t.read(s[1])});
}

Value from_float(Translator& t, const Statement& s, ptx::Type to, ptx::Type from) {
  const bool ftz = s.has(Modifier::Ftz);
  Value value = t.read(s[1]);
  if (s.operands.size() == 3) return emit_conversion(t, s, {value, t.read(s[2])});
  if (s.spelling.rounding == ptx::Rounding::Rna) return round_away_to_tf32(t, value, s.has(Modifier::Satfinite));
  if (to == F32 && from == Bf16 && !ftz) return t.binary(Op::Shl, value, 16);
  if (to == F32 && from == F64) return narrow_f64(t, value, rounding_of(s.spelling), ftz);
  if (to == from && s.spelling.rounding == ptx::Rounding::None) {
    if (s.has(Modifier::Sat)) return value;
    if (ptx::bits_of(to) == 16)
      return t.floating(Op::FAdd, {to == F16 ? Format::F16 : Format::Bf16}, value, t.b32(0x8000));
    return ftz ? flush_f32(t, value) : value;
  }
  if (ftz && ptx::bits_of(to) == 64) value = flush_f32(t, value);
  return emit_conversion(t, s, {value});
}

}  // namespace

Value convert(Translator& t, const Statement& s) {
  const ptx::Type to = s.spelling.types[0], from = s.spelling.types[1];
  if (!ptx::is_float(to) && !ptx::is_float(from)) return between_integers(t, s, to, from);
  const Value value = ptx::is_float(from) ? from_float(t, s, to, from) : integer_to_float(t, s, to, from);
  if (!s.has(Modifier::Sat) || !ptx::is_float(to)) return value;
  return saturate_float(t, value, to, s.has(Modifier::Ftz) && from == F32);
}

}  // namespace warpsmith::translate
