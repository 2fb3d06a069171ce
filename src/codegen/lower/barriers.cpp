// Saves its caller's convergence barriers as a recursive function starts, and puts them back as it returns.
//
// Precondition: threads that enter together return together. A second group would put back members that have long gone,
// so compiler/reconvergence.cpp gives any other recursive function no barrier.
#include "codegen/builder.h"
#include "codegen/passes.h"

namespace warpsmith::codegen {

void preserve_barriers(Function& m, unsigned levels) {
  Builder b(m);
  b.origin = m[m.blocks[0].body[0]].origin;
  const auto insert = [&](BlockId block, ptrdiff_t at, const isa::Opcode& opcode, Args args) {
    b.block = block;
    const InstId id = b.emit(opcode, args);
    m[id].effects = {ir::state::kOrder, ir::state::kOrder, ir::Effects::kBoundary};
    m.blocks[block].body.insert(m.blocks[block].body.begin() + at, id);
  };
  for (unsigned level = 0; level < levels; ++level) {
    const Arg barrier = literal({.kind = isa::Kind::B, .reg = static_cast<uint8_t>(kFirstRecursiveBarrier + level)});
    const Reg kept = b.new_reg();
    insert(0, 1, "BMOV.32.CLEAR"_op, {def(kept), barrier});  // after the arguments have been taken
    for (BlockId id = 0; id < m.blocks.size(); ++id) {
      const std::vector<InstId>& body = m.blocks[id].body;
      if (!body.empty() && m[body.back()].pseudo == Pseudo::Return)
        insert(id, std::ssize(body) - 1, "BMOV.32"_op, {barrier, reg(kept)});
    }
  }
}

}  // namespace warpsmith::codegen
