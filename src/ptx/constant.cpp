// Expressions are evaluated by operator precedence, on bounded stacks. Where ptxas and the PTX manual differ (shift
// counts wrap at 64; ?: keeps the type of the arm that it picks), this follows ptxas.
#include "ptx/constant.h"

#include <bit>
#include <charconv>
#include <optional>

#include "ptx/limits.h"
#include "support/inplace_vector.h"

namespace warpsmith::ptx {
namespace {

constexpr uint64_t kWarpSize = 32;

Constant from_double(double value) { return {Type::F64, std::bit_cast<uint64_t>(value)}; }
Constant from_bool(bool value) { return {Type::S64, value ? 1U : 0U}; }
Constant negated(Constant a) { return {a.type, is_float(a.type) ? a.bits ^ uint64_t{1} << 63 : 0 - a.bits}; }

unsigned digit_value(char letter) {
  if (is(letter, kDigit)) return letter - '0';
  const char lower = static_cast<char>(letter | 0x20);
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : 16;
}

Constant read_exact_float(Lexer& lexer, Type type) {
  const size_t digits = bits_of(type) / 4;
  uint64_t bits = 0;
  for (size_t i = 0; i < digits; ++i) {
    const unsigned digit = digit_value(lexer.ahead(2 + i));
    if (digit == 16) fail(lexer.location(), "this floating-point literal needs {} hexadecimal digits", digits);
    bits = bits << 4 | digit;
  }
  lexer.advance(2 + digits);
  return {type, bits};
}

Constant read_decimal_float(Lexer& lexer) {
  const std::string_view text = lexer.rest();
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc()) fail(lexer.location(), "this number is out of the range of .f64");
  lexer.advance(stop - text.data());
  return from_double(value);
}

Constant read_digits(Lexer& lexer, size_t prefix, unsigned base) {
  uint64_t value = 0;
  size_t end = prefix;
  bool overflow = false;
  for (unsigned digit = 0; (digit = digit_value(lexer.ahead(end))) < base; ++end) {
    overflow |= __builtin_mul_overflow(value, base, &value);
    overflow |= __builtin_add_overflow(value, digit, &value);
  }
  if (end == 2 && prefix == 2) fail(lexer.location(), "this number has no digits");
  if (overflow) fail(lexer.location(), "this number does not fit in 64 bits");
  const bool suffixed = lexer.ahead(end) == 'U';
  lexer.advance(end + (suffixed ? 1 : 0));
  return {suffixed || value > INT64_MAX ? Type::U64 : Type::S64, value};
}

// clang-format off
enum class Operator : uint8_t {
  Open, Question, Colon, OrElse, AndAlso, Or, Xor, And, Equal, NotEqual, LessEqual, GreaterEqual, ShiftLeft, ShiftRight,
  Less, Greater, Add, Subtract, Multiply, Divide, Remainder, Plus, Minus, Not, Complement, ToSigned, ToUnsigned
};
// clang-format on

struct Pending {
  Operator op;
  uint8_t precedence;
};
constexpr uint8_t kUnaryPrecedence = 12;

struct Infix {
  char text[3];
  Pending pending;
};

// A mark comes before any that it starts with.
constexpr Infix kInfixes[] = {
    {"||", {Operator::OrElse, 2}},    {"&&", {Operator::AndAlso, 3}},    {"==", {Operator::Equal, 7}},
    {"!=", {Operator::NotEqual, 7}},  {"<=", {Operator::LessEqual, 8}},  {">=", {Operator::GreaterEqual, 8}},
    {"<<", {Operator::ShiftLeft, 9}}, {">>", {Operator::ShiftRight, 9}}, {"?", {Operator::Question, 1}},
    {":", {Operator::Colon, 1}},      {"|", {Operator::Or, 4}},          {"^", {Operator::Xor, 5}},
    {"&", {Operator::And, 6}},        {"<", {Operator::Less, 8}},        {">", {Operator::Greater, 8}},
    {"+", {Operator::Add, 10}},       {"-", {Operator::Subtract, 10}},   {"*", {Operator::Multiply, 11}},
    {"/", {Operator::Divide, 11}},    {"%", {Operator::Remainder, 11}},
};

template <typename Number>
std::optional<bool> compare(Operator op, Number a, Number b) {
  switch (op) {
    case Operator::Equal: return a == b;
    case Operator::NotEqual: return a != b;
    case Operator::Less: return a < b;
    case Operator::LessEqual: return a <= b;
    case Operator::Greater: return a > b;
    case Operator::GreaterEqual: return a >= b;
    default: return std::nullopt;
  }
}

class Evaluator {
 public:
  explicit Evaluator(Lexer& lexer) : lexer_(lexer), at_(lexer.location()) {}

