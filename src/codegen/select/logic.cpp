// Trees of bitwise operations with up to three inputs become one LOP3 or PLOP3. Comparisons absorb one more step.
#include <algorithm>
#include <utility>

#include "codegen/select/selector.h"
#include "ir/evaluate.h"
#include "ir/patterns.h"

namespace warpsmith::codegen {
namespace {

using ir::Op;
using ir::Type;

constexpr std::array<uint8_t, 3> kColumns{0xf0, 0xcc, 0xaa};
constexpr size_t kMaxNodes = 8;

bool is_logic(const ir::Inst& inst) {
  return has(inst.op, ir::Property::Bitwise) || inst.op == Op::Logic ||
         (inst.op == Op::Select && inst.type == Type::Pred);
}

class Tree {
  using Leaves = InplaceVector<Value, 8>;

 public:
  Tree(Selector& selector, Value root) : s_(selector), root_(root) {
    leaves_ = {root};
    open(0, 3);
    open_all(3);
    // Inputs that repeat, as in a majority, may be more than three halfway down and three again at the bottom.
    const Leaves safe = leaves_;
    open_all(5);
    if (leaves_.size() > 3) leaves_ = safe;
  }

  // The leaves in LOP3's order, and the table over them.
  std::pair<std::array<Reg, 3>, uint8_t> operands() {
    const File file = s_.f[root_].type == Type::Pred ? File::P : File::R;
    std::array<Reg, 3> regs;
    regs.fill(s_.constant(file == File::P ? 1 : 0, file));
    while (leaves_.size() < 3) leaves_.push_back(Value::None);
    for (size_t i = 0; i < 3; ++i) {
      if (leaves_[i] != Value::None) regs[i] = s_.word(leaves_[i]);
    }
    for (const size_t i : {0, 2}) {
      if (file == File::P || !s_.belongs_second(regs[i], regs[1])) continue;
      std::swap(regs[i], regs[1]);
      std::swap(leaves_[i], leaves_[1]);
    }
    return {regs, table(root_)};
  }

 private:
  bool is_trivial(Value value) const { return ir::is_bits(s_.f, value, 0) || ir::is_bits(s_.f, value, ~uint64_t{0}); }

  void open_all(size_t room) {
    for (size_t i = 0; i < leaves_.size() && !inner_.full();) i = open(i, room) ? 0 : i + 1;
  }

  // Replaces a leaf with its operands, if there is room.
  bool open(size_t index, size_t room) {
    const Value node = leaves_[index];
    const bool is_root = node == root_;
    const bool free =
        ir::match_invert(s_.f, node) != Value::None && (s_.f[node].type == Type::Pred || s_.f[node].block == s_.block);
    if (!is_root && !(is_logic(s_.f[node]) && (s_.absorbable(node) || free))) return false;
    Leaves next;
    const auto add = [&](Value value) {
      if (value != node && !is_trivial(value) && std::ranges::find(next, value) == next.end()) next.push_back(value);
    };
    std::ranges::for_each(leaves_, add);
    std::ranges::for_each(s_.f.operands(s_.f[node]), add);
    const auto constants = std::ranges::count_if(next, [this](Value value) { return s_.f.is_leaf(value); });
    if (!is_root && (next.size() > room || constants > 1)) return false;
    leaves_ = next;
    inner_.push_back(node);
    return true;
  }

  uint8_t table(Value node) const {
    if (const auto* leaf = std::ranges::find(leaves_, node); leaf != leaves_.end())
      return kColumns[leaf - leaves_.begin()];
    const ir::Inst& inst = s_.f[node];
    if (inst.op == Op::Const) return inst.bits() == 0 ? 0 : 0xff;
    const uint8_t a = table(inst.args[0]);
    const uint8_t b = table(inst.args[1]);
    switch (inst.op) {
      case Op::And: return a & b;
      case Op::Or: return a | b;
      case Op::Xor: return a ^ b;
      default: return ir::apply_table(inst.op == Op::Logic ? inst.attribute : 0xca, a, b, table(inst.args[2]));
    }
  }

