// Registers lie in two banks, by parity, and each bank gives one operand a cycle. That shows in arithmetic that could
// issue every cycle, and in the ALU's if all three sources share a bank. An operand that the instruction before read in
// the same place comes from the reuse cache.
#include <algorithm>

#include "codegen/assign/bundles.h"

namespace warpsmith::codegen {

void Bundles::find_bank_rivals() {
  for (BlockId id = 0; id < m_.blocks.size(); ++id) {
    if (m_.ir.blocks[id].cold) continue;
    const auto weight = static_cast<int32_t>(1U << 2 * std::min(m_.ir.blocks[id].depth, 4U));
    std::array<Reg, 4> cached{};
    for (const InstId inst : m_.blocks[id].body) {
      const bool every_cycle = m_[inst].timing == isa::TimingClass::Fma;
      const bool matters = every_cycle || m_[inst].timing == isa::TimingClass::Alu;
      InplaceVector<Reg, 3> fetched;
      std::array<Reg, 4> read{};
      for (const Ref& use : m_.uses(m_[inst])) {
        if (!matters || use.slot > Slot::Any || m_[use.reg].file != File::R || use.operand > 3) continue;
        read[use.operand] = use.reg;
        if (!every_cycle || cached[use.operand] != use.reg) fetched.push_back(use.reg);
      }
      cached = read;
      if (!every_cycle) {
        if (fetched.size() == 3) add_rivals(find(fetched[0]), find(fetched[2]), weight);
        continue;
      }
      // Of three, two must share. The addend is the freest, so it keeps away from both.
      for (size_t i = 0; i + 1 < fetched.size(); ++i)
        add_rivals(find(fetched[i]), find(fetched.back()), fetched.size() == 2 ? 2 * weight : weight);
    }
  }
}

void Bundles::add_rivals(LanePlace a, LanePlace b, int32_t weight) {
  for (int turn = 0; turn < 2 && a.bundle != b.bundle; ++turn, std::swap(a, b)) {
    Bundle& own = bundles[a.bundle];
    if (own.width != 1) continue;
    rivals.push_back({b, weight, own.first_rival});
    own.first_rival = static_cast<uint32_t>(rivals.size() - 1);
  }
}

}  // namespace warpsmith::codegen
