// The SSA form that the optimiser works on. It knows PTX's meaning, and nothing of a target's instructions.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/effects.h"
#include "support/id_vector.h"
#include "support/small_vector.h"

namespace warpsmith::ptx {
struct Spelling;
}

namespace warpsmith::ir {

// An instruction, and its first result. Its other results take the ids that follow.
enum class Value : uint32_t { None };
constexpr Value result(Value instruction, uint32_t number) { return Value{index_of(instruction) + number}; }

using BlockId = uint32_t;  // an index into Function::blocks
constexpr BlockId kNoBlock = UINT32_MAX;

enum class Type : uint8_t { Void, Pred, B32, B64 };

enum class Op : uint8_t {
#define OP(name, commutes) name,
#include "ir/ops.def"
#undef OP
};

// A comparison, as the set of outcomes for which it holds.
namespace relation {
constexpr uint8_t kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8;
constexpr uint8_t kSigned = 8;  // for integers, which are never unordered
constexpr uint8_t kNotEqual = kLess | kGreater;
constexpr uint8_t swapped(uint8_t of) { return (of & ~kNotEqual) | (of & kLess) << 2 | (of & kGreater) >> 2; }
}  // namespace relation

enum class Format : uint8_t { F32, F64, F16, F16x2, Bf16, Bf16x2 };
enum class Rounding : uint8_t { Nearest, Zero, Down, Up };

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

struct SpecialId {
  uint8_t special;  // a ptx::SpecialRegister
  uint8_t component;
  bool uniform;
  bool passive = false;  // a probe reads it, so no thread waits for it to change
};

// Of Op::Symbol. With `in_bank`, the symbol names a place in a bank, and the word is read from there.
struct SymbolId {
  uint32_t index : 31;
  uint32_t in_bank : 1;
};

constexpr uint32_t kLinkBytes = 16;  // between a dynamic stack and a call's arguments, to keep the stack pointer

struct Callee {
  // Into the kernel's functions. For an external one, the offset of its address in bank 4, or in an object its symbol.
  uint32_t index : 27;
  uint32_t external : 1;
  uint32_t indirect : 1;  // its address is the first two operands
  uint32_t never_returns : 1;
  uint32_t of_driver : 1;      // printf and its like, which have no dealings with the program's other threads
  uint32_t computes_only : 1;  // it touches no state
};

template <typename T>
constexpr uint32_t to_attribute(T attribute) {
  return std::bit_cast<uint32_t>(attribute);
}

struct Inst {
  Op op = Op::Undef;
  Type type = Type::Void;
  uint8_t results = 1;
  bool pooled = false;  // args holds {first, count} in Function::pool
  uint32_t attribute = 0;
  std::array<Value, 3> args{};
  Value guard = Value::None;  // Only on an operation with effects. Where it is false the results are undefined
  BlockId block = kNoBlock;
  uint32_t origin = 0;  // the PTX instruction, as an index into the module's

  template <typename T>
  T as() const {
    return std::bit_cast<T>(attribute);
  }
  uint64_t bits() const { return attribute | uint64_t{index_of(args[2])} << 32; }
};
static_assert(sizeof(Inst) == 32);

enum class Space : uint8_t { Generic, Global, Shared, SharedCluster, Local, Const, Param };

// Addresses in Generic and Global are B64, and the others B32. One in Param is an offset in bank 0.
constexpr Type address_type(Space space) { return space <= Space::Global ? Type::B64 : Type::B32; }

constexpr bool same_memory(Space a, Space b) {
  return (a == Space::SharedCluster ? Space::Shared : a) == (b == Space::SharedCluster ? Space::Shared : b);
}

// How an address came to be.
struct PointerMark {
  static constexpr uint32_t kVariable = 0, kToGeneric = 1, kFromGeneric = 2, kRemote = 3;

  constexpr PointerMark(uint32_t way, Space in, uint32_t of = 0)
      : how(way), space(static_cast<uint32_t>(in)), variable(of) {}

  uint32_t how : 2;
  uint32_t space : 3;
  uint32_t variable : 27;
};

// How soon the caches give up what an access brings in.
enum class Eviction : uint8_t { AsWritten, First, NotLast, Unallocated, Normal, FirstFromL2 };

// What a Load, Store or Intrinsic is. Equal operations share one record.
struct Operation {
  const ptx::Spelling* spelling = nullptr;  // null for a plain access that the compiler made
  Effects effects;

  Space space = Space::Generic;  // Load and Store
  uint8_t bytes = 0;
  bool sign_extends = false;  // a load of under a word; others extend with zeros
  Eviction eviction = Eviction::AsWritten;
  uint8_t sync = 0;  // one of ir::sync

