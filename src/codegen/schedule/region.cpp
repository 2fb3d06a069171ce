#include "codegen/schedule/region.h"

#include <algorithm>
#include <utility>

#include "codegen/schedule/extent.h"

namespace warpsmith::codegen {
namespace {

// Ordering for pressure takes linear time, so it can look far: a wide tile is often written one long step at a time.
constexpr size_t kMaxStretch = 16384;
constexpr unsigned kMmaShadow = 200;  // cycles from the last MMA or wait to the end of a wait, at a guess
constexpr int kMaxStoresPassed = 16;
constexpr uint32_t kSectorBytes = 32;
constexpr size_t kMaxLeaders = 16;
constexpr unsigned kFirstUse = 8;  // cycles, so that whatever waits for a load is placed first

bool stands_alone(const Inst& inst) {
  return (inst.effects.has(ir::Effects::kBoundary) && !is_warpgroup_wait(inst)) || inst.pseudo == Pseudo::Branch;
}

}  // namespace

Region::Region(Function& function, const Liveness& liveness, const Budgets& budgets, Aim aim)
    : m(function),
      live_(liveness),
      budgets_(budgets),
      for_latency_(aim == Aim::Latency),
      max_length_(for_latency_ ? kMaxRegion : kMaxStretch),
      standings_(m.regs.size()) {
  const size_t longest = std::min<size_t>(m.insts.size(), max_length_);
  nodes.reserve(longest);
  values.reserve(2 * longest);
  node_values.reserve(4 * longest);
  edges.reserve(3 * longest);
  reads_.reserve(3 * longest);
  for (BlockId id = 0; id < m.blocks.size(); ++id) {
    for (const InstId phi : m.blocks[id].phis) {
      const auto inputs = m.uses(m[phi]);
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (m.ir.blocks[id].predecessors[i] >= id) standings_[inputs[i].reg].replaces = m.defs(m[phi])[0].reg;
      }
    }
  }
  if (std::ranges::any_of(m.insts, is_warpgroup_mma)) mark_matrix_values();
}

// A phi hands a result on without waiting for it, and a fragment is made where the phi's input is.
void Region::mark_matrix_values() {
  std::vector<InstId> phis;
  for_each_instruction(m, [&](InstId id) {
    if (m[id].pseudo == Pseudo::Phi) phis.push_back(id);
    if (!is_warpgroup_mma(m[id])) return;
    for (const Ref& def : m.defs(m[id])) standings_[def.reg].accumulates = true;
    for (const Ref& use : m.uses(m[id]))
      standings_[use.reg].fragment |= use.tied == kUnset && m[use.reg].file == File::R;
  });
  for (bool again = true; std::exchange(again, false); std::ranges::reverse(phis)) {
    for (const InstId phi : phis) {
      Standing& result = standings_[m.defs(m[phi])[0].reg];
      for (const Ref& use : m.uses(m[phi])) {
        Standing& input = standings_[use.reg];
        again |= (input.accumulates && !result.accumulates) || (result.fragment && !input.fragment);
        result.accumulates |= input.accumulates;
        input.fragment |= result.fragment;
      }
    }
  }
}

// It only computes, from nothing that an MMA may still be writing, and nothing whose register one may still be reading.
bool Region::is_clear_of_mmas(const Inst& inst) const {
  return inst.effects.pure() && inst.pseudo == Pseudo::None &&
         std::ranges::none_of(m.uses(inst), [this](const Ref& use) { return standings_[use.reg].accumulates; }) &&
         std::ranges::none_of(m.defs(inst), [this](const Ref& def) { return standings_[def.reg].fragment; });
}

void Region::enter_block() {
  budget_ = budgets_.on_entry(block);
  live_.for_each_only_in(live_.out(block - 1), live_.out(block), [this](Reg reg) { standings_[reg].remaining = 0; });
  live_.for_each_only_in(live_.out(block), live_.out(block - 1), [this](Reg reg) { standings_[reg].remaining = 1; });
  for (const InstId id : m.blocks[block].body) {
    for (const Ref& use : m.uses(m[id])) ++standings_[use.reg].remaining;
  }
  on_entry = live_.pressure_in(block);
  for (const InstId phi : m.blocks[block].phis) {
    const Reg reg = m.defs(m[phi])[0].reg;
    on_entry[number_of(m[reg].file)] += standings_[reg].remaining != 0 ? 1 : 0;
  }
}

// Whatever is live at a cut stays so in any order, so it goes where least is.
size_t Region::narrowest_cut(std::span<const InstId> window) {
  std::pair<int, size_t> best{INT32_MAX, 0};
  int live = 0;
  for (size_t i = 0; i < window.size(); ++i) {
    for (const Ref& def : m.defs(m[window[i]]))
      live += standings_[def.reg].remaining != 0 ? kScarcity[number_of(m[def.reg].file)] : 0;
    for (const Ref& use : m.uses(m[window[i]]))
      live -= --standings_[use.reg].remaining == 0 ? kScarcity[number_of(m[use.reg].file)] : 0;
    if (2 * i >= window.size() && live <= best.first) best = {live, i + 1};
  }
  for (const InstId id : window) {
    for (const Ref& use : m.uses(m[id])) ++standings_[use.reg].remaining;
  }
  return best.second;
}

