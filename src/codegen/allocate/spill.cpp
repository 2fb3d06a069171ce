// Rewrites the uses of evicted values, staying in SSA without new phis. A value is saved once, where it is defined. A
// use takes the latest reload if that dominates it and nothing has evicted it since, and otherwise gets a new one.
#include <algorithm>
#include <utility>

#include "codegen/allocate/evictions.h"
#include "codegen/copies.h"

namespace warpsmith::codegen {
namespace {

using ir::state::kSpills;

constexpr int kMaxRemakeDepth = 4;

class Spiller : Builder {
 public:
  Spiller(Function& function, const Plan& plan, const Remaker& remaker, Evictions evictions, bool reload_always)
      : Builder(function),
        plan_(plan),
        remaker_(remaker),
        e_(std::move(evictions)),
        reload_always_(reload_always),
        index_(m.regs.size()),
        values_(1) {
    if (m[e_.evicted[0].first].file == File::P) find_flags();
    for (size_t i = 0; i < e_.evicted.size(); ++i) {
      const Reg reg = e_.evicted[i].first;
      if (index_[reg] == 0) index_[reg] = add_value(reg, i);
      values_.back().end = i + 1;
    }
  }

  void run() {
    for (BlockId id = 0; id < m.blocks.size(); ++id) take_out_phis(id);
    std::vector<InstId> body;
    for (BlockId id = 0; id < m.blocks.size(); ++id) {
      body.assign(m.blocks[id].body.begin(), m.blocks[id].body.end());
      m.blocks[id].body.clear();
      enter(here_ = id);
      position_ = e_.block_starts[id];
      begin_block();
      for (const InstId inst : body) rewrite(inst);
      ++position_;
      converged = m.blocks[id].converged_out && plan_.lasting_uniforms;
      if (m.ir.blocks[id].successors.size() == 1) feed_phis(m.ir.blocks[id].successors[0]);
    }
    for (BlockId id = 0; id < m.blocks.size(); ++id) {
      for (const ShelvedPhi& shelved : shelved_[id]) {
        if (shelved.replacement != InstId::None) m.blocks[id].phis.push_back(shelved.replacement);
      }
    }
  }

 private:
  // Where a value is kept meanwhile.
  struct Shelf {
    Reg reg = Reg::None;
    uint32_t offset = 0;  // in the frame, if it has no register
  };
  struct Spilled {
    Reg original;
    size_t first = 0, end = 0;  // its evictions
    bool remade = false;
    Shelf shelf;
    Reg name = Reg::None;  // what holds it now
    uint32_t since = 0;
  };
  // A phi that lives on its shelf. Its inputs go to `inbox`, which is another slot if a phi still needs the old value.
  struct ShelvedPhi {
    InstId original;
    InstId replacement;  // a phi of shelves, if those are registers
    Shelf inbox;
  };

  // A predicate that the program turns into 0 or 1 anyway needs no other shelf.
  void find_flags() {
    flags_.resize(m.regs.size());
    for_each_instruction(m, [this](InstId id) {
      const Inst& inst = m[id];
      if (inst.opcode.op != isa::Op::SEL || inst.use_count != 1) return;
      const auto operands = m.operands(inst);
      if (operands[1] == isa::Operand{} && operands[2] == imm(1).operand && operands[3].flags == isa::Operand::kNegate)
        flags_[m.uses(inst)[0].reg] = id;
    });
  }

  // The instruction goes, since saving the predicate does its work.
  Shelf adopt_flag(InstId id) {
    m[id].block = ir::kNoBlock;
    return {m.defs(m[id])[0].reg};
  }

  uint32_t add_value(Reg reg, size_t first_eviction) {
    const bool flagged = flags_.size() != 0 && flags_[reg] != InstId::None;
    const bool remade = !flagged && remaker_.cost(reg) != Remaker::kNever;
    values_.push_back({reg, first_eviction, 0, remade,
                       remade    ? Shelf{}
                       : flagged ? adopt_flag(flags_[reg])
                                 : new_shelf(reg)});
    return static_cast<uint32_t>(values_.size() - 1);
  }
  Spilled* spilled(Reg reg) {
    return index_of(reg) < index_.size() && index_[reg] != 0 ? &values_[index_[reg]] : nullptr;
  }

  Shelf new_shelf(Reg reg) {
    if (m[reg].file != File::R) return {new_reg(m[reg].file == File::UP ? File::P : File::R)};
    m.uses_stack = true;
    return {Reg::None, std::exchange(m.frame_bytes, m.frame_bytes + 4)};
  }
  static Arg slot(Shelf shelf) {
    return literal({.kind = isa::Kind::Mem, .reg = kStackPointer, .value = shelf.offset});
  }

