// The words of PTX as enums.
#pragma once

#include <cstdint>
#include <string_view>

namespace warpsmith::ptx {

enum class Opcode : uint8_t {
#define OPCODE(name, text) name,
#include "ptx/opcodes.def"
#undef OPCODE
};

// Every word that may follow an opcode, those of the enums below included.
enum class Modifier : uint16_t {
#define MODIFIER(name, text) name,
#include "ptx/modifiers.def"
};
inline constexpr size_t kModifierCount = static_cast<size_t>(Modifier::Shape) + 1;

enum class Type : uint8_t {
  None,
#define MODIFIER(name, text)
#define TYPE(name, text, kind, bits) name,
#include "ptx/modifiers.def"
};

// .shared::cta is Shared. .param::entry and .param::func are Param.
enum class Space : uint8_t { Generic, Const, Global, Local, Param, Shared, SharedCluster, Reg, Tex };
enum class Rounding : uint8_t { None, Rn, Rz, Rm, Rp, Rna, Rni, Rzi, Rmi, Rpi };
// The unsigned names .lo, .ls, .hi and .hs arrive as Lt, Le, Gt and Ge: the type tells the sign.
enum class Comparison : uint8_t { None, Eq, Ne, Lt, Le, Gt, Ge, Equ, Neu, Ltu, Leu, Gtu, Geu, Num, Nan };
enum class BooleanOp : uint8_t { None, And, Or, Xor };
enum class Scope : uint8_t { None, Cta, Cluster, Gpu, Sys };  // membar's .gl is Gpu
enum class Semantics : uint8_t { None, Weak, Volatile, Relaxed, Acquire, Release, AcqRel, Sc };

enum class SpecialRegister : uint8_t {
#define SPECIAL(name, text, type, form, version, target) name,
#include "ptx/special_registers.def"
#undef SPECIAL
};

enum class TypeKind : uint8_t { None, Predicate, Bits, Unsigned, Signed, Float, Opaque };

struct TypeTraits {
  TypeKind kind;
  uint8_t bits;
};

inline constexpr TypeTraits kTypeTraits[] = {
    {TypeKind::None, 0},
#define MODIFIER(name, text)
#define TYPE(name, text, kind, bits) {TypeKind::kind, bits},
#include "ptx/modifiers.def"
};

constexpr TypeKind kind_of(Type type) { return kTypeTraits[static_cast<size_t>(type)].kind; }
constexpr unsigned bits_of(Type type) { return kTypeTraits[static_cast<size_t>(type)].bits; }  // .f16x2 has 32
constexpr unsigned bytes_of(Type type) { return bits_of(type) / 8; }
constexpr bool is_signed(Type type) { return kind_of(type) == TypeKind::Signed; }
constexpr bool is_float(Type type) { return kind_of(type) == TypeKind::Float; }
constexpr bool is_integer(Type type) { return is_signed(type) || kind_of(type) == TypeKind::Unsigned; }

// The words as PTX writes them, without a leading dot.
std::string_view name_of(Opcode opcode);
std::string_view name_of(Modifier modifier);
std::string_view name_of(Type type);
std::string_view name_of(Space space);
std::string_view name_of(SpecialRegister special);

}  // namespace warpsmith::ptx
