// A PTX module after parsing, name resolution and type checking. Names point into the parsed text, which must outlive
// the module.
#pragma once

#include <array>
#include <cstdint>
#include <forward_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/keywords.h"
#include "ptx/spelling.h"
#include "ptx/target.h"
#include "support/error.h"

namespace warpsmith::ptx {

// Each id is an index.
using VariableId = uint32_t;  // Module::variables
using FunctionId = uint32_t;  // Module::functions
using SpellingId = uint32_t;  // Module::spellings
using LocId = uint32_t;       // Module::locs
using RegisterId = uint32_t;  // Function::registers
using LabelId = uint32_t;     // Function::labels
inline constexpr uint32_t kNone = UINT32_MAX;

// Consecutive ids.
struct Range {
  uint32_t first = 0;
  uint32_t count = 0;

  uint32_t operator[](uint32_t i) const { return first + i; }
  bool contains(uint32_t id) const { return id - first < count; }
  template <typename Array>
  auto of(Array& array) const {
    return std::span(array.data() + first, count);
  }
};

enum class OperandKind : uint8_t {
  Register,   // id; value holds a video selector, if any
  Immediate,  // value: the bits as `type`, zero-extended
  Special,    // special(); value: the component (x is 0) or the number in %envreg3 and %pm3
  Variable,   // The address of variable id in its own space, plus value. As an argument of call: that .param variable
  Function,   // id
  Address,    // [base + value]; see Operand::base
  Indexed,    // [handle, {sampler,} coordinates...] of a tensor, texture or surface; elements() are these, flat
  Vector,     // {a, b, _}, a whole vector register or %tid, or (a, b) in a call; see elements()
  Pair,       // a|b; see elements()
  Label,      // id
  Targets,    // id in Function::targets: the last operand of brx.idx or of an indirect call
  Sink,       // _
};

enum class AddressBase : uint8_t { None, Register, Variable };

// The byte or half-word choice of a video instruction: .b3210 is {Bytes, 4, {3, 2, 1, 0}}.
struct Selector {
  enum Unit : uint8_t { Whole, Bytes, Halves } unit = Whole;
  uint8_t count = 0;
  std::array<uint8_t, 4> digits{};  // in written order
};

struct Operand {
  OperandKind kind = OperandKind::Sink;
  // What the instruction reads or writes here. For a Vector, that of its elements. For an Address, U32 or U64: the
  // width of its base register, else that of an address in its space.
  Type type = Type::None;
  // The declared type of a Register, a Special or an Address's base register. It may be wider than `type` in ld, st
  // and cvt: a source is then cut short, and a destination extended as `type`'s sign says.
  Type declared = Type::None;
  AddressBase base : 2;          // what an Address's id names; GCC 12 cannot give an enum bit-field a default
  bool written : 1 = false;      // set on a Vector or Pair and on its elements
  bool also_read : 1 = false;    // wgmma's accumulator
  bool negated : 1 = false;      // !p, or -a in vmad and sass
  bool absolute : 1 = false;     // |a| in sass
  bool has_sampler : 1 = false;  // Indexed
  bool inverted : 1 = false;     // ~a in sass
  uint32_t id = 0;
  uint64_t value = 0;

  int64_t offset() const { return static_cast<int64_t>(value); }
  SpecialRegister special() const { return static_cast<SpecialRegister>(id); }
  Selector selector() const {
    const auto byte = [this](int i) { return static_cast<uint8_t>(value >> (8 * i)); };
    return {static_cast<Selector::Unit>(byte(0)), byte(1), {byte(2), byte(3), byte(4), byte(5)}};
  }
};
static_assert(sizeof(Operand) == 16);

// Operands are as written, so optional ones may be absent. Two exceptions: `{a}` arrives as plain `a` unless the
// instruction takes a matrix fragment there, and call always has (Vector of results, Function or Register, Vector of
// arguments), then Targets if it is indirect.
struct Instruction {
  SpellingId spelling = 0;
  uint32_t first_operand = 0;
  RegisterId guard = kNone;
  uint32_t line = 0;  // in the PTX text
  LocId loc = kNone;  // the .loc in force
  uint8_t operand_count = 0;
  bool guard_negated = false;
  uint16_t column = 0;

  Location location() const { return {line, column}; }
};
static_assert(sizeof(Instruction) == 24);

enum class Linkage : uint8_t { Internal, Extern, Visible, Weak, Common };

// An address inside an initialiser. The bytes that it covers are zero in Variable::bytes.
struct Relocation {
  uint64_t offset = 0;  // in the variable being initialised
  int64_t addend = 0;
  uint32_t target = 0;  // a VariableId, or a FunctionId if is_function
  bool is_function = false;
  bool generic = false;    // generic(x): the generic address rather than the one in x's own space
  uint8_t size = 0;        // bytes written: 4 or 8, or 1 under a mask
  uint8_t first_byte = 0;  // the byte of the address that a mask picks: 0xFF00(x) is 1
};

// A variable in any state space, or a parameter.
struct Variable {
  enum class Role : uint8_t { Plain, Parameter, Result };