  void save(Reg from, Shelf shelf) {
    if (m[from].file == File::P) {
      emit("SEL"_op, {def(shelf.reg), RZ, imm(1), pred(!Src(from))});
    } else if (m[from].file != File::R) {
      emit_copy(*this, shelf.reg, from);
    } else {
      m[emit("STL"_op, {slot(shelf), reg(from)})].effects.writes = kSpills;
      m.spill_stores += 4;
    }
  }

  Reg restore(Reg original, Shelf shelf) {
    const File file = m[original].file;
    if (file == File::P) return compute("ISETP.NE.AND"_op, {PT, reg(shelf.reg), RZ, PT}, File::P);
    const Reg copy = new_reg(file);
    if (file != File::R) {
      emit_copy(*this, copy, shelf.reg);
    } else {
      m[emit("LDL"_op, {def(copy), slot(shelf)})].effects.reads = kSpills;
      m.spill_loads += 4;
    }
    return copy;
  }

  Reg bring_back(const Spilled& value) {
    const Reg name = value.remade ? remake(value.original, 0) : restore(value.original, value.shelf);
    originals_.resize(m.regs.size());
    originals_[name] = value.original;
    return name;
  }

  Reg remake(Reg reg, int depth) {
    const InstId maker = m[reg].def;
    SmallVector<Reg, 8> sources;
    for (uint32_t i = 0; i < m[maker].use_count; ++i) {
      Reg source = m.uses(m[maker])[i].reg;
      if (index_of(source) < originals_.size() && originals_[source] != Reg::None) source = originals_[source];
      const Spilled* evicted = spilled(source);
      const bool at_hand = evicted == nullptr && !remaker_.remakes_source(reg, source);
      if (evicted != nullptr && block == here_ && still_holds(*evicted)) {
        sources.push_back(evicted->name);
      } else if (at_hand || (depth == kMaxRemakeDepth && (evicted == nullptr || evicted->remade))) {
        sources.push_back(source);
      } else {
        sources.push_back(evicted == nullptr || evicted->remade ? remake(source, depth + 1)
                                                                : restore(source, evicted->shelf));
      }
    }
    const InstId copy = clone(maker);
    for (size_t i = 0; i < sources.size(); ++i) m.uses(m[copy])[i].reg = sources[i];
    return m.defs(m[copy])[m.defs(m[maker])[0].reg == reg ? 0 : 1].reg;
  }

  bool evicted_in(const Spilled& value, uint32_t start, uint32_t end) const {
    const auto own = std::span(e_.evicted).subspan(value.first, value.end - value.first);
    const auto next = std::ranges::lower_bound(own, std::pair(value.original, start));
    return next != own.end() && next->second < end;
  }
  uint32_t end_of_loop(BlockId header) const { return e_.block_starts[m.ir.blocks[header].loop_end]; }

  bool still_holds(const Spilled& value) const {
    if (value.name == Reg::None || reload_always_) return false;
    const BlockId home = m[m[value.name].def].block;
    if (home != block && (m.ir.irreducible || !m.ir.dominates(home, block))) return false;
    // What parted threads load into a uniform register does not last.
    if (is_uniform(m[value.name].file) && (!m[m[value.name].def].converged || m.ir.blocks[block].doomed)) return false;
    uint32_t end = position_;
    for (BlockId loop = m.ir.blocks[block].loop; loop != ir::kNoBlock && home < loop;
         loop = m.ir.blocks[loop].outer_loop)
      end = end_of_loop(loop);
    return !evicted_in(value, value.since, end);
  }

  Reg use(Reg reg) {
    Spilled* value = spilled(reg);
    if (value == nullptr) return reg;
    if (still_holds(*value)) return value->name;

    value->since = position_;
    for (BlockId loop = m.ir.blocks[here_].loop; loop != ir::kNoBlock && m[m[reg].def].block < loop && !reload_always_;
         loop = m.ir.blocks[loop].outer_loop) {
      if (evicted_in(*value, e_.block_starts[loop], end_of_loop(loop)) || is_uniform(m[reg].file) || m.ir.irreducible)
        break;
      enter(m.ir.blocks[loop].dominator);
      value->since = e_.block_starts[loop];
    }
    value->name = bring_back(*value);
    enter(here_);
    return value->name;
  }

  void define(Reg reg) {
    Spilled* value = spilled(reg);
    if (value == nullptr) return;
    value->name = reg;
    value->since = position_;
    if (!value->remade) save(reg, value->shelf);
  }

  void rewrite(InstId id) {
    ++position_;
    if (m[id].block == ir::kNoBlock) return;
    origin = m[id].origin;
    converged = m[id].converged;
    for (uint32_t i = 0; i < m[id].use_count; ++i) {
      const Reg name = use(m.uses(m[id])[i].reg);
      m.uses(m[id])[i].reg = name;
    }
    into->push_back(id);
    for (uint32_t i = 0; i < m[id].def_count; ++i) define(m.defs(m[id])[i].reg);
  }

