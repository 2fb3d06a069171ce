// A pipelined loop may make an MMA's A fragment while the same MMA of the iteration before is still reading its own.
// The two would need different registers and a copy, and without room for that the MMAs would be serialised. So the
// work that makes the fragment goes behind the wait that retires the earlier MMA, where it also overlaps the later
// ones:
//
//   loop:  a = convert x                   loop:  mma1; commit; wait 1
//          mma1; commit; wait 1                   a = convert x
//          mma2 a; commit; wait 1                 mma2 a; commit; wait 1
//
// Precondition: the code is in SSA form. Only instructions with no effects move, only down their own block, and only if
// all of their users then follow them. The warp must be together, so that no uniform source is scratch.
#include <algorithm>

#include "codegen/in_flight.h"
#include "codegen/passes.h"

namespace warpsmith::codegen {
namespace {

constexpr int kSpareSources = 8;  // words, such as constants, that the work may keep live beyond what it frees

class Sinker {
 public:
  explicit Sinker(Function& m) : m_(m), uses_(count_uses(m)) {}

  void run(BlockId block, Flights flights) {
    std::vector<InstId>& body = m_.blocks[block].body;
    std::erase_if(flights, [&](const Flight& flight) { return m_[flight.mma].block != block; });
    std::vector<InstId> carried;  // those whose flight from the iteration before has not ended
    for (const Flight& flight : flights) carried.push_back(flight.mma);
    for (size_t at = 0; at < body.size() && !carried.empty(); ++at) {
      const InstId id = body[at];
      std::erase(carried, id);
      std::vector<InstId> retired;
      for (const Flight& flight : flights) {
        if (retires(m_, m_[id], flight) && std::erase(carried, flight.mma) != 0) retired.push_back(flight.mma);
      }
      advance(m_, id, flights);
      if (!retired.empty()) sink(body, at, retired);
    }
  }

 private:
  struct State {
    uint32_t later_uses = 0;  // behind the wait
    bool wanted = false;      // it is a fragment, or goes into one
  };

  bool can_sink(const Inst& inst, HashMap<Reg, State>& states) const {
    const auto is_wanted = [&](const Ref& def) { return states[def.reg].wanted; };
    const auto is_used_later = [&](const Ref& def) { return states[def.reg].later_uses == uses_[def.reg]; };
    // An accumulator that lived on past the next MMA would have to be copied.
    const auto accumulates = [&](const Ref& use) { return is_warpgroup_mma(m_[m_[use.reg].def]); };
    return inst.effects.pure() && inst.pseudo == Pseudo::None && inst.converged &&
           std::ranges::any_of(m_.defs(inst), is_wanted) && std::ranges::all_of(m_.defs(inst), is_used_later) &&
           std::ranges::none_of(m_.uses(inst), accumulates);
  }

  void sink(std::vector<InstId>& body, size_t wait, std::span<const InstId> mmas) {
    HashMap<Reg, State> states;
    for (const InstId id : std::span(body).subspan(wait)) {
      for (const Ref& use : m_.uses(m_[id])) ++states[use.reg].later_uses;
    }
    for (const InstId mma : mmas) {
      for (const Ref& use : m_.uses(m_[mma])) states[use.reg].wanted |= is_fragment(m_, use);
    }
    std::vector<InstId> stay, sunk;
    int growth = 0;  // of the words that are live at the wait
    for (size_t at = wait; at-- > 0;) {
      const Inst& inst = m_[body[at]];
      const bool sinks = can_sink(inst, states);
      (sinks ? sunk : stay).push_back(body[at]);
      if (!sinks) continue;
      growth -= inst.def_count;
      for (const Ref& use : m_.uses(inst)) {
        State& state = states[use.reg];
        growth += state.later_uses++ == 0 ? 1 : 0;
        state.wanted = true;
      }
    }
    if (growth > kSpareSources) return;
    const InstId kept = body[wait];
    auto next = std::ranges::reverse_copy(stay, body.begin()).out;
    *next = kept;
    std::ranges::reverse_copy(sunk, next + 1);
  }

  Function& m_;
  IdVector<Reg, uint32_t> uses_;
};

}  // namespace

void sink_fragments(Function& m) {
  std::vector<Flights> on_entry = flights_on_entry(m);
  if (on_entry.empty()) return;
  Sinker sinker(m);
  for (BlockId id = 0; id < on_entry.size(); ++id) sinker.run(id, std::move(on_entry[id]));
}

}  // namespace warpsmith::codegen
