// Removes the machine instructions that selection or legalising made needless.
//
// Precondition: an instruction that matters beyond its results carries effects that say so, or has no result.
#include <algorithm>
#include <utility>

#include "codegen/passes.h"

namespace warpsmith::codegen {

// One sweep backwards, which reads memory in order. Only what a loop's back edge needs is left for afterwards.
void remove_dead_code(Function& m) {
  constexpr uint8_t kLive = 1, kSkipped = 2;
  IdVector<InstId, uint8_t> marks(m.insts.size());
  std::vector<InstId> late;
  const auto need_sources = [&](InstId id) {
    for (const Ref& use : m.uses(m[id])) {
      if (std::exchange(marks[m[use.reg].def], kLive) == kSkipped) late.push_back(m[use.reg].def);
    }
  };
  const auto visit = [&](InstId id) {
    marks[id] = marks[id] == kLive || !m[id].effects.removable() || m[id].def_count == 0 ? kLive : kSkipped;
    if (marks[id] == kLive) need_sources(id);
  };
  for (auto block = m.blocks.rbegin(); block != m.blocks.rend(); ++block) {
    std::for_each(block->body.rbegin(), block->body.rend(), visit);
    std::ranges::for_each(block->phis, visit);
  }
  while (!late.empty()) {
    const InstId id = late.back();
    late.pop_back();
    need_sources(id);
  }
  const auto dead = [&](InstId id) { return marks[id] != kLive; };
  for (Block& block : m.blocks) {
    std::erase_if(block.phis, dead);
    std::erase_if(block.body, dead);
  }
}

IdVector<Reg, uint32_t> count_uses(const Function& m) {
  IdVector<Reg, uint32_t> uses(m.regs.size());
  for_each_instruction(m, [&](InstId id) {
    for (const Ref& use : m.uses(m[id])) ++uses[use.reg];
  });
  return uses;
}

}  // namespace warpsmith::codegen
