// What moves data ahead of its use: prefetches and their like, and a thread's own asynchronous copies.
#include "translate/system/system.h"

namespace warpsmith::translate {
namespace {

using ptx::Modifier;
using ptx::Opcode;

void start_copy(Translator& t, const Statement& s) {
  const bool has_limit = s.operands.size() > (s.has(Modifier::L2CacheHint) ? 4 : 3);
  t.emit_statement(s, Op::AsyncCopy,
                   {.bytes = static_cast<uint8_t>(s[2].value),
                    .prefetch = prefetch_of(s.spelling),
                    .flags = flag_if(s.has(Modifier::Cg), Flag::BypassL1)},
                   {read_shared_address(t, s[0]), t.read_address(s[1], ir::Space::Global),
                    has_limit ? t.read(s[3]) : Value::None, read_policy(t, s)});
}

}  // namespace

void translate_cache_control(Translator& t, const Statement& s) {
  if (s.has(Modifier::Tensormap)) return translate_tensor_map(t, s);
  ir::Attributes line{.space = space_of(s.spelling.space())};
  const Op op = s.opcode() == Opcode::Discard         ? Op::Discard
                : s.opcode() == Opcode::Applypriority ? Op::Demote
                                                      : Op::Prefetch;
  if (s.has(Modifier::L2EvictLast)) line.eviction = ir::Eviction::Last;
  line.flags = flag_if(s.has(Modifier::L1), Flag::L1);
  t.emit_statement(s, op, line, {t.read_address(s[0], line.space)});
}

void translate_async_copy(Translator& t, const Statement& s) {
  switch (s.opcode()) {
    case Opcode::CpAsyncCommitGroup: return t.emit_statement(s, Op::AsyncCommit);
    case Opcode::CpAsyncWaitGroup: return t.emit_statement(s, Op::AsyncWait);
    case Opcode::CpAsyncWaitAll: return t.emit_statement(s, Op::AsyncWaitAll);
    case Opcode::CpAsyncBulkCommitGroup: return t.emit_statement(s, Op::BulkCommit);
    case Opcode::CpAsyncBulkWaitGroup:
      return t.emit_statement(s, Op::BulkWait, {.flags = flag_if(s.has(Modifier::Read), Flag::Read)});
    default: return start_copy(t, s);
  }
}

}  // namespace warpsmith::translate