  std::string_view name;  // unique only within its scope
  Location location;
  Space space = Space::Global;  // Reg only for a parameter or result
  Linkage linkage = Linkage::Internal;
  Role role = Role::Plain;
  Type type = Type::None;  // of one scalar
  uint8_t vector = 1;
  bool is_array = false;
  bool managed = false;
  std::optional<std::array<uint64_t, 2>> unified;  // the identifier in .attribute(.unified(...))
  bool is_pointer = false;                         // a parameter's .ptr
  Space pointee_space = Space::Generic;            // ... its state space
  Type pointee_image = Type::None;                 // ... or its .texref, .samplerref or .surfref
  uint32_t pointee_alignment = 0;                  // ... and its .align
  uint32_t alignment = 1;
  uint64_t size = 0;                  // in bytes; 0 for an array of unknown size
  FunctionId owner = kNone;           // kNone at module scope
  RegisterId first_register = kNone;  // in Space::Reg: the first of `vector` registers
  bool initialised = false;
  std::vector<uint8_t> bytes;  // the initialiser; it may be shorter than `size`, and the rest is zero
  std::vector<Relocation> relocations;
  std::vector<std::pair<std::string_view, std::string_view>> fields;  // a texture's, sampler's or surface's initialiser
};

struct Label {
  std::string_view name;
  uint32_t instruction = 0;  // the index of the instruction after it, which may be instructions.size()
};

// What an indirect branch or call may reach.
struct Targets {
  enum class Kind : uint8_t { Labels, Functions, Prototype };

  Kind kind = Kind::Labels;
  std::vector<uint32_t> ids;  // LabelIds of .branchtargets, or FunctionIds of .calltargets or of a call table
  Range parameters, results;  // VariableIds: the prototype's, or those of the first function
  bool noreturn = false;
};

struct Pragma {
  std::string_view text;     // without its quotes
  uint32_t instruction = 0;  // the index of the instruction after it; kNone if it covers a whole function or module
};

// Registers declared together: `name`, or `name<count>`. Each element of a vector is a register of its own.
struct RegisterGroup {
  std::string_view name;
  RegisterId first = 0;
  uint32_t count = 1;
  Type type = Type::None;
  uint8_t vector = 1;
  bool numbered = false;
};

using Dimensions = std::array<uint32_t, 3>;  // omitted ones are 1

struct Function {
  std::string_view name;
  Location location;
  Linkage linkage = Linkage::Internal;
  bool is_entry = false;
  bool defined = false;        // it has a body
  bool address_taken = false;  // named other than as the callee of a direct call
  bool noreturn = false;
  bool unified = false;
  FunctionId alias_of = kNone;
  Range parameters, results;  // VariableIds
  Range locals;               // VariableIds of everything declared in the body, the parameters of prototypes included

  std::optional<uint32_t> maxnreg, minnctapersm, maxnctapersm, maxclusterrank;
  std::optional<Dimensions> maxntid, reqntid, reqnctapercluster;
  bool explicitcluster = false;
  bool blocksareclusters = false;

  std::span<const Instruction> instructions;
  std::span<const Type> registers;  // each register's declared type
  std::span<const Label> labels;    // in order of position
  std::span<const RegisterGroup> register_groups;
  std::span<const Operand> all_operands, all_elements;
  std::vector<Targets> targets;
  std::vector<Pragma> pragmas;

  std::span<const Operand> operands(const Instruction& instruction) const {
    return all_operands.subspan(instruction.first_operand, instruction.operand_count);
  }
  // Of a Vector, a Pair or an Indexed operand.
  std::span<const Operand> elements(const Operand& operand) const {
    return all_elements.subspan(operand.id, operand.value);
  }
  std::string register_name(RegisterId id) const;
};

struct SourcePosition {
  uint32_t file = 0;  // SourceFile::index
  uint32_t line = 0;
  uint32_t column = 0;

  friend bool operator==(const SourcePosition&, const SourcePosition&) = default;
};

// One .loc directive.
struct Loc {
  SourcePosition position;
  SourcePosition inlined_at;       // meaningful if function_name is not empty
  std::string_view function_name;  // a label in the .debug_str section
  uint32_t function_name_offset = 0;
};

struct SourceFile {
  uint32_t index = 0;
  std::string name;  // with escapes resolved
  uint64_t timestamp = 0;
  uint64_t size = 0;
};

// A .section directive, not interpreted.
struct DebugSection {
  std::string_view name;  // ".debug_str"
  std::string_view body;  // between the braces
};

struct Target {
  uint32_t sm = 90;
  bool specific = false;  // the "a" of sm_90a
  bool debug = false;
  bool texmode_independent = false;
  Location location;

  Level level() const { return {.sm = static_cast<uint8_t>(sm), .specific = specific}; }
};

struct Module {
  Module() = default;
  Module(Module&&) = default;  // not copyable: functions point into `storage`
  Module& operator=(Module&&) = default;

  uint32_t version = 90;  // ten times the major version, plus the minor
  Target target;
  uint32_t address_size = 64;
  std::optional<Location> other_convention;  // the first function or prototype with .abi_preserve
  std::vector<Variable> variables;
  std::vector<VariableId> module_locals;  // .local at module scope, as PTX before 3.0 allows
  std::vector<Function> functions;        // in order of first declaration
  std::vector<Spelling> spellings;
  std::vector<Loc> locs;
  std::vector<SourceFile> files;
  std::vector<DebugSection> sections;
  std::vector<Pragma> pragmas;
  std::vector<Warning> warnings;

  const Spelling& spelling(const Instruction& instruction) const { return spellings[instruction.spelling]; }

  // Empty and 0 where no .loc is in force.
  struct SourceLine {
    std::string_view file;
    uint32_t line = 0;
  };
  SourceLine source_line(SourcePosition position) const;
  SourceLine source_line(const Instruction& instruction) const { return source_line(loc_of(instruction).position); }
  Loc loc_of(const Instruction& instruction) const;

  // The arrays behind every function's spans.
  struct Storage {
    std::vector<Instruction> instructions;
    std::vector<Operand> operands, elements;
    std::vector<Type> registers;
    std::vector<Label> labels;
    std::vector<RegisterGroup> register_groups;
    std::forward_list<std::string> names;  // the few that the text does not hold in one piece
  } storage;
};

}  // namespace warpsmith::ptx