  // Lists the block's other phis that `user` takes `reg` from, as they are or through what is remade on the edge.
  void find_passed_on(Reg reg, InstId user, int depth, std::vector<Reg>& found) {
    const Inst& maker = m[m[reg].def];
    if (maker.pseudo == Pseudo::Phi) {
      if (maker.block == block && m[reg].def != user) found.push_back(reg);
      return;
    }
    if (depth > kMaxRemakeDepth || (spilled(reg) != nullptr ? !spilled(reg)->remade : depth == 0)) return;
    for (const Ref& source : m.uses(maker)) {
      if (spilled(source.reg) != nullptr || remaker_.remakes_source(reg, source.reg))
        find_passed_on(source.reg, user, depth + 1, found);
    }
  }

  void take_out_phis(BlockId id) {
    block = id;
    std::vector<Reg> passed_on;
    for (const InstId phi : m.blocks[id].phis) {
      for (const Ref& input : m.uses(m[phi])) find_passed_on(input.reg, phi, 0, passed_on);
    }
    std::ranges::sort(passed_on);
    std::erase_if(m.blocks[id].phis, [&](InstId original) {
      const Reg result = m.defs(m[original])[0].reg;
      const Spilled* value = spilled(result);
      if (value == nullptr || !evicted_in(*value, e_.block_starts[id], e_.block_starts[id] + 1)) return false;
      const bool in_frame = value->shelf.reg == Reg::None;
      const Shelf inbox = in_frame && std::ranges::binary_search(passed_on, result) ? new_shelf(result) : value->shelf;
      shelved_[id].push_back({original, in_frame ? InstId::None : phi(value->shelf.reg, m[original].use_count), inbox});
      return true;
    });
  }

  void begin_block() {
    for (const InstId phi : m.blocks[block].phis) define(m.defs(m[phi])[0].reg);
    for (const ShelvedPhi& shelved : shelved_[block]) {
      const Reg result = m.defs(m[shelved.original])[0].reg;
      if (shelved.inbox.offset != spilled(result)->shelf.offset)
        save(restore(result, shelved.inbox), spilled(result)->shelf);
    }
  }

  void feed_phis(BlockId next) {
    const uint32_t edge = m.blocks[block].edge;
    for (const ShelvedPhi& shelved : shelved_[next]) {
      const Reg input = m.uses(m[shelved.original])[edge].reg;
      // Not remembered, so that only one at a time takes a register.
      const Reg held = spilled(input) == nullptr      ? input
                       : still_holds(*spilled(input)) ? spilled(input)->name
                                                      : bring_back(*spilled(input));
      const Shelf shelf = shelved.replacement == InstId::None ? shelved.inbox : new_shelf(held);
      save(held, shelf);
      if (shelved.replacement != InstId::None) m.uses(m[shelved.replacement])[edge].reg = shelf.reg;
    }
    for (const InstId phi : m.blocks[next].phis) {
      const Reg name = use(m.uses(m[phi])[edge].reg);
      m.uses(m[phi])[edge].reg = name;
    }
  }

  const Plan& plan_;
  const Remaker& remaker_;
  Evictions e_;
  bool reload_always_;
  IdVector<Reg, uint32_t> index_;  // in values_; 0 for one that stays
  std::vector<Spilled> values_;
  IdVector<Reg, InstId> flags_;  // for a predicate: what turns it into a word
  std::vector<std::vector<ShelvedPhi>> shelved_{m.blocks.size()};
  IdVector<Reg, Reg> originals_;  // of what has been brought back
  BlockId here_ = 0;              // being rewritten; `block` may be the one before a loop
  uint32_t position_ = 0;
};

}  // namespace

bool spill(Function& m, const Liveness& live, const Plan& plan, Room room, bool reload_always) {
  const Remaker remaker(m, live);
  Evictions evictions = choose_evictions(m, live, plan, remaker, room, false);
  if (evictions.evicted.empty()) return false;
  Spiller(m, plan, remaker, std::move(evictions), reload_always).run();
  remove_dead_code(m);
  return true;
}

bool remake_to_fit(Function& m, const Liveness& live, const Plan& plan, Room room, float share) {
  const Remaker remaker(m, live);
  Evictions evictions = choose_evictions(m, live, plan, remaker, room, true);
  const float work = weighted_size(m);
  if (!evictions.enough || evictions.evicted.empty() || evictions.cost > share * work) return false;
  Spiller(m, plan, remaker, std::move(evictions), false).run();
  remove_dead_code(m);
  return true;
}

}  // namespace warpsmith::codegen
