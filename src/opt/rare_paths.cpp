// Guesses which blocks seldom run: those that only an infinity, a NaN or a huge number reaches. Math libraries keep
// their long cases there.
//
// Precondition: none. A cold block is only laid out and optimised as if it were rare.
#include <cmath>

#include "opt/passes.h"
#include "opt/patterns.h"

namespace warpsmith::opt {
namespace {

namespace relation = ir::relation;

constexpr double kHuge = 65536;

// The outcomes that ordinary numbers give, or all of them if that is not known.
uint8_t usual_outcomes(const ir::Function& f, const ir::Inst& test) {
  constexpr uint8_t kOrdered = relation::kLess | relation::kEqual | relation::kGreater;
  const ir::Format format = test.as<ir::FloatMode>().format;
  if (!f.is_constant(test.args[1]) || format > ir::Format::F64) return kOrdered;
  const uint64_t bits = f[test.args[1]].bits();
  const double bound =
      format == ir::Format::F64 ? std::bit_cast<double>(bits) : std::bit_cast<float>(static_cast<uint32_t>(bits));
  const bool magnitude = f[test.args[0]].op == ir::Op::FAbs;
  return bound > 0 && (std::isinf(bound) || (magnitude && bound >= kHuge)) ? relation::kLess : kOrdered;
}

// The successor that ordinary numbers never take.
ir::BlockId rare_successor(const ir::Function& f, const ir::Block& block) {
  const ir::Value inverse = match_invert(f, block.condition);
  const ir::Inst& test = f[inverse == ir::Value::None ? block.condition : inverse];
  if (test.op != ir::Op::FCompare) return ir::kNoBlock;
  const uint8_t usual = usual_outcomes(f, test);
  const uint8_t holds = test.as<ir::FloatMode>().relation & usual;
  if (holds != 0 && holds != usual) return ir::kNoBlock;
  return block.successors[(holds == 0) == (inverse == ir::Value::None) ? 0 : 1];
}

}  // namespace

void mark_rare_paths(ir::Function& f) {
  for (ir::BlockId id = 0; id < f.blocks.size(); ++id) {
    ir::Block& block = f.blocks[id];
    block.cold |= id != 0 && f.blocks[block.dominator].cold;
    const ir::BlockId rare = block.successors.size() == 2 ? rare_successor(f, block) : ir::kNoBlock;
    if (rare != ir::kNoBlock && f.blocks[rare].predecessors.size() == 1 && f.blocks[rare].loop == block.loop)
      f.blocks[rare].cold = true;
  }
}

}  // namespace warpsmith::opt