  // Intrinsic: how many values each PTX source operand and each destination gave, in written order.
  SmallVector<uint8_t, 12> inputs;
  SmallVector<uint8_t, 2> outputs;
  uint16_t addresses = 0;  // a bit for each input group that is an [address]
};

struct Block {
  std::vector<Value> phis;
  std::vector<Value> body;
  std::vector<BlockId> predecessors;
  SmallVector<BlockId, 2> successors;  // with two, the first is taken if `condition` holds
  Value condition = Value::None;
  uint32_t origin = 0;     // of the branch
  bool no_unroll = false;  // it heads a loop that asked to be left alone

  // The rest is kept by order_blocks().
  BlockId dominator = kNoBlock;
  uint32_t dominator_in = 0, dominator_out = 0;
  BlockId loop = kNoBlock;        // the header of the innermost loop around it, itself included
  BlockId outer_loop = kNoBlock;  // for a header: the header of the next loop out
  BlockId loop_end = 0;           // for a header: the loop is the blocks from here up to, not including, loop_end
  uint32_t depth = 0;             // of loops
  bool doomed = false;            // every path from it traps, and waits for no other thread on the way
  bool cold = false;              // it leads only to a trap, or calls a slow path
};

struct Function {
  std::string name;
  bool is_kernel = false;
  bool exported = false;  // other objects may call it
  bool recursive = false;
  bool slow_path = false;      // the rare case of an expansion
  bool irreducible = false;    // kept by order_blocks()
  bool twin_products = false;  // equal ones were kept apart, since each may yet be fused
  bool dynamic_stack = false;
  bool lockstep = false;        // written for a target below sm_70, it may count on a warp to stay together
  bool in_cluster = false;      // its kernel may reach into the shared memory of other blocks
  bool marks_pointers = false;  // it may hold an Op::Pointer
  bool probed = false;          // it may hold an Op::Probe
  uint32_t frame_bytes = 0;
  uint32_t stack_alignment = 16;  // of every frame in its kernel
  uint32_t outgoing_bytes = 0;    // with a dynamic stack: the room for a call's arguments, below what alloca has taken
  std::array<uint32_t, 3> max_block{1024, 1024, 64};
  bool exact_block = false;  // every launch has max_block's shape

  std::span<const Summary> callees;  // by Callee::index. Those past its end are unseen

  IdVector<Value, Inst> insts{1};
  std::vector<Value> pool;
  std::vector<Operation> operations;
  std::vector<Block> blocks;  // the first is the entry, and has no predecessor

  Inst& operator[](Value value) { return insts[value]; }
  const Inst& operator[](Value value) const { return insts[value]; }

  std::span<Value> operands(Inst& inst) {
    if (inst.pooled) return {pool.data() + index_of(inst.args[0]), index_of(inst.args[1])};
    size_t count = 0;
    while (count < inst.args.size() && inst.args[count] != Value::None) ++count;
    return {inst.args.data(), count};
  }
  std::span<const Value> operands(const Inst& inst) const {
    return const_cast<Function*>(this)->operands(const_cast<Inst&>(inst));
  }
  void set_operands(Inst& inst, std::span<const Value> values);

  const Operation& operation(const Inst& inst) const { return operations[inst.attribute]; }
  Effects effects(const Inst& inst) const {
    return inst.op < Op::Load && inst.op != Op::Sample ? Effects{} : declared_effects(inst);
  }

  Summary summary(const Inst& inst) const;

  // The instruction that computes a value.
  Value producer(Value value) const {
    return insts[value].op == Op::Result ? Value{index_of(value) - insts[value].attribute} : value;
  }
  bool dominates(BlockId a, BlockId b) const {
    return blocks[a].dominator_in <= blocks[b].dominator_in && blocks[b].dominator_in < blocks[a].dominator_out;
  }
  bool in_loop(BlockId block, BlockId header) const { return header <= block && block < blocks[header].loop_end; }

  // Equal constants, bank words and undefined values are one Value.
  Value constant(Type type, uint64_t bits);
  Value bank(BankAddress address);
  Value undefined(Type type);
  bool is_constant(Value value) const { return insts[value].op == Op::Const; }

  Value add_phi(BlockId block, Type type, std::span<const Value> inputs);
  // Records that an instruction and its results now belong to a block.
  void place(Value instruction, BlockId block);
  BlockId add_block();
  void add_edge(BlockId from, BlockId to);

 private:
  Effects declared_effects(const Inst& inst) const;
  Summary summary(Callee callee) const;
  Value intern(const Inst& leaf);

  std::vector<Value> leaves_;  // an open hash table
  uint32_t leaf_count_ = 0;
};

constexpr unsigned bits_of(Type type) { return type == Type::B64 ? 64 : type == Type::B32 ? 32 : 1; }
constexpr uint64_t mask_of(Type type) { return ~uint64_t{0} >> (64 - bits_of(type)); }

}  // namespace warpsmith::ir
