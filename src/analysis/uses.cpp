#include "analysis/uses.h"

namespace warpsmith::analysis {

using ir::Value;

IdVector<Value, uint32_t> count_uses(const ir::Function& f) {
  IdVector<Value, uint32_t> uses(f.insts.size());
  for (const ir::Block& block : f.blocks) {
    ++uses[block.condition];
    for (const auto* list : {&block.phis, &block.body}) {
      for (const Value value : *list) {
        for (const Value operand : f.operands(f[value])) ++uses[operand];
        ++uses[f[value].guard];
      }
    }
  }
  return uses;
}

}  // namespace warpsmith::analysis
