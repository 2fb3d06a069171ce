// Communication within a warp.
#include "translate/system/system.h"

namespace warpsmith::translate {

void translate_collective(Translator& t, const Statement& s) {
  using enum ptx::Modifier;
  using ir::Mode;
  switch (s.opcode()) {
    case ptx::Opcode::Shfl: {
      const Mode mode = choose(s.spelling, {{Up, Mode::Up}, {Down, Mode::Down}, {Bfly, Mode::Butterfly}}, Mode::Index);
      return t.emit_statement(s, Op::Shuffle, {.mode = mode});
    }
    case ptx::Opcode::Vote:
      if (s.has(Ballot)) return t.emit_statement(s, Op::Ballot);
      return t.emit_statement(s, Op::Vote,
                              {.mode = choose(s.spelling, {{All, Mode::All}, {Any, Mode::Any}}, Mode::Same)});
    case ptx::Opcode::Match: return t.emit_statement(s, s.has(All) ? Op::MatchAll : Op::MatchAny);
    case ptx::Opcode::Redux:
      return t.emit_statement(s, Op::WarpReduce, {.reduction = reduction_of(s.spelling), .type = format_of(s.type())});
    case ptx::Opcode::Elect: return t.emit_statement(s, Op::Elect);
    default: return t.emit_statement(s, Op::ActiveMask);
  }
}

}  // namespace warpsmith::translate
