// Remaking a value must not keep something else in its place. So each of its sources has to be live for as long
// anyway, or be remade too, or be shared by so many values that keeping it is still a gain.
#include "codegen/allocate/remake.h"

#include <algorithm>

namespace warpsmith::codegen {
namespace {

using ir::state::kSpills;

constexpr uint8_t kMaxCost = 5;
constexpr uint8_t kWidelyShared = 4;

size_t slot_of(const Function& m, const Inst& inst) {
  return std::ranges::find(m.operands(inst), isa::Kind::Mem, &isa::Operand::kind)->value / sizeof(uint32_t);
}

}  // namespace

Remaker::Remaker(const Function& m, const Liveness& live) : m_(m), facts_(m.regs.size()) {
  uint32_t position = 0;
  for (BlockId id = 0; id < m.blocks.size(); ++id) {
    for (const InstId inst : m.blocks[id].body) {
      ++position;
      for (const Ref& use : m.uses(m[inst])) {
        Facts& facts = facts_[use.reg];
        facts.until = position;
        facts.uses = std::min<uint8_t>(kWidelyShared, facts.uses + 1);
        facts.doomed_use |= m.ir.blocks[id].doomed;
      }
    }
    ++position;
    for (const Reg reg : live.out[id]) facts_[reg].until = position;
  }
  if (m.spill_loads != 0) bar_stale_loads(live);
}

// A phi's slot gets its next value before the back edge, where the old one may still be needed. A load of the old one
// cannot be repeated past that store, by itself or as a source of something else.
void Remaker::bar_stale_loads(const Liveness& live) {
  std::vector<bool> loaded(m_.frame_bytes / sizeof(uint32_t));
  for (BlockId id = 0; id < m_.blocks.size(); ++id) {
    std::set<size_t> replaced;
    for (const InstId at : m_.blocks[id].body) {
      const Inst& inst = m_[at];
      for (const Ref& use : m_.uses(inst)) bar_loads_behind(use.reg, replaced, 0);
      if (inst.effects.reads == kSpills) loaded[slot_of(m_, inst)] = true;
      if (inst.effects.writes == kSpills && loaded[slot_of(m_, inst)]) replaced.insert(slot_of(m_, inst));
    }
    for (const Reg reg : live.out[id]) bar_loads_behind(reg, replaced, 0);
  }
}

void Remaker::bar_loads_behind(Reg reg, const std::set<size_t>& slots, int depth) {
  if (slots.empty()) return;
  const Inst& inst = m_[m_[reg].def];
  if (inst.effects.reads == kSpills && slots.contains(slot_of(m_, inst))) facts_[reg].cost = kNever;
  if (depth == kMaxCost || inst.pseudo != Pseudo::None || !inst.effects.pure()) return;
  for (const Ref& use : m_.uses(inst)) bar_loads_behind(use.reg, slots, depth + 1);
}

uint8_t Remaker::cost(Reg reg, int depth) const {
  if (depth == kMaxCost) return kNever;
  if (facts_[reg].cost == 0) facts_[reg].cost = find_cost(reg, depth);
  return facts_[reg].cost;
}

bool Remaker::remakes_source(Reg reg, Reg source) const {
  const Facts& facts = facts_[source];
  return m_[source].file == File::R && facts.until < facts_[reg].until && facts.uses < kWidelyShared &&
         facts.cost != 0 && facts.cost != kNever;
}

uint8_t Remaker::find_cost(Reg reg, int depth) const {
  const Inst& inst = m_[m_[reg].def];
  const auto uses = m_.uses(inst);
  if (inst.pseudo == Pseudo::Undefined) return 1;
  if (inst.effects.reads == kSpills) return 2;
  const bool slow = isa::timing(inst.timing).variable;
  if (inst.pseudo != Pseudo::None || !inst.effects.pure() || inst.guarded || inst.def_count > 2 ||
      (slow && !uses.empty()))
    return kNever;
  // A value of a small file may keep one vector source, which is no worse than the vector register of a copy.
  int spare = m_[reg].file == File::R ? 0 : 1;
  int total = slow ? 2 : 1;
  for (const Ref& use : uses) {
    const RegInfo& source = m_[use.reg];
    if (use.tied != kUnset || source.file >= File::P) return kNever;
    if (source.file == File::UR) {
      if (m_[reg].file == File::UR || !m_[source.def].converged || facts_[reg].doomed_use || depth != 0) return kNever;
      continue;
    }
    if (facts_[use.reg].until >= facts_[reg].until || facts_[use.reg].uses == kWidelyShared || spare-- > 0) continue;
    total += cost(use.reg, depth + 1);
  }
  const bool uniform_result = is_uniform(m_[reg].file) && !uses.empty() && inst.opcode.op != isa::Op::R2UR;
  return total <= kMaxCost && !uniform_result ? total : kNever;
}

}  // namespace warpsmith::codegen
