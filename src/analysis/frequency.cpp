#include "analysis/frequency.h"

#include <cmath>

#include "ir/patterns.h"

namespace warpsmith::analysis {
namespace {

namespace relation = ir::relation;

constexpr double kHuge = 65536;

// The outcomes that ordinary numbers give, or all of them if that is not known.
uint8_t usual_outcomes(const ir::Function& f, const ir::Inst& test) {
  constexpr uint8_t kOrdered = relation::kLess | relation::kEqual | relation::kGreater;
  const ir::Format format = test.as<ir::FloatMode>().format;
  if (!f.is_constant(test.args[1]) || !is_f32_or_f64(format)) return kOrdered;
  const uint64_t bits = f[test.args[1]].bits();
  const double bound =
      format == ir::Format::F64 ? std::bit_cast<double>(bits) : std::bit_cast<float>(static_cast<uint32_t>(bits));
  const bool magnitude = f[test.args[0]].op == ir::Op::FAbs;
  return bound > 0 && (std::isinf(bound) || (magnitude && bound >= kHuge)) ? relation::kLess : kOrdered;
}

}  // namespace

ir::BlockId rare_successor(const ir::Function& f, const ir::Block& block) {
  if (block.successors.size() != 2) return ir::kNoBlock;
  const ir::Value inverse = match_invert(f, block.condition);
  const ir::Inst& test = f[inverse == ir::Value::None ? block.condition : inverse];
  if (test.op != ir::Op::FCompare) return ir::kNoBlock;
  const uint8_t usual = usual_outcomes(f, test);
  const uint8_t holds = test.as<ir::FloatMode>().relation & usual;
  if (holds != 0 && holds != usual) return ir::kNoBlock;
  return block.successors[(holds == 0) == (inverse == ir::Value::None) ? 0 : 1];
}

}  // namespace warpsmith::analysis
