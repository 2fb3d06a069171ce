// MMAs, and the moves of 8x8 matrices that feed them.
#include "translate/system/system.h"

namespace warpsmith::translate {

namespace {

using ptx::Modifier;

// ldmatrix with .s8.s4 widens each signed nibble to a byte.
void load_nibbles(Translator& t, const Statement& s) {
  constexpr uint32_t kRows = 8;
  const Value address = read_shared_address(t, s[1]);
  uint32_t first_lane = 0;
  for (const ptx::Operand& tile : t.elements(s[0])) {
    t.write(tile, t.expand("load_nibble_tile", {address, t.b32(first_lane)})[0]);
    first_lane += kRows;
  }
}

ir::Shape shape_of(const Statement& s) { return {s.spelling.shape.m, s.spelling.shape.n, s.spelling.shape.k}; }

// A lies by rows and B by columns, in all but the oldest shape.
ir::Flags layouts_of(const Statement& s) {
  InplaceVector<Modifier, 2> layouts;
  for (const Modifier modifier : s.spelling.modifiers) {
    if (modifier == Modifier::Row || modifier == Modifier::Col) layouts.push_back(modifier);
  }
  return flag_if(layouts[0] == Modifier::Col, Flag::TransposeA) |
         flag_if(layouts[1] == Modifier::Row, Flag::TransposeB);
}

// The operands are D, A, B, perhaps the sparse metadata and selector, whether to add D, then signs and transpositions.
void start_wgmma(Translator& t, const Statement& s) {
  Values d, a;
  t.read_all(s[0], d);
  t.read_all(s[1], a);
  const Value b = t.read(s[2]);
  const bool sparse = s.has(Modifier::Sp);
  const Value metadata = sparse ? t.read(s[3]) : Value::None;
  const Value selector = sparse ? t.read(s[4]) : Value::None;
  size_t next = sparse ? 5 : 3;
  const Value adds = t.read(s[next++]);
  ir::Attributes mma{.type = format_of(s.type()),
                     .a = format_of(s.spelling.types[1]),
                     .b = format_of(s.spelling.types[2]),
                     .shape = shape_of(s),
                     .flags = flag_if(s.has(Modifier::Satfinite), Flag::Saturate)};
  const auto take_option = [&](Flag flag, uint32_t plain) {
    if (next < s.operands.size()) mma.flags |= flag_if(static_cast<uint32_t>(s[next++].value) != plain, flag);
  };
  take_option(Flag::NegateA, 1);
  take_option(Flag::NegateB, 1);
  if (a.size() == 1) take_option(Flag::TransposeA, 0);
  take_option(Flag::TransposeB, 0);
  t.emit_statement(s, Op::Wgmma, mma, {d, a, b, adds, metadata, selector});
}

}  // namespace

void translate_matrix_move(Translator& t, const Statement& s) {
  if (s.has(Modifier::S4)) return load_nibbles(t, s);
  if (s.opcode() == ptx::Opcode::Movmatrix) return t.emit_statement(s, Op::TransposeMatrix);
  t.emit_statement(s, s.opcode() == ptx::Opcode::Ldmatrix ? Op::LoadMatrix : Op::StoreMatrix,
                   {.space = space_of(s.spelling.space()), .flags = flag_if(s.has(Modifier::Trans), Flag::Transposed)});
}

// A wmma of halves names only the types of D and C. Its layouts were dealt with as the fragments were loaded.
void translate_mma(Translator& t, const Statement& s) {
  const auto& types = s.spelling.types;
  const bool named = types.size() == 4, is_wmma = s.opcode() == ptx::Opcode::WmmaMma;
  t.emit_statement(
      s, is_wmma ? Op::Wmma : Op::Mma,
      {.reduction = reduction_of(s.spelling),
       .type = format_of(types[0]),
       .a = named ? format_of(types[1]) : ir::Format::F16,
       .b = named ? format_of(types[2]) : ir::Format::F16,
       .c = format_of(types.back()),
       .rounding = rounding_of(s.spelling),
       .shape = shape_of(s),
       .flags = flag_if(s.has(Modifier::Satfinite), Flag::Saturate) | (is_wmma ? ir::Flags() : layouts_of(s))});
}

void translate_wgmma(Translator& t, const Statement& s) {
  switch (s.opcode()) {
    case ptx::Opcode::WgmmaFence: return t.emit_statement(s, Op::WgmmaFence);
    case ptx::Opcode::WgmmaCommitGroup: return t.emit_statement(s, Op::WgmmaCommit);
    case ptx::Opcode::WgmmaWaitGroup: return t.emit_statement(s, Op::WgmmaWait);
    default: return start_wgmma(t, s);
  }
}

}  // namespace warpsmith::translate