size_t Region::length_of(std::span<const InstId> rest) {
  size_t length = 0;
  while (length < std::min(rest.size(), max_length_) && !stands_alone(m[rest[length]])) ++length;
  return length == max_length_ ? narrowest_cut(rest.first(length)) : std::max<size_t>(length, 1);
}

uint32_t Region::value_of(Reg reg) {
  Standing& standing = standings_[reg];
  if (standing.stamp != stamp_) {
    standing.stamp = stamp_;
    standing.value = static_cast<uint32_t>(values.size());
    values.push_back({static_cast<uint8_t>(m[reg].file), standing.remaining != 0});
  }
  return standing.value;
}

void Region::build(std::span<const InstId> instructions) {
  // Only an instruction that stands alone changes the budget, and what is live around it must fit both.
  const uint32_t before = std::exchange(budget_, budgets_.after(m[instructions[0]], budget_));
  surplus = std::min(budgets_.surplus(before), budgets_.surplus(budget_));
  ++stamp_;
  nodes.clear();
  values.clear();
  node_values.clear();
  for (const InstId id : instructions) {
    const auto n = static_cast<NodeId>(nodes.size());
    Node& node = nodes.emplace_back(Node{.id = id, .first_value = static_cast<uint32_t>(node_values.size())});
    for (const Ref& def : m.defs(m[id])) values[node_values.emplace_back(value_of(def.reg))].definer = n;
    node.end_defs = static_cast<uint32_t>(node_values.size());
    for (const Ref& use : m.uses(m[id])) {
      const uint32_t index = value_of(use.reg);
      Value& value = values[index];
      value.outlives = --standings_[use.reg].remaining != 0;
      if (value.last_user == n) continue;
      value.last_user = n;
      ++value.users;
      node_values.push_back(index);
    }
    node.end_uses = static_cast<uint32_t>(node_values.size());
  }
}

void Region::leave() {
  for (const Value& value : values)
    on_entry[value.file] += (value.outlives ? 1 : 0) - (value.definer == kNoNode ? 1 : 0);
}

void Region::add_edge(NodeId from, NodeId to, unsigned latency, bool carries_value) {
  if (from == kNoNode || from == to) return;
  if (Edge& last = edges[nodes[from].first_out]; nodes[from].first_out != 0 && last.to == to) {
    last.latency = std::max<uint16_t>(last.latency, latency);
    return;
  }
  edges.push_back({from, to, static_cast<uint16_t>(latency), carries_value, nodes[from].first_out});
  nodes[from].first_out = static_cast<uint32_t>(edges.size() - 1);
}

// An instruction that is to take over a register goes after its other readers, or a copy would be needed.
void Region::follow_readers(Reg reg, NodeId node) {
  if (standings_[reg].stamp != stamp_) return;
  Value& value = values[standings_[reg].value];
  if (value.outlives || (value.last_user != kNoNode && value.last_user > node)) return;
  for (uint32_t read = value.last_read; read != 0; read = reads_[read].previous)
    add_edge(reads_[read].node, node, 1, true);
}

// The latest writer of a state that a load must follow: it passes stores to other offsets from its own address.
NodeId Region::writer_for(const Inst& reader, int state) const {
  NodeId writer = last_writer_[state];
  if (writer == kNoNode) return writer;
  if (for_latency_ && ir::State(state) == ir::State::Global &&
      m[nodes[writer].id].effects.has(ir::Effects::kLetsLoadsRise))
    return kNoNode;
  const Extent extent = extent_of(m, reader);
  for (int passed = 0; passed < kMaxStoresPassed && extent.bytes != 0 && writer != kNoNode &&
                       extent.misses(extent_of(m, m[nodes[writer].id]));
       ++passed)
    writer = nodes[writer].earlier_writer;
  return writer;
}

void Region::order_effects(NodeId node, const Inst& inst) {
  // Diverged threads meet each other's collective operations in program order.
  const bool collective = inst.effects.has(ir::Effects::kConvergent | ir::Effects::kBlocks) && !inst.converged;
  const unsigned writes = (inst.effects.writes | (collective ? ir::state::kOrder : ir::States())).bits();
  for (unsigned touched = inst.effects.reads.bits() | writes; touched != 0; touched &= touched - 1) {
    const int state = std::countr_zero(touched);
    if ((writes >> state & 1) == 0) {
      add_edge(writer_for(inst, state), node, 1);
      readers_[state].push_back(node);
      continue;
    }
    add_edge(last_writer_[state], node, 1);
    nodes[node].earlier_writer = last_writer_[state];
    for (const NodeId reader : readers_[state]) add_edge(reader, node, 1);
    readers_[state].clear();
    last_writer_[state] = node;
  }
}

