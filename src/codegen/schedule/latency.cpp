// Top-down list scheduling over a model of one warp's issue.
//
// The order that it starts from is always a way to finish within the limits. So it keeps that order's pressure at every
// position, and lets an instruction go early only if all the positions that it passes have room for its results.
//
// It prefers, in turn: loads from memory and what they need, at any distance; other slow instructions that are near;
// work for the tensor cores and the slow pipe; one that can take an operand from the reuse cache; and whatever else can
// go soonest.
#include <algorithm>
#include <utility>

#include "codegen/schedule/node_set.h"
#include "codegen/schedule/perturb.h"
#include "codegen/schedule/region.h"
#include "codegen/schedule/schedule.h"

namespace warpsmith::codegen {
namespace {

constexpr unsigned kMemoryLatency = 100;  // from here up an instruction is worth starting at any distance
constexpr int kNearDistance = 96;
constexpr int kFarCandidates = 6, kNearCandidates = 4, kSlowCandidates = 2, kAluCandidates = 6;
constexpr int kMmaCandidates = 8;  // enough to find an accumulator that no MMA is still writing
constexpr uint8_t kMmaGap = 14;    // cycles after a warpgroup MMA that other work may fill, if tuning asks
constexpr int kMaxReserve = 24;    // registers kept for loads that could start
constexpr int kWideFanOut = 8;     // users of a slow result, whose work could fill the wait for other such results
constexpr int kShortHop = 6;       // an instruction that goes only this far ahead soon gives its register back
constexpr int kElbowRoom = 4;      // registers to spare before the longest path takes over from the starting order

class ListScheduler {
 public:
  ListScheduler(Region& region, const Tuning& tuning) : r_(region), tuning_(tuning) {}

  Estimate order(std::span<InstId> instructions, const Pressure& limits) {
    limits_ = limits;
    r_.connect();
    if (tuning_.order != 0) perturb(r_, tuning_.order);
    describe();
    rank();
    find_profile();
    time_ = first_ = 0;
    last_ = kNoNode;
    pipe_free_ = busy_ = {};
    lost_ = 0;
    peak_ = {};
    int finish = 0;
    for (InstId& slot : instructions) {
      const NodeId n = pick();
      issue(n);
      for (size_t file = 0; file < kFiles; ++file) peak_[file] = std::max(peak_[file], now_[file]);
      slot = r_.nodes[n].id;
      if (!r_.defs(n).empty()) finish = std::max(finish, time_ + std::min<int>(states_[n].latency, kMemoryLatency));
    }
    const int cycles = std::max(time_, finish);
    const int issue = std::max<int>(static_cast<int>(instructions.size()), *std::ranges::max_element(busy_));
    return {static_cast<double>(cycles), static_cast<double>(issue),
            static_cast<double>(std::min(lost_, cycles - issue))};
  }

  const Pressure& peak() const { return peak_; }

 private:
  enum class Urgency : uint8_t { None, Near, Far };

  struct State {
    int ready = 0;              // the cycle when its operands are
    int height = 0;             // cycles from its issue to the end of the region
    uint16_t waiting = 0;       // predecessors
    uint16_t lazy_waiting = 0;  // of them
    uint16_t latency = 0;
    // Counted from 1: the latest store or barrier that it, or for an urgent one the load that it feeds, must follow.
    uint16_t gate = 0;
    uint16_t gated_words = 0;  // of the loads whose gate it is
    uint8_t pipe = 0, occupancy = 0;
    uint8_t words = 0;  // that it loads from memory
    Urgency urgency = Urgency::None;
    bool pinned = false;  // it takes a scratch register, of which there are few, so it waits for its turn
    bool lazy = false;    // a constant: it waits until something that needs it could otherwise go
    bool banked = false;  // it can issue every cycle only if it shares an operand with the one before
    bool done = false;
  };

