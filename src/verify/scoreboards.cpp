// The hazards on registers that only a wait on a scoreboard can cover.
#include <fmt/core.h>

#include "verify/queues.h"
#include "verify/search.h"

namespace warpsmith::verify {
namespace {

using isa::Op;

bool waits_for_count(const Node& node) { return node.op() == Op::DEPBAR && node.opcode().has(isa::Mod::LE); }

// Whether threads of the warp that are elsewhere in the code run next, with the same uniform registers.
bool gives_way(const Node& node) { return node.op() == Op::YIELD || node.op() == Op::NANOSLEEP; }

// A variable-latency instruction has yet to read or write some registers.
struct InFlight {
  static constexpr uint8_t kMostCounted = 64;  // more than a DEPBAR.LE can name

  Run registers;
  Lanes lanes;
  Queue queue;
  uint8_t covering : 7;  // a wait on any of these scoreboards proves it over
  bool writes : 1;
  uint8_t counter;  // the mask of a scoreboard that DEPBAR.LE watches. Until this is over, it counts at least `counted`
  uint8_t counted = 0;

  Interest interest() const {
    const Signature own = registers.signature();
    return {writes ? own : 0, own | lanes.predicate(), static_cast<Traits>(covering | kSpecial)};
  }

  bool meet(Graph& graph, uint32_t origin, uint32_t at) {
    const Node& node = graph[at];
    if (node.has(covering) || (queue == Queue::Memory && drains_memory_queue(node))) return false;
    const bool is_close =
        ((node.writes | node.reads) & registers.signature()) != 0 || node.has(kJumps | kLeavesSight) || gives_way(node);
    if (is_close && is_harmed(graph, origin, at)) return false;
    lanes.pass(node);
    if (is_in_order_with(node)) add_proofs(node.control());
    return node.op() != Op::DEPBAR || !is_ended_by(node);
  }

  // A later instruction of the same queue cannot get ahead of this one, even if its guard is false.
  bool is_in_order_with(const Node& node) const {
    return queue != Queue::None && queue == (writes ? result_queue(node) : source_queue(node));
  }

  void add_proofs(const isa::Control& control) {
    const uint8_t proofs = mask_of(control.write_scoreboard) | (writes ? 0 : mask_of(control.read_scoreboard));
    covering |= proofs;
    if ((proofs & counter) == 0) return;
    counter = std::bit_floor<uint8_t>(proofs & counter);
    counted = std::min<uint8_t>(counted + 1, kMostCounted);
  }

  bool is_ended_by(const Node& depbar) const {
    if ((emptied_by(depbar) & covering) != 0) return true;
    if (!waits_for_count(depbar) || depbar.is_guarded()) return false;
    const auto& operands = depbar.instruction->operands;
    return mask_of(operands[0].value) == counter && operands[1].value < counted;
  }

  bool is_harmed(Graph& graph, uint32_t origin, uint32_t at) const {
    const Node& node = graph[at];
    const char* state = writes ? "written" : "read";
    const auto report = [&](const std::string& harm) {
      graph.report(Rule::MissingWait, origin, at, harm + remedy(graph[origin].control()));
      return true;
    };
    if (node.has(kLeavesSight))
      return report(fmt::format("other code runs while {} is yet to be {}", registers.name(), state));
    if ((node.op() == Op::EXIT || gives_way(node)) && registers.file == isa::File::UR && !writes) {
      return report(fmt::format("{} while {} is yet to be read",
                                gives_way(node) ? "the warp's other threads may run" : "the warp exits",
                                registers.name()));
    }
    for (const isa::Access& access : node.accesses) {
      if (!registers.overlaps(access) || (access.write ? is_in_order_with(node) : !writes)) continue;
      if (lanes.exclude(node, access)) continue;
      return report(fmt::format("{} is {} while it is yet to be {}", registers.name_in(access),
                                access.write ? "overwritten" : "read", state));
    }
    return false;
  }

  std::string remedy(const isa::Control& origin) const {
    const bool has_read = !writes && origin.read_scoreboard != isa::kNoScoreboard;
    const uint8_t own = has_read ? origin.read_scoreboard : origin.write_scoreboard;
    if (own == isa::kNoScoreboard) return ", and the first instruction sets no scoreboard for that";
    return fmt::format("; wait on scoreboard {}", own);
  }
};

// The scoreboards for which some DEPBAR.LE names a count above zero.
uint8_t counters_of(const Graph& graph) {
  uint8_t counters = 0;
  for (const Node& node : graph.nodes) {
    if (node.timing_class != isa::TimingClass::Depbar || !waits_for_count(node)) continue;
    if (node.instruction->operands[1].value != 0) counters |= mask_of(node.instruction->operands[0].value);
  }
  return counters;
}

}  // namespace

unsigned emptied_by(const Node& node) {
  if (node.op() != Op::DEPBAR || node.is_guarded()) return 0;
  const auto& operands = node.instruction->operands;
  const bool to_zero = waits_for_count(node) && operands[1].value == 0;
  return operands.back().value | (to_zero ? mask_of(operands[0].value) : 0);
}

void check_scoreboards(Graph& graph) {
  Search<InFlight> search(graph);
  const uint8_t counters = counters_of(graph);
  for (uint32_t at = 0; at < graph.size(); ++at) {
    const Node& node = graph[at];
    if (!node.timing().variable) continue;
    for (const isa::Access& access : node.accesses) {
      if (!isa::is_late(node.timing_class, access.file, access.write)) continue;
      const Queue queue = access.write ? result_queue(node) : source_queue(node);
      InFlight fact{Run::of(access), Lanes(node, access.file), queue, 0, access.write, counters};
      fact.add_proofs(node.control());
      // A generic atomic knows whether it can run as soon as it has its address.
      if (node.op() == Op::ATOM && access.file == isa::File::P)
        fact.covering |= mask_of(node.control().read_scoreboard);
      search.follow(at, fact);
    }
  }
}

}  // namespace warpsmith::verify
