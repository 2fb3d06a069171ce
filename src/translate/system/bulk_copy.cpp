// Bulk and tensor copies, whose operands are runs of uniform words.
#include "translate/system/system.h"

namespace warpsmith::translate {
namespace {

using ir::Space;
using ptx::Modifier;

using Runs = std::array<Values, 4>;
enum RunName : uint8_t { kFirst, kSecond, kExtra, kPolicy };

void add_words(Translator& t, Values& run, Value value) {
  if (value == Value::None) return;
  if (t.type(value) == Type::B32) return run.push_back(value);
  run.push_back(t.low(value));
  run.push_back(t.high(value));
}

// A copy that counts on an mbarrier or reduces must be made once for each thread. Others may as well be shared.
void issue(Translator& t, const Statement& s, Op op, ir::Attributes attributes, Runs runs) {
  add_words(t, runs[kPolicy], read_policy(t, s));
  attributes.reduction = reduction_of(s.spelling);
  attributes.flags |= flag_if(s.has(Modifier::MulticastCluster), Flag::Multicast);
  const bool counts = s.has(Modifier::MbarrierCompleteTxBytes) || attributes.reduction != ir::Reduction::None;
  // A prefetch of a range has no destination.
  const auto groups = std::span<const Values>(runs).subspan(runs[kFirst].empty() ? 1 : 0);
  issue_uniformly(t, op, attributes, counts ? Op::PickOne : Op::PickAlike, groups);
}

// The blocks of a multicast go in the high half of the extra word.
Value with_blocks(Translator& t, const Statement& s, Value low_half) {
  const Value low = t.extend(low_half, 16, false);
  if (!s.has(Modifier::MulticastCluster)) return low;
  const ptx::Operand& blocks = s[s.operands.size() - (s.has(Modifier::L2CacheHint) ? 2 : 1)];
  return t.binary(Op::Or, low, t.binary(Op::Shl, t.read(blocks), 16));
}

// The offsets of im2col share 16 bits evenly.
Value pack_offsets(Translator& t, const ptx::Operand& offsets) {
  const auto elements = t.elements(offsets);
  const auto bits = static_cast<unsigned>(16 / elements.size());
  Value packed = t.b32(0);
  for (size_t i = 0; i < elements.size(); ++i) {
    packed = t.binary(Op::Or, packed, t.binary(Op::Shl, t.extend(t.read(elements[i]), bits, false), i * bits));
  }
  return packed;
}

}  // namespace

void translate_bulk_copy(Translator& t, const Statement& s) {
  const bool prefetches = s.opcode() == ptx::Opcode::CpAsyncBulkPrefetch;
  Runs runs;
  add_words(t, runs[prefetches ? kSecond : kFirst], t.read_address(s[0], space_of(s.spelling.spaces[0])));
  if (!prefetches) add_words(t, runs[kSecond], t.read_address(s[1], space_of(s.spelling.spaces[1])));
  if (s.has(Modifier::MbarrierCompleteTxBytes)) runs[kFirst].push_back(read_shared_address(t, s[3]));
  runs[kExtra] = {with_blocks(t, s, t.binary(Op::ShrU, t.read(s[prefetches ? 1 : 2]), 4))};
  if (prefetches) return issue(t, s, Op::BulkPrefetch, {}, runs);
  const bool reduces = s.opcode() == ptx::Opcode::CpReduceAsyncBulk;
  issue(t, s, reduces ? Op::BulkReduce : Op::BulkCopy,
        {.space = space_of(s.spelling.spaces[0]),
         .source = space_of(s.spelling.spaces[1]),
         .scope = scope_of(s.spelling),
         .type = reduces ? format_of(s.type()) : ir::Format::None},
        runs);
}

void translate_tensor_copy(Translator& t, const Statement& s) {
  const bool prefetches = s.opcode() == ptx::Opcode::CpAsyncBulkPrefetchTensor;
  const bool loads = s.has(Modifier::MbarrierCompleteTxBytes);
  const auto tensor = t.elements(s[loads ? 1 : 0]);
  Runs runs;
  if (!prefetches) runs[kFirst].push_back(read_shared_address(t, s[loads ? 0 : 1]));
  if (loads) runs[kFirst].push_back(read_shared_address(t, s[2]));
  for (const ptx::Operand& coordinate : tensor.subspan(1)) runs[kFirst].push_back(t.read(coordinate));
  add_words(t, runs[kSecond], read_generic_address(t, tensor[0]));
  if (s.has(Modifier::Im2col) || s.has(Modifier::MulticastCluster)) {
    runs[kExtra] = {with_blocks(t, s, s.has(Modifier::Im2col) ? pack_offsets(t, s[loads ? 3 : 1]) : t.b32(0))};
  }
  const bool reduces = s.opcode() == ptx::Opcode::CpReduceAsyncBulkTensor;
  issue(t, s,
        prefetches ? Op::TensorPrefetch
        : loads    ? Op::TensorLoad
        : reduces  ? Op::TensorReduce
                   : Op::TensorStore,
        {.rank = s.spelling.dimensions,
         .flags = flag_if(s.has(Modifier::Im2col) || s.has(Modifier::Im2colNoOffs), Flag::Im2col)},
        runs);
}

}  // namespace warpsmith::translate