  // Whether other warps, the tensor cores or much of the region wait for it.
  bool holds_others_up(NodeId n) const {
    const Inst& inst = r_.m[r_.nodes[n].id];
    const bool signals = inst.opcode.op == isa::Op::SYNCS && inst.opcode.has(Mod::ARRIVE);
    const bool fans_out =
        r_.m.timing(inst).pipe == isa::Pipe::Xu && inst.def_count != 0 && r_.values[r_.defs(n)[0]].users >= kWideFanOut;
    return signals || fans_out || is_warpgroup_mma(inst) || is_warpgroup_wait(inst);
  }

  void describe() {
    states_.assign(r_.nodes.size(), {});
    open_words_ = 0;
    for (NodeId n = 0; n < r_.size(); ++n) {
      const Inst& inst = r_.m[r_.nodes[n].id];
      const isa::Timing& timing = r_.m.timing(inst);
      State& state = states_[n];
      state.latency = latency_of(r_.m, inst);
      const bool yields_result = inst.def_count != 0 && !is_spill(r_.m, inst);
      const bool preloads = timing.variable && inst.def_count == 0 && inst.effects.writes.empty();
      const bool fetches = timing.variable && (yields_result || inst.opcode.op == isa::Op::LDGSTS);
      const bool far = preloads || (fetches && state.latency >= kMemoryLatency);
      const bool near = fetches && (timing.pipe != isa::Pipe::Xu || tuning_.urgent_math != 0);
      state.pipe = static_cast<uint8_t>(timing.pipe);
      state.occupancy = timing.pipe == isa::Pipe::None ? 0 : timing.occupancy;
      if (tuning_.mma_gaps != 0 && is_warpgroup_mma(inst)) state.occupancy = kMmaGap;
      state.height = fetches || yields_result ? state.latency : 1;
      state.urgency = far || holds_others_up(n) ? Urgency::Far : near ? Urgency::Near : Urgency::None;
      state.pinned = !inst.converged && inst.def_count != 0 && is_uniform(File{r_.values[r_.defs(n)[0]].file});
      state.waiting = static_cast<uint16_t>(r_.edges_in(n).size());
      state.lazy = inst.use_count == 0 && inst.def_count != 0 && !timing.variable && state.waiting == 0;
      state.banked = inst.timing == isa::TimingClass::Fma && inst.use_count >= 3;
      for (const Region::Edge& edge : r_.edges_in(n)) {
        state.lazy_waiting += states_[edge.from].lazy ? 1 : 0;
        state.gate = std::max<uint16_t>(state.gate, edge.carries_value ? states_[edge.from].gate : edge.from + 1);
      }
      state.words = far ? inst.def_count : 0;
      (state.gate == 0 ? open_words_ : states_[state.gate - 1].gated_words) += state.words;
    }
    alu_bound_ = std::ranges::count(states_, static_cast<uint8_t>(isa::Pipe::Alu), &State::pipe) >=
                 heuristic::kAluBound * static_cast<double>(states_.size());
  }

  void rank() {
    for (NodeSet* set : {&ready_, &queued_, &mmas_, &near_, &far_, &alu_}) set->clear();
    int slow_pipe = 0;  // the height of its next instruction, with all that queue behind it
    for (auto n = static_cast<NodeId>(states_.size()); n-- > 0;) {
      State& state = states_[n];
      if (isa::Pipe{state.pipe} == isa::Pipe::Xu)
        slow_pipe = state.height = std::max(state.height, slow_pipe + state.occupancy);
      for (const Region::Edge& edge : r_.edges_in(n)) {
        State& before = states_[edge.from];
        before.height = std::max(before.height, state.height + edge.latency);
        if (!edge.carries_value || state.urgency < before.urgency || before.words != 0) continue;
        before.gate = state.urgency > before.urgency ? state.gate : std::min(before.gate, state.gate);
        before.urgency = state.urgency;
      }
    }
    for (NodeId n = 0; n < r_.size(); ++n) {
      if (!states_[n].lazy) review(n);
    }
  }

  void review(NodeId n) {
    const State& state = states_[n];
    if (state.waiting == 0) return release(n);
    if (state.waiting != state.lazy_waiting) return;
    for (const Region::Edge& edge : r_.edges_in(n)) {
      if (!states_[edge.from].done) release(edge.from);
    }
  }

