// Rewrites the uses of evicted values, and stays in SSA form without new phis for registers.
//
// Each such value is either rematerialised or has a home: a spill slot, or a register of the next larger file. Homes
// are SSA values too, so coalescing and assignment treat them like any other. A value is saved to its home once, where
// it is defined. A use takes the latest reload if that dominates it and nothing has evicted the value since, and
// otherwise gets a new one. A phi that is evicted at the head of its block becomes a phi of homes:
//
//   x = phi(a, b)        becomes      home(x) = phi(home(a), home(b))
//   use x                             x2 = reload home(x)
//                                     use x2
//
// It may run again on its own output, and then repeats a reload instead of saving what that loaded.
#include "codegen/spill/rewrite.h"

#include <algorithm>
#include <utility>

#include "codegen/copies.h"

namespace warpsmith::codegen {
namespace {

constexpr int kMaxRematerialisedDepth = 4;

class Spiller : Builder {
 public:
  Spiller(Function& function, const Plan& plan, const Rematerialiser& rematerialiser, Evictions evictions,
          bool reload_always)
      : Builder(function),
        plan_(plan),
        rematerialiser_(rematerialiser),
        e_(std::move(evictions)),
        reload_always_(reload_always),
        index_(m.regs.size()),
        values_(1) {
    if (m[e_.evicted[0].first].file == File::P) find_flags();
    for (size_t i = 0; i < e_.evicted.size(); ++i) {
      const Reg reg = e_.evicted[i].first;
      if (index_[reg] == 0) add_value(reg, i);
      values_.back().end = i + 1;
    }
  }

  void run() {
    for (BlockId id = 0; id < m.blocks.size(); ++id) take_out_phis(id);
    save_shared_inputs();
    std::vector<InstId> body;
    for (BlockId id = 0; id < m.blocks.size(); ++id) {
      body.assign(m.blocks[id].body.begin(), m.blocks[id].body.end());
      m.blocks[id].body.clear();
      enter(here_ = id);
      position_ = e_.block_starts[id];
      converged = !body.empty() && m[body[0]].converged;
      for (const InstId phi : m.blocks[id].phis) define(m.defs(m[phi])[0].reg);
      for (const InstId inst : body) rewrite(inst);
      ++position_;
      converged = m.blocks[id].converged_out && plan_.lasting_uniforms;
      if (m.ir.blocks[id].successors.size() == 1) feed_phis(m.ir.blocks[id].successors[0]);
    }
    for (BlockId id = 0; id < m.blocks.size(); ++id) {
      for (const HomePhi& phi : home_phis_[id]) m.blocks[id].phis.push_back(phi.replacement);
    }
  }

 private:
  struct Spilled {
    Reg reg;
    size_t first = 0, end = 0;  // its evictions
    Reg home = Reg::None;       // None if it is rematerialised
    Reg name = Reg::None;       // what holds it now
    uint32_t since = 0;

    bool rematerialised() const { return home == Reg::None; }
  };
  struct Copied {
    InstId original = InstId::None, copy = InstId::None;
    uint32_t position = 0;
  };
  struct HomePhi {
    InstId original, replacement;
  };

  // A predicate that the program turns into 0 or 1 anyway needs no other home.
  void find_flags() {
    flags_.resize(m.regs.size());
    for_each_instruction(m, [this](InstId id) {
      if (makes_flag(m, m[id])) flags_[m.uses(m[id])[0].reg] = id;
    });
  }

  // The instruction goes, since saving the predicate does its work.
  Reg adopt_flag(InstId id) {
    m[id].block = ir::kNoBlock;
    const Reg flag = m.defs(m[id])[0].reg;
    m[flag].stands_for = m.original(m.uses(m[id])[0].reg);
    return flag;
  }

  void add_value(Reg reg, size_t first_eviction) {
    const bool flagged = flags_.size() != 0 && flags_[reg] != InstId::None;
    const Reg home = flagged                                               ? adopt_flag(flags_[reg])
                     : rematerialiser_.cost(reg) != Rematerialiser::kNever ? Reg::None
                                                                           : new_home(reg);
    index_[reg] = static_cast<uint32_t>(values_.size());
    values_.push_back({reg, first_eviction, first_eviction, home});
  }
  Spilled* spilled(Reg reg) {
    return index_of(reg) < index_.size() && index_[reg] != 0 ? &values_[index_[reg]] : nullptr;
  }

  Reg stand_in(Reg reg, File file) { return m.regs.add({.file = file, .stands_for = m.original(reg)}); }

  Reg new_home(Reg reg) {
    const File file = m[reg].file;
    m.uses_stack |= file == File::R;
    return stand_in(reg, file == File::R ? kSlotFile : file == File::UP ? File::P : File::R);
  }

