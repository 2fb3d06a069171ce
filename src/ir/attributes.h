// The constant parts of an instruction. Those of the core operations are packed into Inst::attribute. An access or an
// intrinsic has a record of Attributes, of which ops.def lists the fields that it uses.
#pragma once

#include <bit>
#include <cstdint>

#include "ir/enum_set.h"

namespace warpsmith::ir {

// A narrower value lives in the low bits of a B32, and the other bits may hold anything.
enum class Type : uint8_t { Void, Pred, B32, B64 };

constexpr unsigned bits_of(Type type) { return type == Type::B64 ? 64 : type == Type::B32 ? 32 : 1; }
constexpr uint64_t mask_of(Type type) { return ~uint64_t{0} >> (64 - bits_of(type)); }

enum class Format : uint8_t {
#define FORMAT(name, text, kind, bits) name,
#include "ir/formats.def"
#undef FORMAT
};

struct FormatTraits {
  enum Kind : uint8_t { Float, Unsigned, Signed } kind;
  uint8_t bits;
};
inline constexpr FormatTraits kFormatTraits[] = {
#define FORMAT(name, text, kind, bits) {FormatTraits::kind, bits},
#include "ir/formats.def"
#undef FORMAT
};

constexpr unsigned bits_of(Format format) { return kFormatTraits[static_cast<unsigned>(format)].bits; }
constexpr bool is_float(Format format) {
  return kFormatTraits[static_cast<unsigned>(format)].kind == FormatTraits::Float;
}
constexpr bool is_signed(Format format) {
  return kFormatTraits[static_cast<unsigned>(format)].kind == FormatTraits::Signed;
}
constexpr bool is_f32_or_f64(Format format) { return format == Format::F32 || format == Format::F64; }

// A comparison, as the set of outcomes for which it holds.
namespace relation {
constexpr uint8_t kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8;
constexpr uint8_t kSigned = 8;  // for integers, which are never unordered
constexpr uint8_t kNotEqual = kLess | kGreater;
constexpr uint8_t swapped(uint8_t of) { return (of & ~kNotEqual) | (of & kLess) << 2 | (of & kGreater) >> 2; }
}  // namespace relation

enum class Rounding : uint8_t { Nearest, Zero, Down, Up };

enum class Space : uint8_t { Generic, Global, Shared, SharedCluster, Local, Const, Param };

// Whether an address in it may lead off the chip.
constexpr bool may_be_global(Space space) { return space == Space::Generic || space == Space::Global; }
// An address in Param is an offset in bank 0.
constexpr Type address_type(Space space) { return may_be_global(space) ? Type::B64 : Type::B32; }
constexpr bool is_constant_bank(Space space) { return space == Space::Const || space == Space::Param; }
constexpr bool same_memory(Space a, Space b) {
  return (a == Space::SharedCluster ? Space::Shared : a) == (b == Space::SharedCluster ? Space::Shared : b);
}

// What Inst::attribute holds for the core operations.

template <typename T>
constexpr uint32_t to_attribute(T attribute) {
  return std::bit_cast<uint32_t>(attribute);
}

struct FloatMode {
  Format format = Format::F32;
  Rounding rounding = Rounding::Nearest;
  uint8_t relation = 0;  // FCompare
  bool ftz : 1 = false;
  bool saturate : 1 = false;
  bool may_fuse : 1 = false;   // an add or multiply written without a rounding mode
  bool keeps_nan : 1 = false;  // FMin, FMax
  int8_t scale : 4 = 0;        // FMul of F32: a power of two, from -3 to 3, applied before rounding
};

struct BankAddress {
  uint16_t offset;
  uint16_t bank;
};

enum class Special : uint8_t {
#define SPECIAL(name, text, components, varies) name,
#include "ir/specials.def"
#undef SPECIAL
};

enum class Varies : uint8_t { Thread, Block, Time };
inline constexpr Varies kSpecialVaries[] = {
#define SPECIAL(name, text, components, varies) Varies::varies,
#include "ir/specials.def"
#undef SPECIAL
};

struct SpecialId {
  Special special;
  uint8_t component = 0;
  uint16_t passive = false;  // a probe reads it, so no thread waits for it to change