  void release(NodeId n) {
    const isa::Pipe pipe{states_[n].pipe};
    (pipe == isa::Pipe::Xu ? queued_ : pipe == isa::Pipe::Tensor ? mmas_ : ready_).insert(n);
    if (pipe == isa::Pipe::Alu) alu_.insert(n);
    if (states_[n].urgency != Urgency::None) (states_[n].urgency == Urgency::Far ? far_ : near_).insert(n);
  }

  void find_profile() {
    now_ = r_.on_entry;
    Pressure running = now_;
    users_left_.resize(r_.values.size());
    for (size_t v = 0; v < r_.values.size(); ++v) users_left_[v] = r_.values[v].users + (r_.values[v].outlives ? 1 : 0);
    for (NodeId n = 0; n < r_.size(); ++n) {
      for (const uint32_t v : r_.uses(n))
        running[r_.values[v].file] -= r_.values[v].last_user == n && !r_.values[v].outlives ? 1 : 0;
      for (const uint32_t v : r_.defs(n)) ++running[r_.values[v].file];
      for (size_t file = 0; file < kFiles; ++file) profile_[file][n] = static_cast<int16_t>(running[file]);
      for (const uint32_t v : r_.defs(n)) running[r_.values[v].file] -= users_left_[v] == 0 ? 1 : 0;
    }
  }

  // With `reserve` vector registers to spare.
  bool fits(NodeId n, int reserve) const {
    if (n == first_) return true;
    if (states_[n].pinned) return false;
    Pressure growth{};
    for (const uint32_t v : r_.defs(n)) ++growth[r_.values[v].file];
    for (const uint32_t v : r_.uses(n)) growth[r_.values[v].file] -= users_left_[v] == 1 ? 1 : 0;
    for (size_t file = 0; file < kFiles; ++file) {
      if (growth[file] <= 0) continue;
      const int room = limits_[file] - growth[file] - (file == 0 ? reserve : 0);
      if (now_[file] > room) return false;
      int16_t highest = 0;
      for (const int16_t pressure : std::span(profile_[file]).subspan(first_, n - first_))
        highest = std::max(highest, pressure);
      if (highest > room) return false;
    }
    return true;
  }

  int start_of(NodeId n) const { return std::max({time_, states_[n].ready, pipe_free_[states_[n].pipe]}); }
  int reserve_for(NodeId n) const { return n - first_ <= kShortHop ? 0 : std::min<int>(open_words_, kMaxReserve); }

  // Idle cycles in a large kernel would otherwise fill every register, and leave assignment to copy values about.
  int spare_for(NodeId n) const {
    return n - first_ > kShortHop && limits_[0] > heuristic::kManyRegisters ? heuristic::kSpareRegisters : 0;
  }

  // One that can go now, and reads a register in the same place as the last one did.
  NodeId sharing_neighbour() const {
    NodeId found = kNoNode;
    if (last_ == kNoNode || !states_[last_].banked) return found;
    const auto before = r_.m.uses(r_.m[r_.nodes[last_].id]);
    int left = 2 * tuning_.window;
    ready_.scan(first_, states_.size(), [&](NodeId n) {
      if (!states_[n].banked || start_of(n) != time_) return --left == 0;
      const auto uses = r_.m.uses(r_.m[r_.nodes[n].id]);
      const bool shares = uses[0].reg == before[0].reg || uses[1].reg == before[1].reg || uses[2].reg == before[2].reg;
      if (shares && fits(n, reserve_for(n))) found = n;
      return found != kNoNode || --left == 0;
    });
    return found;
  }