  Constant run(std::optional<Constant> first) {
    values_.push_back(first ? *first : operand());
    while (infix()) values_.push_back(operand());
    reduce(1);
    if (!pending_.empty()) lexer_.unexpected(pending_.back().op == Operator::Open ? "')'" : "':'");
    return values_.back();
  }

 private:
  void push(Pending pending) {
    if (pending_.full() || values_.size() + 1 >= kMaxExpressionDepth) {
      fail(at_, "this expression nests more than {} deep", kMaxExpressionDepth);
    }
    pending_.push_back(pending);
  }

  Constant operand() {
    for (;;) {
      const char next = lexer_.peek();
      if (is(next, kDigit) || (next == '.' && is(lexer_.ahead(1), kDigit))) return read_literal(lexer_);
      if (lexer_.accept("WARP_SZ")) return {Type::S64, kWarpSize};
      push(prefix());
    }
  }

  Pending prefix() {
    if (lexer_.accept('+')) return {Operator::Plus, kUnaryPrecedence};
    if (lexer_.accept('-')) return {Operator::Minus, kUnaryPrecedence};
    if (lexer_.accept('!')) return {Operator::Not, kUnaryPrecedence};
    if (lexer_.accept('~')) return {Operator::Complement, kUnaryPrecedence};
    if (!lexer_.accept('(')) lexer_.unexpected("a constant");
    const bool to_signed = lexer_.accept(".s64");
    if (!to_signed && !lexer_.accept(".u64")) {
      ++open_;
      return {Operator::Open, 0};
    }
    lexer_.expect(')');
    return {to_signed ? Operator::ToSigned : Operator::ToUnsigned, kUnaryPrecedence};
  }

  // Takes closing parentheses and then one operator, if there is one.
  bool infix() {
    for (; open_ != 0 && lexer_.accept(')'); --open_) {
      reduce(1);
      if (pending_.back().op != Operator::Open) fail(at_, "'?' has no ':'");
      pending_.pop_back();
    }
    lexer_.peek();
    for (const Infix& candidate : kInfixes) {
      const std::string_view text = candidate.text;
      if (!lexer_.rest().starts_with(text)) continue;
      lexer_.advance(text.size());
      const Operator op = candidate.pending.op;
      reduce(candidate.pending.precedence + (op == Operator::Question ? 1 : 0));
      if (op == Operator::Colon) {
        if (pending_.empty() || pending_.back().op != Operator::Question) fail(at_, "':' has no '?'");
        pending_.pop_back();
      }
      push(candidate.pending);
      return true;
    }
    return false;
  }

  Constant pop() {
    const Constant value = values_.back();
    values_.pop_back();
    if (value.type == Type::F32) fail(at_, "a 0f literal cannot be part of an expression");
    return value;
  }

  void reduce(int least_precedence) {
    while (!pending_.empty() && pending_.back().precedence >= least_precedence &&
           pending_.back().op != Operator::Question) {
      const Pending top = pending_.back();
      pending_.pop_back();
      const Constant right = pop();
      values_.push_back(top.precedence == kUnaryPrecedence ? unary(top.op, right) : binary(top.op, pop(), right));
    }
  }

  [[noreturn]] void needs_integers() const { fail(at_, "this operator takes only integers"); }

  Constant unary(Operator op, Constant a) const {
    if (op == Operator::Plus) return a;
    if (op == Operator::Minus) return negated(a);
    if (is_float(a.type)) needs_integers();
    if (op == Operator::Not) return from_bool(a.bits == 0);
    return {op == Operator::ToSigned ? Type::S64 : Type::U64, op == Operator::Complement ? ~a.bits : a.bits};
  }

  Constant binary(Operator op, Constant a, Constant b) {
    if (is_float(a.type) != is_float(b.type)) fail(at_, "this expression mixes integers and floating point");
    if (op == Operator::Colon) {
      const Constant condition = pop();
      if (is_float(condition.type)) needs_integers();
      return condition.bits != 0 ? a : b;
    }
    if (is_float(a.type)) return on_floats(op, std::bit_cast<double>(a.bits), std::bit_cast<double>(b.bits));
    return on_integers(op, a, b);
  }

  Constant on_floats(Operator op, double a, double b) const {
    if (const auto truth = compare(op, a, b)) return from_bool(*truth);
    switch (op) {
      case Operator::Add: return from_double(a + b);
      case Operator::Subtract: return from_double(a - b);
      case Operator::Multiply: return from_double(a * b);
      case Operator::Divide:
        if (b == 0) fail(at_, "division by zero");
        return from_double(a / b);
      default: needs_integers();
    }
  }

