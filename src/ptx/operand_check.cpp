#include "ptx/operand_check.h"

#include <algorithm>
#include <bit>

#include "ptx/constant.h"
#include "ptx/describe.h"

namespace warpsmith::ptx {
namespace {

using Kind = OperandForm::Kind;

bool is_whole_number(Type type) { return is_integer(type) || kind_of(type) == TypeKind::Bits; }

bool is_matrix(const OperandRule& rule) { return rule.length >= OperandForm::Length::MatrixA; }

bool is_plain_register(const Operand& operand) {
  return operand.kind == OperandKind::Register && operand.value == 0 && !operand.negated;
}

bool literal_fits(Type literal, Type type) {
  if (!is_float(literal))
    return type == Type::Pred || (is_whole_number(type) && type != Type::U16x2 && type != Type::S16x2);
  return type == Type::F32 || type == Type::F64 || type == (literal == Type::F32 ? Type::B32 : Type::B64);
}

bool is_in_range(uint64_t bits, const OperandRule& rule) {
  if (rule.has(OperandForm::kPowerOfTwo) && !std::has_single_bit(bits)) return false;
  const auto value = static_cast<int64_t>(bits);
  if (rule.step == 0) return true;
  return value >= rule.least && (value <= rule.most || rule.most == UINT16_MAX) && (bits - rule.least) % rule.step == 0;
}

// How many parts of a register a video instruction works on at once.
unsigned video_lanes(Opcode opcode) {
  const char last = name_of(opcode).back();
  return last == '2' || last == '4' ? last - '0' : 1;
}

// For these ptxas extends a 32-bit register with zeros. Where the address must be in shared memory, only that word
// counts, and libcu++ relies on it.
bool widens_address(Opcode opcode) {
  using enum Opcode;
  constexpr Opcode kWidening[] = {CpAsync,  CpAsyncMbarrierArrive, Ldmatrix, Stmatrix, StAsync,
                                  RedAsync, TensormapReplace,      WmmaLoad, WmmaStore};
  return std::ranges::count(kWidening, opcode) != 0;
}

void convert(Operand& operand) {
  if (operand.kind != OperandKind::Immediate) return;
  operand.value = Constant{operand.declared, operand.value}.as(operand.type);
  operand.declared = Type::None;
}

}  // namespace

void OperandCheck::against(const Signatures& signatures) {
  for (const Range signature : signatures.of(instruction_.spelling)) {
    if (signature.count != operands_.size()) continue;
    const std::span<const OperandRule> rules = signatures.rules(signature);
    if (count_fitting(rules) != rules.size()) continue;
    for (size_t i = 0; i < rules.size(); ++i) commit(operands_[i], rules[i]);
    check_across_operands();
    return;
  }
  reject(signatures);
}

inline size_t OperandCheck::count_fitting(std::span<const OperandRule> rules) const {
  size_t i = 0;
  for (; i < rules.size(); ++i) {
    const Operand& operand = operands_[i];
    const OperandRule& rule = rules[i];
    const bool is_usual = is_plain_register(operand) && rule.takes_any_register(operand.declared);
    if (!is_usual && !fits(operand, rule)) break;
  }
  return i;
}

bool OperandCheck::fits(const Operand& operand, const OperandRule& rule) const {
  switch (rule.kind) {
    case Kind::Value: return value_fits(operand, rule);
    case Kind::Address: return operand.kind == OperandKind::Address;
    case Kind::Indexed: return indexed_fits(operand, rule);
    case Kind::Label: return operand.kind == OperandKind::Label;
    case Kind::Targets: return operand.kind == OperandKind::Targets;
  }
  return false;
}

bool OperandCheck::value_fits(const Operand& operand, const OperandRule& rule) const {
  if (operand.kind == OperandKind::Pair) {
    const Operand& first = elements(operand)[0];
    const Operand& second = elements(operand)[1];
    const bool second_fits = is_plain_register(second) ? second.declared == Type::Pred
                                                       : second.kind == OperandKind::Sink && first.kind != second.kind;
    OperandRule first_rule = rule;
    first_rule.flags &= ~(OperandForm::kPair | OperandForm::kPairOnly);
    return rule.has(OperandForm::kPair) && second_fits && value_fits(first, first_rule);
  }
  if (rule.has(OperandForm::kPairOnly)) return false;
  if (operand.kind == OperandKind::Vector) return operand.value == rule.count && vector_fits(elements(operand), rule);
  if (operand.kind == OperandKind::Sink) return rule.has(OperandForm::kSink) && rule.has(OperandForm::kWritten);
  return rule.count <= 1 && !is_matrix(rule) && scalar_fits(operand, rule, Place::Alone);
}

bool OperandCheck::scalar_fits(const Operand& operand, const OperandRule& rule, Place place) const {
  const bool is_source = !rule.has(OperandForm::kWritten);
  if (operand.kind == OperandKind::Sink) return !is_source || rule.has(OperandForm::kSink);
  if (rule.has(OperandForm::kSinkOnly)) return false;
  if (operand.kind == OperandKind::Immediate) {
    if (!is_source || rule.has(OperandForm::kNoImmediate)) return false;
    const bool is_untyped =
        place == Place::InVector && (rule.type == Type::B32 || (is_matrix(rule) && rule.type == Type::F16x2));
    return (is_untyped || literal_fits(operand.declared, rule.type)) && is_in_range(operand.value, rule);
  }
  if (rule.has(OperandForm::kImmediateOnly)) return false;
  if (operand.negated && !(is_source && (operand.declared == Type::Pred || rule.has(OperandForm::kNegatable)))) {
    return false;
  }
  switch (operand.kind) {
    case OperandKind::Register: return rule.takes_register(operand.declared) && selector_fits(operand, rule);
    case OperandKind::Special: return is_source && special_fits(operand, rule);
    case OperandKind::Variable:
    case OperandKind::Function: return rule.has(OperandForm::kSymbol) && place == Place::Alone;
    default: return false;
  }
}

// Registers in one vector have one size. Beyond that, ptxas lets integer registers stand for any type of their size,
// and takes a vector of mixed types as untyped.
bool OperandCheck::vector_fits(std::span<const Operand> items, const OperandRule& rule) const {
  Type common = Type::None;
  bool is_mixed = false;
  for (const Operand& item : items) {
    if (item.kind != OperandKind::Register) continue;
    if (common != Type::None && bits_of(common) != bits_of(item.declared)) return false;
    is_mixed |= common != Type::None && common != item.declared;
    common = item.declared;
  }
  OperandRule item_rule = rule;
  const bool is_untyped = is_mixed || (is_integer(common) && !is_matrix(rule));
  if (is_untyped && bits_of(common) == bits_of(rule.type)) item_rule.register_types = UINT64_MAX;
  return std::any_of(items.begin(), items.end(), [](const Operand& item) { return item.kind != OperandKind::Sink; }) &&
         std::all_of(items.begin(), items.end(),
                     [&](const Operand& item) { return scalar_fits(item, item_rule, Place::InVector); });
}

bool OperandCheck::selector_fits(const Operand& operand, const OperandRule& rule) const {
  const bool is_mask = rule.has(OperandForm::kWritten);
  if (!rule.has(OperandForm::kSelector)) return operand.value == 0;
  const Selector selector = operand.selector();
  const unsigned lanes = video_lanes(spelling_.opcode);
  if (selector.unit == Selector::Whole) return true;
  const unsigned parts = selector.unit == Selector::Bytes ? 4 : 2;
  const std::span<const uint8_t> digits(selector.digits.data(), selector.count);
  if (lanes == 1) return digits.size() == 1 && digits[0] < parts;
  if (parts != lanes) return false;
  if (is_mask) return digits[0] < parts && std::is_sorted(digits.begin(), digits.end(), std::greater_equal<>());
  return digits.size() == lanes && *std::max_element(digits.begin(), digits.end()) < 2 * parts;
}

bool OperandCheck::special_fits(const Operand& operand, const OperandRule& rule) const {
  if (!rule.has(OperandForm::kSpecial) || is_float(rule.type)) return false;
  // These were narrower in early PTX, and may still be read so.
  const bool was_narrower =
      operand.special() <= SpecialRegister::Nctaid || operand.special() == SpecialRegister::Gridid;
  return rule.takes_register(operand.declared) ||
         (was_narrower && is_whole_number(rule.type) && bits_of(rule.type) < bits_of(operand.declared));
}

bool OperandCheck::is_handle(const Operand& operand) const {
  if (operand.kind == OperandKind::Variable) return true;
  return is_plain_register(operand) && is_whole_number(operand.declared) && bits_of(operand.declared) == 64;
}

bool OperandCheck::indexed_fits(const Operand& operand, const OperandRule& rule) const {
  if (rule.count == 0) {
    if (operand.kind != OperandKind::Address || operand.value != 0) return false;
    return operand.base == AddressBase::Variable || bits_of(operand.declared) == 64;
  }
  if (operand.kind != OperandKind::Indexed) return false;
  const std::span<const Operand> items = elements(operand);
  const size_t handles = operand.has_sampler ? 2 : 1;
  if (operand.has_sampler && spelling_.opcode != Opcode::Tex && spelling_.opcode != Opcode::Tld4) return false;
  if (!is_handle(items[0]) || !is_handle(items[handles - 1])) return false;
  std::span<const Operand> coordinates = items.subspan(handles);
  // Any texture or surface takes four coordinates, and ignores those that it does not need.
  const bool is_padded = rule.length == OperandForm::Length::Coordinates && coordinates.size() == 4;
  if (coordinates.size() != rule.count && !is_padded) return false;
  if (has_layer(spelling_)) {
    OperandRule layer = rule;
    layer.type = Type::B32;
    layer.register_types = register_types_for(Type::B32, false);
    if (!scalar_fits(coordinates[0], layer, Place::Alone)) return false;
    coordinates = coordinates.subspan(1);
  }
  return vector_fits(coordinates, rule);
}

inline void OperandCheck::commit(Operand& operand, const OperandRule& rule) {
  if (operand.kind == OperandKind::Register) [[likely]] {
    operand.type = rule.type;
    operand.written = rule.has(OperandForm::kWritten);
  } else if (rule.kind == Kind::Value) {
    commit_value(operand, rule.type, rule);
  } else if (rule.kind == Kind::Address) {
    commit_address(operand, rule.space);
  } else if (rule.kind == Kind::Indexed) {
    commit_indexed(operand, rule);
  }
}

void OperandCheck::commit_value(Operand& operand, Type type, const OperandRule& rule) {
  if (operand.kind == OperandKind::Vector && operand.value == 1 && !is_matrix(rule)) operand = elements(operand)[0];
  operand.type = type;
  operand.written = rule.has(OperandForm::kWritten);
  operand.also_read = rule.has(OperandForm::kAlsoRead);
  switch (operand.kind) {
    case OperandKind::Immediate: return convert(operand);
    case OperandKind::Variable: return check_address_taken(operand);
    case OperandKind::Function:
      if (spelling_.opcode != Opcode::Mov) fail("only mov can take the address of a function");
      module_.functions[operand.id].address_taken = true;
      return;
    case OperandKind::Pair:
      commit_value(elements(operand)[0], type, rule);
      return commit_value(elements(operand)[1], Type::Pred, rule);
    case OperandKind::Vector:
      for (Operand& item : elements(operand)) commit_value(item, type, rule);
      return;
    default: return;
  }
}

void OperandCheck::commit_indexed(Operand& operand, const OperandRule& rule) {
  std::vector<Operand>& store = module_.storage.elements;
  if (operand.kind == OperandKind::Address) {
    const OperandKind kind = operand.base == AddressBase::Register ? OperandKind::Register : OperandKind::Variable;
    store.push_back({.kind = kind, .declared = operand.declared, .id = operand.id});
    operand = {.kind = OperandKind::Indexed, .id = static_cast<uint32_t>(store.size() - 1), .value = 1};
  }
  const size_t handles = operand.has_sampler ? 2 : 1;
  operand.type = rule.type;
  operand.value = handles + rule.count;
  const std::span<Operand> items = elements(operand);
  for (Operand& handle : items.first(handles)) {
    handle.type = Type::U64;
    if (handle.kind != OperandKind::Variable) continue;
    const Variable& variable = module_.variables[handle.id];
    if (rule.length == OperandForm::Length::Dimensions) {
      if (variable.space == Space::Param) fail("a tensor map needs a generic address: use cvta.param");
    } else if (kind_of(variable.type) != TypeKind::Opaque) {
      fail("'{}' is not a texture, sampler or surface", variable.name);
    }
  }
  for (size_t i = handles; i < items.size(); ++i) {
    commit_value(items[i], i == handles && has_layer(spelling_) ? Type::U32 : rule.type, rule);
  }
}

void OperandCheck::commit_address(Operand& operand, Space space) const {
  const bool is_wide = space == Space::Generic || space == Space::Global;
  operand.type = is_wide ? Type::U64 : Type::U32;
  if (operand.base == AddressBase::Variable) return check_access(module_.variables[operand.id], space);
  if (operand.base == AddressBase::None) {
    if (space != Space::Local) fail("only a .local address can be a bare constant");
  } else if (bits_of(operand.declared) == 64) {
    operand.type = Type::U64;
  } else if (is_wide && (bits_of(operand.declared) < 32 || !widens_address(spelling_.opcode))) {
    fail("a {} address needs a 64-bit register", name_of(space));
  }
}

void OperandCheck::check_access(const Variable& variable, Space space) const {
  const Space own = variable.space;
  const bool is_reachable = space == own || (space == Space::SharedCluster && own == Space::Shared) ||
                            (space == Space::Generic && own != Space::Const && own != Space::Param);
  if (!is_reachable || kind_of(variable.type) == TypeKind::Opaque) {
    if (space == Space::Param && own == space) return;  // a kernel loads the handles that it is given
    fail("'{}' cannot reach '{}', which is in .{}", spelling_.text, variable.name, name_of(own));
  }
  if (own != Space::Param) return;
  const bool is_store = spelling_.opcode == Opcode::St;
  if (is_store && variable.role == Variable::Role::Parameter) fail("'{}' is an input, and read-only", variable.name);
  if (!is_store && variable.role == Variable::Role::Result) fail("'{}' is a result, and write-only", variable.name);
  if (instruction_.guard != kNone && variable.role == Variable::Role::Plain) {
    fail("an access to the call parameter '{}' cannot be predicated", variable.name);
  }
}

void OperandCheck::check_address_taken(const Operand& operand) const {
  const Variable& variable = module_.variables[operand.id];
  if (variable.space == Space::Param && variable.role == Variable::Role::Plain) {
    fail("the call parameter '{}' has no address", variable.name);
  }
  if (variable.space == Space::Global && bits_of(operand.type) < 64) {
    fail("the address of '{}' needs 64 bits", variable.name);
  }
  const Space space = spelling_.space() == Space::SharedCluster ? Space::Shared : spelling_.space();
  if (space != Space::Generic && space != variable.space) {
    fail("'{}' cannot take '{}', which is in .{}", spelling_.text, variable.name, name_of(variable.space));
  }
}

inline void OperandCheck::check_across_operands() const {
  if (spelling_.opcode == Opcode::Vmad && operands_[3].negated && operands_[1].negated != operands_[2].negated) {
    fail("vmad may negate its product or its addend, but not both");
  }
  if (spelling_.opcode == Opcode::Createpolicy && operands_.size() == 2 && operands_[1].type == Type::F32 &&
      operands_[1].kind == OperandKind::Immediate && operands_[1].value - 1 >= std::bit_cast<uint32_t>(1.0F)) {
    fail("the fraction must be above 0 and at most 1");
  }
  if (spelling_.opcode == Opcode::CpAsync && operands_.size() > 3 && operands_[3].kind == OperandKind::Immediate &&
      operands_[3].type == Type::U32 && operands_[3].value > operands_[2].value) {
    fail("cp.async cannot read more bytes than it writes");
  }
}

void OperandCheck::as_sass() {
  const auto settle = [](Operand& operand, bool written) {
    operand.written = written;
    operand.type = operand.declared;
    if (operand.kind != OperandKind::Immediate) return;
    const bool is_short = operand.value <= UINT32_MAX || operand.value >= static_cast<uint64_t>(INT32_MIN);
    if (!is_float(operand.declared)) operand.type = is_short ? Type::B32 : Type::B64;
    convert(operand);
  };
  for (Operand& operand : operands_) {
    const bool written = &operand == operands_.data();
    settle(operand, written);
    if (operand.kind != OperandKind::Vector && operand.kind != OperandKind::Pair) continue;
    for (Operand& item : elements(operand)) settle(item, written);
    operand.type = elements(operand)[0].type;
  }
}

void OperandCheck::as_call_list(Range formals, bool written) {
  const char* role = written ? "result" : "argument";
  // A last array of unknown size holds the variable arguments, if there are any.
  const bool is_variadic = formals.count != 0 && module_.variables[formals[formals.count - 1]].size == 0;
  if (operands_.size() != formals.count && !(is_variadic && operands_.size() + 1 == formals.count)) {
    fail("the callee has {} {}{}, not {}", formals.count, role, formals.count == 1 ? "" : "s", operands_.size());
  }
  for (uint32_t i = 0; i < operands_.size(); ++i) {
    Operand& operand = operands_[i];
    const Variable& formal = module_.variables[formals[i]];
    OperandRule rule{{.flags = static_cast<uint16_t>(written ? OperandForm::kWritten | OperandForm::kSink : 0)}};
    rule.type = formal.type;
    rule.count = formal.vector > 1 ? formal.vector : 0;
    rule.register_types = register_types_for(formal.type, false);
    bool matches = false;
    if (operand.kind == OperandKind::Variable) {
      const Variable& actual = module_.variables[operand.id];
      matches = actual.space == Space::Param && operand.value == 0 && actual.is_array == formal.is_array &&
                (formal.is_array ? formal.size == 0 || formal.size == actual.size : rule.takes_register(actual.type));
      matches &= !written || actual.role == Variable::Role::Plain;
      operand.type = formal.type;
      operand.written = written;
    } else if (!formal.is_array || operand.kind == OperandKind::Sink) {
      matches =
          value_fits(operand, rule) || (operand.kind == OperandKind::Immediate && !written && formal.type == Type::B32);
      if (matches) commit_value(operand, formal.type, rule);
    }
    if (!matches) fail("{} {} is {}, which does not match the callee's", role, i + 1, describe(module_, operand));
  }
}

void OperandCheck::reject(const Signatures& signatures) const {
  const OperandRule* nearest = nullptr;
  size_t furthest = 0;
  uint32_t least = UINT32_MAX;
  uint32_t most = 0;
  for (const Range signature : signatures.of(instruction_.spelling)) {
    least = std::min(least, signature.count);
    most = std::max(most, signature.count);
    if (signature.count != operands_.size()) continue;
    const size_t fitting = count_fitting(signatures.rules(signature));
    if (nearest != nullptr && fitting <= furthest) continue;
    furthest = fitting;
    nearest = &signatures.rules(signature)[fitting];
  }
  if (nearest != nullptr) {
    fail("operand {} of '{}' must be {}, not {}", furthest + 1, spelling_.text, describe(*nearest),
         describe(module_, operands_[furthest]));
  }
  if (least != most) fail("'{}' takes {} to {} operands, not {}", spelling_.text, least, most, operands_.size());
  fail("'{}' takes {} operand{}, not {}", spelling_.text, most, most == 1 ? "" : "s", operands_.size());
}

}  // namespace warpsmith::ptx
