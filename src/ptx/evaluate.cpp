#include "ptx/evaluate.h"

#include <bit>
#include <cmath>
#include <numbers>

namespace warpsmith::ptx {
namespace {

using Bits = std::optional<uint64_t>;

// NaN payloads are the hardware's business.
Bits bits_unless_nan(float value) { return std::isnan(value) ? Bits() : std::bit_cast<uint32_t>(value); }
Bits bits_unless_nan(double value) { return std::isnan(value) ? Bits() : std::bit_cast<uint64_t>(value); }

float flushed(float value) { return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value) : value; }

double exact(Opcode opcode, double x) {
  switch (opcode) {
    case Opcode::Rcp: return 1 / x;
    case Opcode::Sqrt: return std::sqrt(x);
    case Opcode::Rsqrt: return 1 / std::sqrt(x);
    case Opcode::Ex2: return std::exp2(x);
    case Opcode::Lg2: return std::log2(x);
    case Opcode::Sin: return std::sin(x);
    case Opcode::Cos: return std::cos(x);
    default: return NAN;
  }
}

Bits approximation(const Spelling& spelling, uint32_t operand) {
  const bool ftz = spelling.has(Modifier::Ftz);
  const double unit = spelling.has(Modifier::Turns) ? 2 * std::numbers::pi : 1;
  const auto x = std::bit_cast<float>(operand);
  const auto y = static_cast<float>(exact(spelling.opcode, (ftz ? flushed(x) : x) * unit));
  return bits_unless_nan(ftz ? flushed(y) : y);
}

template <typename Float>
Bits convert_to(Type from, uint64_t operand) {
  const auto word = static_cast<uint32_t>(operand);
  switch (from) {
    case Type::U32: return bits_unless_nan(static_cast<Float>(word));
    case Type::S32: return bits_unless_nan(static_cast<Float>(static_cast<int32_t>(word)));
    case Type::U64: return bits_unless_nan(static_cast<Float>(operand));
    case Type::S64: return bits_unless_nan(static_cast<Float>(static_cast<int64_t>(operand)));
    case Type::F32: return bits_unless_nan(static_cast<Float>(std::bit_cast<float>(word)));
    case Type::F64: return bits_unless_nan(static_cast<Float>(std::bit_cast<double>(operand)));
    default: return {};
  }
}

Bits conversion(const Spelling& spelling, uint64_t operand) {
  if (spelling.rounding > Rounding::Rn || spelling.has(Modifier::Ftz)) return {};
  if (spelling.type() == Type::F32) return convert_to<float>(spelling.types[1], operand);
  if (spelling.type() == Type::F64) return convert_to<double>(spelling.types[1], operand);
  return {};
}

}  // namespace

std::optional<uint64_t> evaluate(const Spelling& spelling, uint64_t operand) {
  if (spelling.opcode == Opcode::Cvt) return conversion(spelling, operand);
  if (spelling.opcode == Opcode::Popc) return std::popcount(operand);
  if (spelling.has(Modifier::Approx) && spelling.type() == Type::F32) {
    return approximation(spelling, static_cast<uint32_t>(operand));
  }
  return {};
}

}  // namespace warpsmith::ptx
