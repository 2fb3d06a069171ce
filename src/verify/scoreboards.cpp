// The hazards that only a wait on a scoreboard can cover.
#include <fmt/core.h>

#include "verify/search.h"

namespace warpsmith::verify {
namespace {

using isa::Mod;
using isa::Op;
using isa::TimingClass;

uint8_t mask_of(uint32_t scoreboard) { return scoreboard < isa::kScoreboards ? 1U << scoreboard : 0; }

// The scoreboards that are at zero once `DEPBAR {set}` or `DEPBAR.LE SBn, count, {set}` has finished.
unsigned emptied_by(const Node& node) {
  if (node.op() != Op::DEPBAR || node.is_guarded()) return 0;
  const auto& operands = node.instruction->operands;
  const bool to_zero = node.instruction->opcode.has(Mod::LE) && operands[1].value == 0;
  return operands.back().value | (to_zero ? mask_of(operands[0].value) : 0);
}

// A variable-latency instruction has yet to read or write some registers.
struct InFlight {
  Run registers;
  bool writes;
  isa::Queue queue;
  Lanes lanes;
  uint16_t covering;  // a wait on any of these scoreboards proves it over

  bool meet(Graph& graph, uint32_t origin, uint32_t at) {
    const Node& node = graph[at];
    if ((node.control().wait_mask & covering) != 0) return false;
    if (const std::string harm = harm_by(node); !harm.empty()) {
      graph.report(Rule::MissingWait, origin, at, harm + remedy(graph[origin].control()));
      return false;
    }
    covering |= proofs_in(node);
    lanes.pass(node);
    return (emptied_by(node) & covering) == 0;
  }

  // A later instruction of the same queue cannot get ahead of this one, even if its guard is false.
  uint8_t proofs_in(const Node& node) const {
    const isa::Control& control = node.control();
    if (writes) return isa::finishes_in_order(queue, node.timing().queue) ? mask_of(control.write_scoreboard) : 0;
    if (!isa::reads_in_order(queue, node.timing().queue)) return 0;
    return mask_of(control.read_scoreboard) | mask_of(control.write_scoreboard);
  }

  std::string harm_by(const Node& node) const {
    const char* state = writes ? "written" : "read";
    if (node.leaves_sight) return fmt::format("other code runs while {} is yet to be {}", registers.name(), state);
    if (node.op() == Op::EXIT && registers.file == isa::File::UR && !writes) {
      return fmt::format("the warp exits while {} is yet to be read", registers.name());
    }
    const bool in_order = (writes ? isa::finishes_in_order : isa::reads_in_order)(queue, node.timing().queue);
    for (const isa::Access& access : node.accesses) {
      if (!registers.overlaps(access) || (access.write ? in_order : !writes) || lanes.exclude(node, access)) continue;
      return fmt::format("{} is {} while it is yet to be {}", registers.name_in(access),
                         access.write ? "overwritten" : "read", state);
    }
    return {};
  }

  std::string remedy(const isa::Control& origin) const {
    const bool has_read = !writes && origin.read_scoreboard != isa::kNoScoreboard;
    const uint8_t own = has_read ? origin.read_scoreboard : origin.write_scoreboard;
    if (own == isa::kNoScoreboard) return ", and the first instruction sets no scoreboard for that";
    return fmt::format("; wait on scoreboard {}", own);
  }
};

bool sets_up_mbarrier(const Node& node) {
  const isa::Opcode& opcode = node.instruction->opcode;
  return opcode.op == Op::SYNCS && (opcode.has(Mod::EXCH) || opcode.has(Mod::CCTL));
}

// A fence that was given a scoreboard orders nothing until that is waited on.
struct OpenFence {
  uint32_t scoreboard;
  uint16_t is_membar;
  uint16_t is_set_up;

  bool orders(const Node& node) const {
    switch (node.timing_class) {
      case TimingClass::UniformMemory:
      case TimingClass::Posted:
      case TimingClass::Syncs: return node.op() != Op::CCTL && (is_set_up == 0 || !sets_up_mbarrier(node));
      case TimingClass::Fence: return is_set_up == 0;
      case TimingClass::Barrier:
      case TimingClass::Membar:
      case TimingClass::Gmma: return true;
      case TimingClass::Global:
      case TimingClass::Shared:
      case TimingClass::SharedAtomic: return is_membar != 0;
      default: return false;
    }
  }

  bool meet(Graph& graph, uint32_t origin, uint32_t at) const {
    const Node& node = graph[at];
    if (((node.control().wait_mask | emptied_by(node)) & mask_of(scoreboard)) != 0) return false;
    if (!orders(node)) return true;
    graph.report(Rule::UnfinishedFence, origin, at,
                 fmt::format("the second may start before the first is done; wait on scoreboard {}", scoreboard));
    return false;
  }
};

uint8_t fence_scoreboard(const Node& node) {
  if (node.op() == Op::MEMBAR) return node.control().read_scoreboard;
  return node.op() == Op::FENCE || sets_up_mbarrier(node) ? node.control().write_scoreboard : isa::kNoScoreboard;
}

}  // namespace

void check_scoreboards(Graph& graph) {
  Search<InFlight> in_flight(graph);
  Search<OpenFence> fences(graph);
  for (uint32_t at = 0; at < graph.size(); ++at) {
    const Node& node = graph[at];
    if (!node.timing().variable) continue;
    for (const isa::Access& access : node.accesses) {
      if (!isa::is_late(node.timing_class, access.file, access.write)) continue;
      uint8_t covering = mask_of(node.control().write_scoreboard);
      // A generic atomic knows whether it can run as soon as it has its address.
      const bool is_early = !access.write || (node.op() == Op::ATOM && access.file == isa::File::P);
      if (is_early) covering |= mask_of(node.control().read_scoreboard);
      in_flight.follow(at, {Run::of(access), access.write, node.timing().queue, Lanes(node, access.file), covering});
    }
    if (const uint8_t scoreboard = fence_scoreboard(node); scoreboard != isa::kNoScoreboard) {
      fences.follow(at, {scoreboard, node.op() == Op::MEMBAR, sets_up_mbarrier(node)});
    }
  }
}

}  // namespace warpsmith::verify
