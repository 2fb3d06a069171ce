// The floating-point arithmetic that the optimiser understands.
#include "translate/translator.h"

namespace warpsmith::translate {
namespace {

std::optional<Op> operation_of(ptx::Opcode opcode) {
  switch (opcode) {
    case ptx::Opcode::Add:
    case ptx::Opcode::Sub: return Op::FAdd;
    case ptx::Opcode::Mul: return Op::FMul;
    case ptx::Opcode::Mad:
    case ptx::Opcode::Fma: return Op::FFma;
    case ptx::Opcode::Neg: return Op::FNeg;
    case ptx::Opcode::Abs: return Op::FAbs;
    case ptx::Opcode::Min: return Op::FMin;
    case ptx::Opcode::Max: return Op::FMax;
    default: return std::nullopt;
  }
}

}  // namespace

bool Translator::floating_point(const Statement& s) {
  const std::optional<Op> op = operation_of(s.opcode());
  if (!op) return false;
  ir::FloatMode mode = float_mode(s.spelling, s.type());
  mode.may_fuse = (op == Op::FAdd || op == Op::FMul) && s.spelling.rounding == ptx::Rounding::None;
  std::array<Value, 3> sources{};
  for (size_t i = 1; i < s.operands.size(); ++i) sources[i - 1] = read(s[i]);
  if (s.opcode() == ptx::Opcode::Sub) sources[1] = floating(Op::FNeg, {mode.format}, sources[1]);
  write(s[0], floating(*op, mode, sources[0], sources[1], sources[2]));
  return true;
}

}  // namespace warpsmith::translate
