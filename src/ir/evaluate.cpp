#include "ir/evaluate.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace warpsmith::ir {
namespace {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

template <typename T>
uint8_t outcome(T a, T b) {
  return a < b ? relation::kLess : a == b ? relation::kEqual : a > b ? relation::kGreater : relation::kUnordered;
}

uint64_t permute(uint64_t bytes, uint64_t selector) {
  uint64_t word = 0;
  for (unsigned i = 0; i < 4; ++i, selector >>= 4) {
    const uint64_t byte = bytes >> 8 * (selector & 7) & 0xff;
    word |= ((selector & 8) == 0 ? byte : (byte >> 7) * 0xff) << 8 * i;
  }
  return word;
}

// Only between ordinary numbers, where neither flushing nor a NaN's payload comes into it.
template <typename Float, typename Word>
std::optional<uint64_t> evaluate_float(Op op, FloatMode mode, const std::array<uint64_t, 3>& bits) {
  const auto ordinary = [mode](Float x) { return !std::isnan(x) && (!mode.ftz || std::fpclassify(x) != FP_SUBNORMAL); };
  const auto a = std::bit_cast<Float>(static_cast<Word>(bits[0]));
  const auto b = std::bit_cast<Float>(static_cast<Word>(bits[1]));
  const auto c = std::bit_cast<Float>(static_cast<Word>(bits[2]));
  if (!ordinary(a) || !ordinary(b) || !ordinary(c) || mode.saturate || mode.scale != 0 ||
      mode.rounding != Rounding::Nearest)
    return std::nullopt;
  Float result = 0;
  switch (op) {
    case Op::FCompare: return (mode.relation & outcome(a, b)) != 0;
    case Op::FNeg: return std::bit_cast<Word>(-a);
    case Op::FAbs: return std::bit_cast<Word>(std::fabs(a));
    case Op::FAdd: result = a + b; break;
    case Op::FMul: result = a * b; break;
    case Op::FFma: result = std::fma(a, b, c); break;
    default: return std::nullopt;
  }
  if (!ordinary(result) || std::fabs(result) == std::numeric_limits<Float>::min()) return std::nullopt;
  return std::bit_cast<Word>(result);
}

using Bits = std::optional<uint64_t>;

// NaN payloads are the hardware's business.
Bits bits_unless_nan(float value) { return std::isnan(value) ? Bits() : std::bit_cast<uint32_t>(value); }
Bits bits_unless_nan(double value) { return std::isnan(value) ? Bits() : std::bit_cast<uint64_t>(value); }

float flushed(float value) { return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value) : value; }

double exact(Op op, double x) {
  switch (op) {
    case Op::Rcp: return 1 / x;
    case Op::Sqrt: return std::sqrt(x);
    case Op::Rsqrt: return 1 / std::sqrt(x);
    case Op::Exp2: return std::exp2(x);
    case Op::Log2: return std::log2(x);
    case Op::Sin: return std::sin(x);
    case Op::Cos: return std::cos(x);
    default: return NAN;
  }
}

Bits approximation(Op op, const Attributes& attributes, uint32_t operand) {
  const bool ftz = attributes.has(Flag::Ftz);
  const double unit = attributes.has(Flag::Turns) ? 2 * std::numbers::pi : 1;
  const auto x = std::bit_cast<float>(operand);
  const auto y = static_cast<float>(exact(op, (ftz ? flushed(x) : x) * unit));
  return bits_unless_nan(ftz ? flushed(y) : y);
}

template <typename Float>
Bits convert_to(Format from, uint64_t operand) {
  const auto word = static_cast<uint32_t>(operand);
  switch (from) {
    case Format::U32: return bits_unless_nan(static_cast<Float>(word));
    case Format::S32: return bits_unless_nan(static_cast<Float>(static_cast<int32_t>(word)));
    case Format::U64: return bits_unless_nan(static_cast<Float>(operand));
    case Format::S64: return bits_unless_nan(static_cast<Float>(static_cast<int64_t>(operand)));
    case Format::F32: return bits_unless_nan(static_cast<Float>(std::bit_cast<float>(word)));
    case Format::F64: return bits_unless_nan(static_cast<Float>(std::bit_cast<double>(operand)));
    default: return {};
  }
}

Bits conversion(const Attributes& attributes, uint64_t operand) {
  if (attributes.rounding != Rounding::Nearest || attributes.has(Flag::Ftz)) return {};
  if (attributes.type == Format::F32) return convert_to<float>(attributes.from, operand);
  if (attributes.type == Format::F64) return convert_to<double>(attributes.from, operand);
  return {};
}

}  // namespace

std::optional<uint64_t> evaluate(Op op, const Attributes& attributes, uint64_t operand) {
  if (op == Op::FConvert || op == Op::IntToF) return conversion(attributes, operand);
  if (op == Op::Popcount) return std::popcount(operand);
  return attributes.type == Format::F32 ? approximation(op, attributes, static_cast<uint32_t>(operand)) : Bits();
}

std::optional<uint64_t> evaluate(const Function& f, const Inst& inst) {
  std::array<uint64_t, 3> bits{};
  for (size_t i = 0; i < bits.size() && inst.args[i] != Value::None; ++i) {
    if (!f.is_constant(inst.args[i])) return std::nullopt;
    bits[i] = f[inst.args[i]].bits();
  }
  if (kind_of(inst.op) == Kind::Float) {
    const auto mode = inst.as<FloatMode>();
    if (mode.format == Format::F32) return evaluate_float<float, uint32_t>(inst.op, mode, bits);
    if (mode.format == Format::F64) return evaluate_float<double, uint64_t>(inst.op, mode, bits);
    return std::nullopt;
  }
  const auto [a, b, c] = bits;
  const unsigned width = bits_of(f[inst.args[0]].type);
  const int64_t sa = sign_extend(a, width);
  const int64_t sb = sign_extend(b, width);
  const uint64_t funnel = inst.attribute != 0 ? c & 31 : std::min<uint64_t>(c, 32);
  switch (inst.op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::MulHiU: return static_cast<uint64_t>(Uint128{a} * b >> width);
    case Op::MulHiS: return static_cast<uint64_t>(Int128{sa} * sb >> width);
    case Op::MinU: return std::min(a, b);
    case Op::MinS: return std::min(sa, sb);
    case Op::MaxU: return std::max(a, b);
    case Op::MaxS: return std::max(sa, sb);
    case Op::Abs: return sa < 0 ? -a : a;
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Shl: return b < width ? a << b : 0;
    case Op::ShrU: return b < width ? a >> b : 0;
    case Op::ShrS: return sa >> std::min<uint64_t>(b, width - 1);
    case Op::FunnelL: return (b << 32 | a) << funnel >> 32;
    case Op::FunnelR: return (b << 32 | a) >> funnel;
    case Op::Permute: return permute(b << 32 | a, c);
    case Op::Logic: return apply_table(inst.attribute, a, b, c);
    case Op::SignExtend: return sign_extend(a, inst.attribute);
    case Op::Select: return a != 0 ? b : c;
    case Op::Pack: return b << 32 | a;
    case Op::Low: return a;
    case Op::High: return a >> 32;
    case Op::Compare:
      return (inst.attribute & ((inst.attribute & relation::kSigned) != 0 ? outcome(sa, sb) : outcome(a, b))) != 0;
    default: return std::nullopt;
  }
}

}  // namespace warpsmith::ir