  void save(Reg from, Reg home) {
    if (m[from].file == File::P) {
      emit("SEL"_op, {def(home), RZ, imm(1), pred(!Src(from))});
    } else {
      m[from].file == File::R ? emit_spill(*this, home, from) : emit_copy(*this, home, from);
    }
  }

  Reg restore(const Spilled& value) {
    const File file = m[value.reg].file;
    const Reg copy = stand_in(value.reg, file);
    if (file == File::P) {
      emit("ISETP.NE.AND"_op, {def(copy), PT, reg(value.home), RZ, PT});
    } else {
      file == File::R ? emit_reload(*this, copy, value.home) : emit_copy(*this, copy, value.home);
    }
    return copy;
  }

  Reg bring_back(const Spilled& value) {
    const Reg name = value.rematerialised() ? rematerialise(value.reg, 0) : restore(value);
    brought_back_.resize(m.regs.size());
    brought_back_[name] = value.reg;
    return name;
  }

  Reg rematerialise_source(Reg user, Reg source, int depth) {
    if (index_of(source) < brought_back_.size() && brought_back_[source] != Reg::None) source = brought_back_[source];
    const Spilled* evicted = spilled(source);
    if (evicted != nullptr && block == here_ && still_holds(*evicted)) return evicted->name;
    if (evicted != nullptr && !evicted->rematerialised()) return restore(*evicted);
    const bool at_hand = evicted == nullptr && !rematerialiser_.repeats_source(user, source);
    return at_hand || depth == kMaxRematerialisedDepth ? source : rematerialise(source, depth + 1);
  }

  Reg rematerialise(Reg reg, int depth) {
    const InstId maker = m[reg].def;
    const size_t which = m.defs(m[maker])[0].reg == reg ? 0 : 1;
    if (const InstId copy = just_copied(maker); copy != InstId::None) return m.defs(m[copy])[which].reg;
    InplaceVector<Reg, 8> sources;
    for (uint32_t i = 0; i < m[maker].use_count; ++i)
      sources.push_back(rematerialise_source(reg, m.uses(m[maker])[i].reg, depth));
    const InstId copy = clone(maker);
    for (size_t i = 0; i < sources.size(); ++i) m.uses(m[copy])[i].reg = sources[i];
    for (size_t i = 0; i < m[copy].def_count; ++i)
      m[m.defs(m[copy])[i].reg].stands_for = m.original(m.defs(m[maker])[i].reg);
    if (m[reg].file == File::R && m[maker].def_count == 2) last_pair_ = {maker, copy, position_};
    return m.defs(m[copy])[which].reg;
  }

  // The two words of a 64-bit sum are separate instructions, and would each have the pair that they read made again.
  InstId just_copied(InstId maker) const {
    const auto& [original, copy, position] = last_pair_;
    const bool serves = original == maker && m[copy].block == block && block == here_ && position + 1 >= position_;
    return serves && !reload_always_ && m[m.defs(m[copy])[1].reg].file == File::R ? copy : InstId::None;
  }

  bool evicted_in(const Spilled& value, uint32_t start, uint32_t end) const {
    const auto own = std::span(e_.evicted).subspan(value.first, value.end - value.first);
    const auto next = std::ranges::lower_bound(own, std::pair(value.reg, start));
    return next != own.end() && next->second < end;
  }
  uint32_t end_of_loop(BlockId header) const { return e_.block_starts[m.ir.blocks[header].loop_end]; }

  bool still_holds(const Spilled& value) const {
    if (value.name == Reg::None) return false;
    if (value.first == value.end) return true;
    const BlockId from = m[m[value.name].def].block;
    if (reload_always_ || (from != block && (m.ir.irreducible || !m.ir.dominates(from, block)))) return false;
    // What diverged threads load into a uniform register does not last.
    if (is_uniform(m[value.name].file) && (!m[m[value.name].def].converged || m.ir.blocks[block].doomed)) return false;
    uint32_t end = position_;
    for (BlockId loop = m.ir.blocks[block].loop; loop != ir::kNoBlock && from < loop;
         loop = m.ir.blocks[loop].outer_loop)
      end = end_of_loop(loop);
    return !evicted_in(value, value.since, end);
  }

  // A reload goes before any loop that does not evict the value.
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
    if (!value->rematerialised()) save(reg, value->home);
  }

  // One instruction makes both words of a pair, so the second comes with the first.
  void share_rematerialised(Reg first, Reg second) {
    const Spilled* made = spilled(first);
    Spilled* value = spilled(second);
    if (made == nullptr || value == nullptr || m[first].def != m[second].def || !value->rematerialised() ||
        !made->rematerialised() || made->name == first || still_holds(*value))
      return;
    value->name = m.defs(m[m[made->name].def])[m.defs(m[m[second].def])[0].reg == second ? 0 : 1].reg;
    value->since = made->since;
    brought_back_[value->name] = second;
  }

