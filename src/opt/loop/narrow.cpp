// Counts a short loop in 32 bits. LLVM widens counters to 64, which doubles the registers and the additions.
//
//   %i:b64 = phi [0L, ...], [%i + 1, ...]     becomes     %w:b32 = phi [0, ...], [%w + 1, ...]
//   cmp<lt> %i, 100L                                      %i = the sign extension of %w;  cmp<lt> %w, 100
//
// Precondition: edges are normalised, and the trip count shows that every value of the counter fits a signed word.
#include <cstdlib>
#include <utility>

#include "analysis/induction.h"
#include "analysis/loops.h"
#include "ir/builder.h"
#include "opt/passes.h"

namespace warpsmith::opt {
namespace {

using ir::Value;

void narrow(ir::Builder& b, const analysis::Loop& loop, const analysis::TripCount& count) {
  ir::Function& f = b.f;
  ir::Block& header = f.blocks[loop.header];
  const ir::Inst test = f[count.test];
  const Value start = b.b32(static_cast<uint32_t>(count.induction.start));
  const Value word = f.add_phi(loop.header, ir::Type::B32, std::array{start, start});
  std::erase(header.phis, count.counter);
  const std::vector<Value> rest = std::exchange(header.body, {});
  b.block = loop.header;
  b.origin = test.origin;
  b.forward(count.counter, b.widen(word, true));
  header.body.insert(header.body.end(), rest.begin(), rest.end());

  b.block = count.tester;
  const Value next = b.offset(word, count.induction.step);
  f[word].args[loop.back_edge] = next;
  const Value tested = b.offset(word, count.ahead);
  const Value holds = b.compare(static_cast<uint8_t>(test.attribute), tested, b.low(test.args[1]));
  Value& condition = f.blocks[count.tester].condition;
  condition = condition == count.test ? holds : b.invert(holds);
}

}  // namespace

bool narrow_counters(ir::Function& f) {
  ir::Builder b(f);
  bool changed = false;
  for (ir::BlockId header = 0; header < f.blocks.size(); ++header) {
    const std::optional<analysis::TripCount> count = analysis::find_trip_count(f, header);
    if (!count || b.type(count->counter) != ir::Type::B64) continue;
    if (std::abs(count->induction.start + count->iterations * count->induction.step) > INT32_MAX) continue;
    narrow(b, {f, header}, *count);
    changed = true;
  }
  return changed;
}

}  // namespace warpsmith::opt