  Constant on_integers(Operator op, Constant left, Constant right) const {
    const bool is_unsigned = left.type == Type::U64 || right.type == Type::U64;
    const Type type = is_unsigned ? Type::U64 : Type::S64;
    const uint64_t a = left.bits;
    const uint64_t b = right.bits;
    const auto signed_a = static_cast<int64_t>(a);
    const auto signed_b = static_cast<int64_t>(b);
    if (const auto truth = is_unsigned ? compare(op, a, b) : compare(op, signed_a, signed_b)) return from_bool(*truth);
    if ((op == Operator::Divide || op == Operator::Remainder) && b == 0) fail(at_, "division by zero");
    switch (op) {
      case Operator::OrElse: return from_bool(a != 0 || b != 0);
      case Operator::AndAlso: return from_bool(a != 0 && b != 0);
      case Operator::Or: return {type, a | b};
      case Operator::Xor: return {type, a ^ b};
      case Operator::And: return {type, a & b};
      case Operator::ShiftLeft: return {left.type, a << b % 64};
      case Operator::ShiftRight:
        return {left.type, left.type == Type::U64 ? a >> b % 64 : static_cast<uint64_t>(signed_a >> b % 64)};
      case Operator::Add: return {type, a + b};
      case Operator::Subtract: return {type, a - b};
      case Operator::Multiply: return {type, a * b};
      case Operator::Remainder: return {Type::U64, a % b};
      default:
        if (is_unsigned) return {type, a / b};
        return {type, signed_b == -1 ? 0 - a : static_cast<uint64_t>(signed_a / signed_b)};
    }
  }

  Lexer& lexer_;
  Location at_;
  InplaceVector<Constant, kMaxExpressionDepth> values_;
  InplaceVector<Pending, kMaxExpressionDepth> pending_;
  size_t open_ = 0;
};

}  // namespace

uint64_t Constant::as(Type use) const {
  if (use == Type::Pred) return bits != 0 ? 1 : 0;
  const unsigned width = bits_of(use);
  if (type == Type::F64 && width == 32) return std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(bits)));
  // A 0f literal given to .f64 keeps its bits, not its value, as in ptxas.
  return width >= 64 ? bits : bits & ((uint64_t{1} << width) - 1);
}

Constant read_literal(Lexer& lexer) {
  if (lexer.ahead() == '0') {
    switch (lexer.ahead(1) | 0x20) {
      case 'x': return read_digits(lexer, 2, 16);
      case 'b': return read_digits(lexer, 2, 2);
      case 'f': return read_exact_float(lexer, Type::F32);
      case 'd': return read_exact_float(lexer, Type::F64);
      default: break;
    }
  }
  size_t digits = 0;
  uint64_t value = 0;
  for (; is(lexer.ahead(digits), kDigit); ++digits) value = value * 10 + (lexer.ahead(digits) - '0');
  const char next = lexer.ahead(digits);
  if (next == '.' || next == 'e' || next == 'E') return read_decimal_float(lexer);
  const bool is_octal = lexer.ahead() == '0' && digits > 1;
  if (is_octal || digits > 18 || next == 'U') return read_digits(lexer, 0, is_octal ? 8 : 10);
  lexer.advance(digits);
  return {Type::S64, value};
}

Constant finish_constant(Lexer& lexer, Constant first) {
  const char next = lexer.peek();
  if (next == ',' || next == ';' || next == ']' || next == '}') [[likely]]
    return first;
  return Evaluator(lexer).run(first);
}

Constant read_constant(Lexer& lexer) {
  const char next = lexer.peek();
  if (is(next, kDigit)) return finish_constant(lexer, read_literal(lexer));
  if (next == '-' && is(lexer.ahead(1), kDigit) && lexer.ahead(1) != '0') {
    lexer.advance();
    return finish_constant(lexer, negated(read_literal(lexer)));
  }
  return Evaluator(lexer).run(std::nullopt);
}

uint64_t read_integer(Lexer& lexer) {
  const Location at = lexer.location();
  const Constant value = read_constant(lexer);
  if (is_float(value.type)) fail(at, "expected an integer, found a floating-point number");
  return value.bits;
}

uint64_t read_count(Lexer& lexer, uint64_t most) {
  const Location at = lexer.location();
  if (!is(lexer.ahead(), kDigit)) {
    if (lexer.accept("WARP_SZ")) return kWarpSize;
    lexer.unexpected("an integer");
  }
  const Constant value = read_literal(lexer);
  if (is_float(value.type) || value.bits > most) fail(at, "expected an integer from 0 to {}", most);
  return value.bits;
}

}  // namespace warpsmith::ptx
