#include "codegen/liveness.h"

namespace warpsmith::codegen {

Liveness find_liveness(const Function& m) {
  const size_t blocks = m.blocks.size();
  Liveness live{std::vector<std::vector<Reg>>(blocks), std::vector<std::vector<Reg>>(blocks)};
  if (blocks == 1) return live;

  struct Use {
    BlockId block;
    bool at_end;
    uint32_t next;  // of the same register; 0 ends the list
  };
  std::vector<Use> uses(1);
  IdVector<Reg, uint32_t> first(m.regs.size());
  for_each_instruction(m, [&](InstId id) {
    const Inst& inst = m[id];
    const bool is_phi = inst.pseudo == Pseudo::Phi;
    const auto refs = m.uses(inst);
    for (size_t i = 0; i < refs.size(); ++i) {
      const Reg reg = refs[i].reg;
      if (!is_phi && (m[m[reg].def].block == inst.block ||
                      (first[reg] != 0 && uses[first[reg]].block == inst.block && !uses[first[reg]].at_end)))
        continue;
      uses.push_back({is_phi ? m.ir.blocks[inst.block].predecessors[i] : inst.block, is_phi, first[reg]});
      first[reg] = static_cast<uint32_t>(uses.size() - 1);
    }
  });

  std::vector<BlockId> work;
  for (uint32_t index = 1; index < m.regs.size(); ++index) {
    const Reg reg{index};
    if (first[reg] == 0) continue;
    const BlockId home = m[m[reg].def].block;
    const auto add = [reg](std::vector<Reg>& set) {
      return (set.empty() || set.back() != reg) && (set.push_back(reg), true);
    };
    const auto enter = [&](BlockId block) {
      if (block != home && add(live.in[block])) work.push_back(block);
    };
    for (uint32_t use = first[reg]; use != 0; use = uses[use].next) {
      if (uses[use].at_end) add(live.out[uses[use].block]);
      enter(uses[use].block);
    }
    while (!work.empty()) {
      const BlockId block = work.back();
      work.pop_back();
      for (const BlockId from : m.ir.blocks[block].predecessors) {
        if (add(live.out[from])) enter(from);
      }
    }
  }
  return live;
}

float weighted_size(const Function& m) {
  float size = 0;
  for (BlockId id = 0; id < m.blocks.size(); ++id)
    size += frequency(m.ir.blocks[id]) * static_cast<float>(m.blocks[id].body.size());
  return size;
}

}  // namespace warpsmith::codegen
