// What ops.def declares of each operation.
#pragma once

#include <span>
#include <string_view>

#include "ir/attributes.h"
#include "ir/effects.h"

namespace warpsmith::ir {

enum class Op : uint8_t {
#define SECTION(title)
#define OP(name, ...) name,
#include "ir/ops.def"
};

enum class Kind : uint8_t {
  Leaf,  // lies in no block, and equal ones are one value
  Plumbing,
  Query,    // reads a special register
  Address,  // an address that is known only later
  // The optimiser knows what these two compute. They are pure, and have one result and at most three operands.
  Integer,
  Float,
  // These two have Attributes, and operands in groups.
  Access,
  Intrinsic,
  Marker,  // makes no code
  Call,
  Terminator,  // ends a block that has no successor
};

enum class Property : uint8_t { Commutes, WorksUpward, Bitwise, Free, CrossesBlocks };
using Properties = EnumSet<Property>;

struct OpTraits {
  static constexpr Properties kPlain{};
  static constexpr Properties kCommutes = Property::Commutes;
  // The low word of its result needs only the low words of its operands.
  static constexpr Properties kWorksUpward = Property::WorksUpward;
  static constexpr Properties kBitwise = Property::Bitwise;
  // It only names registers anew.
  static constexpr Properties kFree = Property::Free;
  // Outside shared memory, it can show in what order the blocks of a grid run.
  static constexpr Properties kCrossesBlocks = Property::CrossesBlocks;

  struct Row {
    Kind kind;
    Properties properties;
  };
  static constexpr Row kRows[] = {
#define SECTION(title)
#define OP(name, text, kind, properties, ...) {Kind::kind, properties},
#include "ir/ops.def"
  };
};

constexpr size_t kOpCount = std::size(OpTraits::kRows);

constexpr Kind kind_of(Op op) { return OpTraits::kRows[static_cast<size_t>(op)].kind; }
constexpr bool has(Op op, Property property) {
  return OpTraits::kRows[static_cast<size_t>(op)].properties.has(property);
}

template <Kind... kKinds>
constexpr bool is_kind(Op op) {
  return (EnumSet<Kind, uint16_t>(kKinds) | ...).has(kind_of(op));
}
constexpr bool is_leaf(Op op) { return kind_of(op) == Kind::Leaf; }
constexpr bool is_intrinsic(Op op) { return kind_of(op) == Kind::Intrinsic; }
constexpr bool is_arithmetic(Op op) { return is_kind<Kind::Integer, Kind::Float>(op); }
constexpr bool has_attributes(Op op) { return is_kind<Kind::Access, Kind::Intrinsic>(op); }
// The optimiser knows its effects, but not how its results follow from its operands.
constexpr bool is_opaque(Op op) {
  return is_kind<Kind::Access, Kind::Intrinsic, Kind::Marker, Kind::Call, Kind::Terminator>(op);
}

// A group of operands or results. ops.def writes it as `name:type`, followed by `?` if it may be left out, `*` or `+`
// for a list that may or may not be empty, or `{2}` for a pair.
struct Slot {
  enum Accepts : uint8_t {
    Pred,
    B32,
    B64,
    Int,  // either of those two
    Any,
    T,     // the type of the result
    Same,  // the type of the first operand
    Imm,   // a constant B32
    // Addresses that can take in a constant offset.
    Addr,  // in the space of the `space` attribute
    Shared,
    Global,
  };
  Accepts accepts = Any;
  uint8_t least = 1, most = 1;

  constexpr bool is_address() const { return accepts == Addr || accepts == Shared || accepts == Global; }
};
constexpr size_t kMaxGroups = 6;
constexpr uint8_t kLongestGroup = 255;

std::string_view name_of(Op op);
std::span<const Slot> operand_slots(Op op);
std::span<const Slot> result_slots(Op op);
// Whether ops.def lists this word among the operation's attributes.
bool takes_attribute(Op op, std::string_view word);

struct Declared {
  Effects effects;
  Syncs sync;
};
// As the table has them.
Declared declared_effects(Op op);
// With what the attributes add or take away.
Declared effects_of(Op op, const Attributes& attributes);

// The memory that an address in a space may lead to.
States state_of(Space space);

}  // namespace warpsmith::ir