  // The ALU takes a warp every other cycle, and other work fits between. So it is kept busy, even with work that lies
  // beyond a long run of multiplications. Elsewhere that would only break up runs and take registers from loads.
  NodeId for_idle_alu(Urgency least) const {
    NodeId found = kNoNode;
    const bool pays = tuning_.alu_first == 2 || (tuning_.alu_first == 1 && alu_bound_ && open_words_ == 0);
    if (!pays || pipe_free_[static_cast<size_t>(isa::Pipe::Alu)] > time_) return found;
    int left = kAluCandidates;
    const size_t end = std::min<size_t>(states_.size(), first_ + kNearDistance);
    alu_.scan(first_, end, [&](NodeId n) {
      if (n < end && start_of(n) == time_ && states_[n].urgency >= least &&
          fits(n, std::max(reserve_for(n), spare_for(n))))
        found = n;
      return found != kNoNode || --left == 0;
    });
    return found;
  }

  struct Choice {
    NodeId node = kNoNode;
    int start = INT32_MAX;
    int missed = INT32_MAX;  // when one could have started that had no room
  };

  void consider_urgent(const NodeSet& set, size_t end, int left, Choice& best) {
    set.scan(first_, end, [&](NodeId n) {
      const State& state = states_[n];
      if (n >= end) return true;
      if (state.gate != 0 && !states_[state.gate - 1].done) return --left < -tuning_.window;
      const int start = start_of(n);
      if (start >= best.start) return --left <= 0;
      if (!offer(n, start, best)) return true;  // the later ones must not take its registers
      return start == time_ || --left <= 0;
    });
  }

  // The first that is left of the starting order heads one of the queues or `ready_`, and always fits.
  void consider_queued(const NodeSet& queue, int left, Choice& best) {
    queue.scan(first_, states_.size(), [&](NodeId n) {
      if (const int start = start_of(n); start < best.start) offer(n, start, best);
      return --left == 0;
    });
  }

  // Says whether it has room, and so is now the choice.
  bool offer(NodeId n, int start, Choice& best) const {
    if (!fits(n, states_[n].urgency == Urgency::Far ? 0 : reserve_for(n))) {
      best.missed = std::min(best.missed, start);
      return false;
    }
    best.node = n;
    best.start = start;
    return true;
  }

  NodeId pick() {
    const size_t count = states_.size();
    release(first_);
    Choice best;
    consider_urgent(far_, count, kFarCandidates, best);
    if (best.start > time_)
      consider_urgent(near_, std::min<size_t>(count, first_ + kNearDistance), kNearCandidates, best);
    if (best.start > time_) consider_queued(mmas_, kMmaCandidates, best);
    if (best.start > time_) consider_queued(queued_, kSlowCandidates, best);
    if (best.start > time_ || isa::Pipe{states_[best.node].pipe} == isa::Pipe::Fma) {
      const NodeId half_rate = for_idle_alu(best.start > time_ ? Urgency::None : states_[best.node].urgency);
      if (half_rate != kNoNode) return half_rate;
    }
    if (best.start == time_) return best.node;
    if (const NodeId neighbour = sharing_neighbour(); neighbour != kNoNode) return neighbour;
    const bool by_height = now_[0] + kElbowRoom <= limits_[0] && open_words_ == 0;
    int left = tuning_.window;
    ready_.scan(first_, count, [&](NodeId n) {
      const int start = start_of(n);
      if (start > best.start || (start == best.start && !(by_height && states_[n].height > states_[best.node].height)))
        return --left == 0;
      if (!fits(n, std::max(reserve_for(n), spare_for(n)))) {
        best.missed = std::min(best.missed, start);
        return --left == 0;
      }
      best.node = n;
      best.start = start;
      return (start == time_ && !by_height) || --left == 0;
    });
    assert(best.node != kNoNode);
    lost_ += std::max(0, best.start - best.missed);
    return best.node;
  }

  void shift(size_t file, NodeId end, int16_t by) {
    for (int16_t& pressure : std::span(profile_[file]).subspan(first_, std::max(0, end - first_)))
      pressure = static_cast<int16_t>(pressure + by);
  }

