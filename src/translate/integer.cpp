// Integer and predicate arithmetic, and the comparisons and selections of every type.
#include "translate/translator.h"

namespace warpsmith::translate {
namespace {

using ptx::Modifier;
using ptx::Opcode;

Value multiply(Translator& t, const Statement& s) {
  if (s.has(Modifier::Lo)) return t.binary(Op::Mul, t.read(s[1]), t.read(s[2]));
  const bool is_signed = ptx::is_signed(s.type());
  const Value a = t.read_extended(s[1]);
  const Value b = t.read_extended(s[2]);
  if (ptx::bits_of(s.type()) == 16) {
    const Value product = t.binary(Op::Mul, a, b);
    return s.has(Modifier::Wide) ? product : t.binary(is_signed ? Op::ShrS : Op::ShrU, product, 16);
  }
  if (!s.has(Modifier::Wide)) return t.binary(is_signed ? Op::MulHiS : Op::MulHiU, a, b);
  const Value wide_a = t.widen(a, is_signed);
  return t.binary(Op::Mul, wide_a, t.widen(b, is_signed));
}

Value combine(Translator& t, ptx::BooleanOp op, Value a, Value b) {
  return t.binary(op == ptx::BooleanOp::And ? Op::And : op == ptx::BooleanOp::Or ? Op::Or : Op::Xor, a, b);
}

Value compare_sources(Translator& t, const Statement& s) {
  const ptx::Type type = s[1].type;
  const uint8_t relation = relation_of(s.spelling.comparison);
  if (ptx::is_float(type)) {
    ir::FloatMode mode = float_mode(s.spelling, type);
    mode.relation = relation;
    const Value a = t.read(s[1]);
    return t.floating(Op::FCompare, mode, a, t.read(s[2]));
  }
  const bool ordered = relation != ir::relation::kEqual && relation != ir::relation::kNotEqual;
  const bool is_signed = ordered && ptx::is_signed(type);
  const Value a = t.extend(t.read(s[1]), ptx::bits_of(type), is_signed);
  const Value b = t.extend(t.read(s[2]), ptx::bits_of(type), is_signed);
  return t.compare(relation | (is_signed ? ir::relation::kSigned : 0), a, b);
}

uint32_t true_bits(ptx::Type type) {
  switch (type) {
    case ptx::Type::F32: return 0x3f800000;
    case ptx::Type::F16: return 0x3c00;
    case ptx::Type::Bf16: return 0x3f80;
    default: return 0xffffffff;
  }
}

void set(Translator& t, const Statement& s) {
  const Value holds = compare_sources(t, s);
  const Value other = s.spelling.boolean == ptx::BooleanOp::None ? Value::None : t.read(s[3]);
  const auto combined = [&](Value p) { return other == Value::None ? p : combine(t, s.spelling.boolean, p, other); };
  if (s.opcode() == Opcode::Set) return t.write(s[0], t.select(combined(holds), t.b32(true_bits(s.type())), t.b32(0)));
  const auto results = t.elements(s[0]);
  t.write(results[0], combined(holds));
  if (results.size() == 2) t.write(results[1], combined(t.invert(holds)));
}

void lop3(Translator& t, const Statement& s) {
  const Value a = t.read(s[1]);
  const Value b = t.read(s[2]);
  const Value bits = t.make(Op::Logic, Type::B32, s[4].value & 0xff, a, b, t.read(s[3]));
  const auto results = t.elements(s[0]);
  if (results.size() == 2) {
    const Value any = t.compare(ir::relation::kNotEqual, bits, t.b32(0));
    t.write(results[1], combine(t, s.spelling.boolean, any, t.read(s[5])));
  }
  t.write(results[0], bits);
}

// Sources are read in order, so that the result does not depend on the host compiler.
Value ternary(Translator& t, const Statement& s, Op op, uint32_t attribute) {
  const Value a = t.read(s[1]);
  const Value b = t.read(s[2]);
  return t.make(op, Type::B32, attribute, a, b, t.read(s[3]));
}

Value arithmetic(Translator& t, const Statement& s) {
  const bool is_signed = ptx::is_signed(s.type());
  const auto plain = [&](Op op) {
    const Value a = t.read(s[1]);
    return t.binary(op, a, t.read(s[2]));
  };
  const auto extended = [&](Op op) {
    const Value a = t.read_extended(s[1]);
    return t.binary(op, a, t.read_extended(s[2]));
  };
  switch (s.opcode()) {
    case Opcode::Add: return plain(Op::Add);
    case Opcode::Sub: return plain(Op::Sub);
    case Opcode::And: return plain(Op::And);
    case Opcode::Or: return plain(Op::Or);
    case Opcode::Xor: return plain(Op::Xor);
    case Opcode::Shl: return plain(Op::Shl);
    case Opcode::Shr: return extended(is_signed ? Op::ShrS : Op::ShrU);
    case Opcode::Min: return extended(is_signed ? Op::MinS : Op::MinU);
    case Opcode::Max: return extended(is_signed ? Op::MaxS : Op::MaxU);
    case Opcode::Mul: return multiply(t, s);
    case Opcode::Mad: {
      const Value product = multiply(t, s);
      return t.add(product, t.read(s[3]));
    }
    case Opcode::Neg: return t.negate(t.read(s[1]));
    case Opcode::Not: return t.invert(t.read(s[1]));
    case Opcode::Abs: return t.make(Op::Abs, type_of(s.type()), 0, t.read_extended(s[1]));
    case Opcode::Cnot: {
      const Value zero = t.f.constant(type_of(s.type()), 0);
      const Value is_zero = t.compare(ir::relation::kEqual, t.read_extended(s[1]), zero);
      return t.select(is_zero, t.f.constant(type_of(s.type()), 1), zero);
    }
    case Opcode::Shf:
      return ternary(t, s, s.has(Modifier::L) ? Op::FunnelL : Op::FunnelR, s.has(Modifier::Wrap) ? 1 : 0);
    case Opcode::Prmt: return ternary(t, s, Op::Permute, 0);
    default: return Value::None;
  }
}

}  // namespace

bool Translator::integer(const Statement& s) {
  switch (s.opcode()) {
    case ptx::Opcode::Set:
    case ptx::Opcode::Setp: set(*this, s); return true;
    case ptx::Opcode::Lop3: lop3(*this, s); return true;
    case ptx::Opcode::Selp: {
      const Value yes = read(s[1]);
      const Value no = read(s[2]);
      write(s[0], select(read(s[3]), yes, no));
      return true;
    }
    default: break;
  }
  const Value value = ptx::is_float(s.type()) ? Value::None : arithmetic(*this, s);
  if (value != Value::None) write(s[0], value);
  return value != Value::None;
}

}  // namespace warpsmith::translate