  Selector& s_;
  Value root_;
  Leaves leaves_;
  InplaceVector<Value, kMaxNodes> inner_;
};

bool is_bit_test(const Selector& s, const ir::Inst& inst) {
  return inst.op == Op::Compare && inst.attribute == ir::relation::kNotEqual && ir::is_bits(s.f, inst.args[1], 0) &&
         s.f[inst.args[0]].type == Type::B32 && is_logic(s.f[inst.args[0]]) && s.absorbable(inst.args[0]);
}

Reg combine_with_comparison(Selector& s, const ir::Inst& inst) {
  const Mod combine = inst.op == Op::And ? Mod::AND : inst.op == Op::Or ? Mod::OR : Mod::XOR;
  for (const size_t i : {1, 0}) {
    const Value inverse = ir::match_invert(s.f, inst.args[i]);
    const Value test = inverse == Value::None ? inst.args[i] : inverse;
    const ir::Inst& source = s.f[test];
    const bool compares =
        source.op == Op::Compare || (source.op == Op::FCompare && is_f32_or_f64(source.as<ir::FloatMode>().format));
    if (!compares || !s.absorbable(test) || !s.absorbable(inst.args[i])) continue;
    if (i == 1 && is_bit_test(s, source) && s.f[inst.args[0]].op == Op::Compare && s.absorbable(inst.args[0])) continue;
    return select_comparison(s, test, inverse != Value::None, combine, s.predicate(inst.args[1 - i]));
  }
  return Reg::None;
}

Reg compare_words(Selector& s, uint8_t relation, Pair a, Pair b, Mod combine, Src other) {
  if (s.belongs_second(a[0], b[0])) {
    std::swap(a, b);
    relation = ir::relation::swapped(relation);
  }
  const isa::Opcode opcode = "ISETP"_op + relation_modifier(relation, false);
  const Mod sign = (relation & ir::relation::kSigned) != 0 ? Mod::None : Mod::U32;
  const Arg with = other.reg == Reg::None ? PT : pred(other);
  if (a[1] == Reg::None) return s.compute(opcode + sign + combine, {PT, reg(a[0]), any(b[0]), with}, File::P);
  const Reg low = s.compute(opcode + Mod::U32 + Mod::AND, {PT, reg(a[0]), any(b[0]), PT}, File::P);
  return s.compute(opcode + sign + combine + Mod::EX, {PT, reg(a[1]), any(b[1]), with, pred(low)}, File::P);
}

}  // namespace

Mod relation_modifier(uint8_t relation, bool is_float) {
  constexpr Mod kNames[] = {Mod::F,   Mod::LT,  Mod::EQ,  Mod::LE,  Mod::GT,  Mod::NE,  Mod::GE,  Mod::NUM,
                            Mod::NaN, Mod::LTU, Mod::EQU, Mod::LEU, Mod::GTU, Mod::NEU, Mod::GEU, Mod::T};
  return is_float ? kNames[relation] : (relation & 7) == 7 ? Mod::T : kNames[relation & 7];
}

Reg Selector::logic(uint8_t table, Reg a, Reg b, Reg c) {
  std::array regs{a, b, c};
  std::array columns = kColumns;
  for (const size_t i : {0, 2}) {
    if (!belongs_second(regs[i], regs[1])) continue;
    std::swap(regs[i], regs[1]);
    std::swap(*std::ranges::find(columns, kColumns[i]), *std::ranges::find(columns, kColumns[1]));
  }
  const uint32_t moved = ir::apply_table(table, columns[0], columns[1], columns[2]) & 0xff;
  return compute("LOP3.LUT"_op, {reg(regs[0]), any(regs[1]), reg(regs[2]), imm(moved), NotPT});
}

Reg Selector::compare(uint8_t relation, Reg a, Reg b) { return compare_words(*this, relation, {a}, {b}, Mod::AND, {}); }
Reg Selector::compare(uint8_t relation, Pair a, Pair b) { return compare_words(*this, relation, a, b, Mod::AND, {}); }

Reg select_comparison(Selector& s, Value value, bool opposite, Mod combine, Src other) {
  const ir::Inst& inst = s.f[value];
  if (inst.op == Op::FCompare) return select_float_comparison(s, value, opposite, combine, other);
  if (is_bit_test(s, inst) && !opposite && other.reg == Reg::None) {
    const auto [regs, table] = Tree(s, inst.args[0]).operands();
    return s.compute("LOP3.LUT"_op, {RZ, reg(regs[0]), any(regs[1]), reg(regs[2]), imm(table), NotPT}, File::P);
  }
  const auto words = [&](Value of) { return s.f[of].type == Type::B64 ? s.pair(of) : Pair{s.word(of)}; };
  const Pair a = words(inst.args[0]);
  return compare_words(s, inst.attribute ^ (opposite ? 7 : 0), a, words(inst.args[1]), combine, other);
}

void select_logic(Selector& s, Value value) {
  const ir::Inst& inst = s.f[value];
  if (inst.type == Type::Pred) {
    if (ir::match_invert(s.f, value) != Value::None) {
      s.predicate(value);  // its users negate, and must all find the one comparison
      return;
    }
    const Reg combined = inst.op == Op::Select ? Reg::None : combine_with_comparison(s, inst);
    if (combined != Reg::None) return s.bind(value, combined);
  }
  const auto [regs, table] = Tree(s, value).operands();
  s.bind(value,
         inst.type == Type::Pred
             ? s.compute("PLOP3.LUT"_op, {PT, pred(regs[0]), pred(regs[1]), pred(regs[2]), imm(table), imm(0)}, File::P)
             : s.logic(table, regs[0], regs[1], regs[2]));
}

}  // namespace warpsmith::codegen