  void account_for_registers(NodeId n) {
    Pressure growth{};
    for (const uint32_t v : r_.defs(n)) growth[r_.values[v].file] += users_left_[v] != 0 ? 1 : 0;
    for (const uint32_t v : r_.uses(n)) {
      if (--users_left_[v] != 0) continue;
      const Region::Value& value = r_.values[v];
      if (value.last_user == n) {
        --growth[value.file];
      } else if (value.file != number_of(kSlotFile)) {
        --now_[value.file];
        shift(value.file, value.last_user, -1);
      }
    }
    for (size_t file = 0; file < kFiles; ++file) {
      now_[file] += growth[file];
      if (growth[file] != 0 && n != first_) shift(file, n, static_cast<int16_t>(growth[file]));
    }
  }

  void issue(NodeId n) {
    State& state = states_[n];
    const int start = start_of(n);
    time_ = start + 1;
    pipe_free_[state.pipe] = start + state.occupancy;
    busy_[state.pipe] += state.occupancy;
    open_words_ += state.gated_words - state.words;
    state.done = true;
    last_ = n;
    for (NodeSet* set : {&ready_, &queued_, &mmas_, &near_, &far_, &alu_}) set->erase(n);
    account_for_registers(n);
    for (uint32_t e = r_.nodes[n].first_out; e != 0; e = r_.edges[e].next_out) {
      State& after = states_[r_.edges[e].to];
      after.ready = std::max(after.ready, start + r_.edges[e].latency);
      --after.waiting;
      after.lazy_waiting -= state.lazy ? 1 : 0;
      review(r_.edges[e].to);
    }
    while (first_ < states_.size() && states_[first_].done) ++first_;
  }

  Region& r_;
  const Tuning tuning_;
  Pressure limits_{}, now_{}, peak_{};
  std::vector<State> states_;
  std::vector<uint16_t> users_left_;                             // with one more for a value that outlives the region
  std::array<std::array<int16_t, kMaxRegion>, kFiles> profile_;  // just after each position
  NodeSet ready_, near_, far_, alu_;
  // Ready for the tensor cores, and for the slow pipe. There may be so many that they would hide all the other work.
  NodeSet mmas_, queued_;
  std::array<int, isa::kPipes> pipe_free_{}, busy_{};
  int time_ = 0;
  int lost_ = 0;
  bool alu_bound_ = false;
  uint16_t open_words_ = 0;  // of the loads that are still to go, and whose gate has gone
  NodeId first_ = 0;         // not yet issued
  NodeId last_ = kNoNode;
};

}  // namespace

Estimate order_for_latency(Allocation& a, uint32_t declared, const Pressure& extra, std::span<BlockEstimate> blocks) {
  Region region(a.m, a.live, a.budgets, Region::Aim::Latency);
  region.fills_mma_gaps = a.plan.tuning.mma_gaps != 0;
  ListScheduler scheduler(region, a.plan.tuning);
  Estimate total;
  Pressure limits{};
  for (const File file : kSmallestFileFirst) limits[number_of(file)] = a.limit(file, declared) + extra[number_of(file)];
  const int limit_on_entry = limits[0] - a.headroom;
  region.for_each([&](std::span<InstId> instructions) {
    const ir::Block& block = a.m.ir.blocks[region.block];
    if (block.doomed) return;
    limits[0] = limit_on_entry + region.surplus -
                heuristic::kHeadroomStep * static_cast<int>(std::ranges::count(a.crowded, region.block));
    const Estimate estimate = instructions.size() == 1 ? Estimate{5, 1} : scheduler.order(instructions, limits);
    if (!blocks.empty() && instructions.size() != 1) {
      BlockEstimate& own = blocks[region.block];
      own.cycles += estimate.cycles;
      for (size_t file = 0; file < kFiles; ++file)
        own.excess[file] = std::max(own.excess[file], scheduler.peak()[file] - (limits[file] - extra[file]));
    }
    const double weight = frequency(block);
    total.cycles += weight * estimate.cycles;
    total.issue += weight * estimate.issue;
    total.lost += weight * estimate.lost;
  });
  return total;
}

void schedule_for_latency(Allocation& a) {
  if (!a.for_latency.empty()) return reorder(a.m, std::exchange(a.for_latency, {}));
  if (a.plan.optimise) order_for_latency(a, a.declared);
}

}  // namespace warpsmith::codegen