  // A wait only keeps its fragments' registers taken, so nothing is reloaded for it.
  void forget_evicted_fragments(Inst& wait) {
    uint32_t kept = 0;
    for (const Ref use : m.uses(wait)) {
      const Spilled* value = spilled(use.reg);
      if (value == nullptr || still_holds(*value)) m.uses(wait)[kept++].reg = this->use(use.reg);
    }
    wait.use_count = kept;
  }

  void rewrite(InstId id) {
    ++position_;
    if (m[id].block == ir::kNoBlock) return;
    origin = m[id].origin;
    converged = m[id].converged;
    if (is_warpgroup_wait(m[id])) forget_evicted_fragments(m[id]);
    Reg previous = Reg::None;
    for (uint32_t i = 0; i < m[id].use_count; ++i) {
      const Reg wanted = m.uses(m[id])[i].reg;
      share_rematerialised(std::exchange(previous, wanted), wanted);
      const Reg name = use(wanted);
      m.uses(m[id])[i].reg = name;
    }
    into->push_back(id);
    for (uint32_t i = 0; i < m[id].def_count; ++i) define(m.defs(m[id])[i].reg);
  }

  void take_out_phis(BlockId id) {
    block = id;
    std::erase_if(m.blocks[id].phis, [&](InstId original) {
      const Spilled* value = spilled(m.defs(m[original])[0].reg);
      if (value == nullptr || !evicted_in(*value, e_.block_starts[id], e_.block_starts[id] + 1)) return false;
      home_phis_[id].push_back({original, phi(value->home, m[original].use_count)});
      return true;
    });
  }

  // An input that stays in its register is saved on its edge. One that many edges carry is saved once instead.
  void save_shared_inputs() {
    IdVector<Reg, float> edges(index_.size());
    for (BlockId id = 0; id < m.blocks.size(); ++id) {
      for (const HomePhi& phi : home_phis_[id]) {
        for (uint32_t edge = 0; edge < m[phi.original].use_count; ++edge) {
          const Reg input = m.uses(m[phi.original])[edge].reg;
          if (m[input].file != File::R || spilled(input) != nullptr) continue;
          edges[input] += frequency(m.ir.blocks[m.ir.blocks[id].predecessors[edge]]);
          if (edges[input] <= frequency(m.ir.blocks[m[m[input].def].block])) continue;
          index_[input] = static_cast<uint32_t>(values_.size());
          values_.push_back({.reg = input, .home = new_home(input)});
        }
      }
    }
  }

  Reg home_on_edge(Reg input) {
    const Spilled* value = spilled(input);
    if (value != nullptr && !value->rematerialised()) return value->home;
    if (const Inst& maker = m[m[input].def]; is_reload(m, maker)) return m.uses(maker)[0].reg;
    // What is brought back is not remembered, so that only one at a time takes a register.
    const Reg held = value == nullptr ? input : still_holds(*value) ? value->name : bring_back(*value);
    const Reg home = new_home(input);
    save(held, home);
    return home;
  }

  void feed_phis(BlockId next) {
    const uint32_t edge = m.blocks[block].edge;
    for (const HomePhi& phi : home_phis_[next]) {
      const Reg home = home_on_edge(m.uses(m[phi.original])[edge].reg);
      m.uses(m[phi.replacement])[edge].reg = home;
    }
    for (const InstId phi : m.blocks[next].phis) {
      const Reg name = use(m.uses(m[phi])[edge].reg);
      m.uses(m[phi])[edge].reg = name;
    }
  }

  const Plan& plan_;
  const Rematerialiser& rematerialiser_;
  Evictions e_;
  bool reload_always_;
  IdVector<Reg, uint32_t> index_;  // in values_; 0 for one that stays
  std::vector<Spilled> values_;
  IdVector<Reg, InstId> flags_;  // for a predicate: what turns it into a word
  std::vector<std::vector<HomePhi>> home_phis_{m.blocks.size()};
  IdVector<Reg, Reg> brought_back_;  // for a new name: the evicted value
  Copied last_pair_;                 // of those that have two results
  BlockId here_ = 0;                 // being rewritten; `block` may be the one before a loop
  uint32_t position_ = 0;
};

}  // namespace

void rewrite_evicted(Function& m, const Plan& plan, const Rematerialiser& rematerialiser, Evictions evictions,
                     bool reload_always) {
  Spiller(m, plan, rematerialiser, std::move(evictions), reload_always).run();
  remove_dead_code(m);
}

}  // namespace warpsmith::codegen