// Triton masks a vector's elements one by one where it cannot tell that they agree. Loads of a sector that is still on
// its way would fill the queue that other misses need. Once it has come, they are hits.
void Region::follow_same_sector(NodeId node) {
  const Inst& inst = m[nodes[node].id];
  const Extent extent = extent_of(m, inst);
  if (extent.bytes == 0 || extent.bytes > sizeof(uint32_t)) return;
  for (const NodeId leader : std::span(sector_leaders_).last(std::min(sector_leaders_.size(), kMaxLeaders))) {
    if (extent.is_within(kSectorBytes, extent_of(m, m[nodes[leader].id])))
      return add_edge(leader, node, m.timing(inst).latency + kFirstUse);
  }
  sector_leaders_.push_back(node);
}

// Registers do not show that an MMA's results are ready only after the wait, so what may read them stays behind it.
// Other work can fill the wait. It may stall for its own operands, so it must not come before the MMAs.
// What has no effects may also sink below a wait, which can only make it safer, to overlap the work that follows.
void Region::order_around_mmas(NodeId node) {
  const Inst& inst = m[nodes[node].id];
  if (is_warpgroup_wait(inst)) {
    for (NodeId before = last_wait_ == kNoNode ? 0 : last_wait_; before < node; ++before) {
      const Inst& earlier = m[nodes[before].id];
      const bool takes_long = is_warpgroup_mma(earlier) || before == last_wait_;
      const bool may_follow = for_latency_ && earlier.effects.pure() && earlier.pseudo == Pseudo::None;
      if (takes_long || !may_follow) add_edge(before, node, takes_long ? kMmaShadow : 1);
    }
    last_wait_ = node;
  } else if (last_wait_ != kNoNode || last_mma_ != kNoNode) {
    if (!for_latency_ || !is_clear_of_mmas(inst)) {
      add_edge(last_wait_, node, 1);
    } else if (inst.def_count != 0 && inst.use_count != 0 && !is_uniform(m[m.defs(inst)[0].reg].file)) {
      add_edge(last_mma_, node, 1);
    }
  }
  const bool starts_run = last_mma_ == kNoNode || (last_wait_ != kNoNode && last_wait_ > last_mma_);
  if (is_warpgroup_mma(inst) && (starts_run || !fills_mma_gaps)) last_mma_ = node;
}

void Region::connect() {
  edges.resize(1);
  reads_.resize(1);
  last_writer_.fill(kNoNode);
  sector_leaders_.clear();
  for (std::vector<NodeId>& readers : readers_) readers.clear();
  NodeId last_blocker = last_wait_ = last_mma_ = kNoNode;
  for (NodeId n = 0; n < size(); ++n) {
    const Inst& inst = m[nodes[n].id];
    nodes[n].first_in = static_cast<uint32_t>(edges.size());
    for (const Ref& use : m.uses(inst)) {
      const NodeId definer = values[standings_[use.reg].value].definer;
      if (definer != kNoNode) add_edge(definer, n, latency_between(m, m[nodes[definer].id], inst, use), true);
      if (use.tied != kUnset) follow_readers(use.reg, n);
    }
    for (const Ref& def : m.defs(inst)) {
      if (standings_[def.reg].replaces != Reg::None) follow_readers(standings_[def.reg].replaces, n);
      // Other threads may run, and use the scratch registers, while these ones wait.
      if (!inst.converged && is_uniform(m[def.reg].file)) add_edge(last_blocker, n, 1);
    }
    if (!inst.effects.pure()) order_effects(n, inst);
    if (for_latency_ && inst.guarded && inst.opcode.op == isa::Op::LDG) follow_same_sector(n);
    order_around_mmas(n);
    if (!inst.converged && inst.effects.has(ir::Effects::kConvergent | ir::Effects::kBlocks | ir::Effects::kYields)) {
      for (const NodeId reader : scratch_readers_) add_edge(reader, n, 1);
      scratch_readers_.clear();
      last_blocker = n;
    } else if (!inst.converged && std::ranges::any_of(m.uses(inst), [this](const Ref& use) {
                 return is_uniform(m[use.reg].file) && !m[m[use.reg].def].converged;
               })) {
      scratch_readers_.push_back(n);
    }
    for (const uint32_t index : uses(n)) {
      reads_.push_back({n, values[index].last_read});
      values[index].last_read = static_cast<uint32_t>(reads_.size() - 1);
    }
    nodes[n].end_in = static_cast<uint32_t>(edges.size());
  }
  scratch_readers_.clear();
}

}  // namespace warpsmith::codegen