  constexpr Varies varies() const { return kSpecialVaries[static_cast<unsigned>(special)]; }
};

// With `in_bank`, the symbol names a place in a bank, and the word is read from there.
struct SymbolId {
  uint32_t index : 31;
  uint32_t in_bank : 1;
};

struct Callee {
  // Into the kernel's functions. For an external one, the offset of its address in bank 4, or in an object its symbol.
  uint32_t index : 27;
  uint32_t external : 1;
  uint32_t indirect : 1;  // its address is the first two operands
  uint32_t never_returns : 1;
  uint32_t of_driver : 1;      // printf and its like, which have no dealings with the program's other threads
  uint32_t computes_only : 1;  // it touches no state
};

// How an address came to be.
struct PointerMark {
  static constexpr uint32_t kVariable = 0, kToGeneric = 1, kFromGeneric = 2, kRemote = 3;

  constexpr PointerMark(uint32_t way, Space in, uint32_t of = 0)
      : how(way), space(static_cast<uint32_t>(in)), variable(of) {}

  uint32_t how : 2;
  uint32_t space : 3;
  uint32_t variable : 27;
};

// What accesses and intrinsics have.

enum class Ordering : uint8_t { Weak, Volatile, Relaxed, Acquire, Release, AcquireRelease, Sequential };

constexpr bool acquires(Ordering of) {
  return of == Ordering::Acquire || of == Ordering::AcquireRelease || of == Ordering::Sequential;
}
constexpr bool releases(Ordering of) {
  return of == Ordering::Release || of == Ordering::AcquireRelease || of == Ordering::Sequential;
}

// The threads with which an operation is coherent. A weak access may name one too, to go past the nearer caches.
enum class Scope : uint8_t { None, Block, Cluster, Gpu, System };

// How soon L1 gives up what an access brings in.
enum class Eviction : uint8_t { Normal, First, Last, Unchanged, NoAllocate, LastUse };

// How two values are combined.
enum class Reduction : uint8_t { None, Exchange, Add, Min, Max, Increment, Decrement, And, Or, Xor };

enum class Geometry : uint8_t { None, Line, Plane, Volume, LineArray, PlaneArray, Cube, CubeArray };

// The variants of the few operations that have some.
// clang-format off
enum class Mode : uint8_t {
  None,
  Up, Down, Butterfly, Index,                                                // Shuffle
  All, Any, Same,                                                            // Vote
  Forward, Backward, ReplicateByte, ClampLeft, ClampRight, ReplicateHalf,    // Rearrange
  Trap, Zero, Clamp,                                                         // what a surface does out of range
};
// clang-format on

enum class Flag : uint8_t {
#define FLAG(name, text, meaning) name,
#include "ir/flags.def"
#undef FLAG
};
using Flags = EnumSet<Flag, uint64_t>;

constexpr Flags flag_if(bool condition, Flag flag) { return condition ? flag : Flags(); }

// Of an MMA: A is m by k, and B is k by n.
struct Shape {
  uint16_t m = 0, n = 0, k = 0;

  friend bool operator==(Shape, Shape) = default;
};

struct Attributes {
  Space space = Space::Generic;   // of its address, or of a copy's destination
  Space source = Space::Generic;  // of a copy
  uint8_t bytes = 0;              // that each thread moves
  Ordering ordering = Ordering::Weak;
  Scope scope = Scope::None;
  Eviction eviction = Eviction::Normal;
  uint16_t prefetch = 0;  // bytes that it brings into L2
  Reduction reduction = Reduction::None;
  Format type = Format::None;  // of its result, or of all its operands
  Format from = Format::None;  // of a conversion's source
  Format a = Format::None, b = Format::None, c = Format::None;
  Rounding rounding = Rounding::Nearest;
  uint8_t relation = 0;
  Mode mode = Mode::None;
  Geometry geometry = Geometry::None;
  uint8_t rank = 0;       // of a tensor
  uint8_t component = 0;  // of a texel, or of an image's size
  Shape shape;
  Flags flags;

  constexpr bool has(Flag flag) const { return flags.has(flag); }
  friend bool operator==(const Attributes&, const Attributes&) = default;
};

}  // namespace warpsmith::ir
