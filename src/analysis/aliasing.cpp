#include "analysis/aliasing.h"

#include "ir/patterns.h"

namespace warpsmith::analysis {

MemoryRange::MemoryRange(const ir::Function& f, const ir::Inst& access)
    : space(f.operation(access).space), bytes(f.operation(access).bytes) {
  assert(ir::address_type(space) == ir::Type::B32);
  const ir::WithConstant sum = as_sum(f, f.operands(access)[0]);
  base = sum.value;
  offset = static_cast<uint32_t>(sum.constant);
}

}  // namespace warpsmith::analysis
