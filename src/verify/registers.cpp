// The reuse cache, and the count of registers.
#include <fmt/core.h>

#include "verify/search.h"

namespace warpsmith::verify {
namespace {

using isa::kReservedRegisters;

std::optional<unsigned> port_of(const Node& node, const isa::Access& access) {
  if (access.write || access.reuse_slot == isa::Access::kNoReuse || node.timing().variable) return std::nullopt;
  return access.reuse_slot;
}

// A register's value stays in the cache until the next read through the same port from the same bank.
struct Cached {
  Run reg;
  uint8_t port;
  uint32_t rewritten;

  static Interest interest() { return {.traits = kEveryNode}; }

  void pass_writes(const Node& node) {
    if ((node.writes & reg.signature()) == 0) return;
    for (const isa::Access& access : node.accesses) rewritten |= access.write && reg.overlaps(access);
  }

  bool meet(Graph& graph, uint32_t origin, uint32_t at) {
    const Node& node = graph[at];
    for (const isa::Access& access : node.accesses) {
      const bool same_bank = access.count > 1 || access.first % 2 == reg.first % 2;
      if (!same_bank || port_of(node, access) != port) continue;
      if (rewritten != 0 && reg.overlaps(access)) {
        graph.report(Rule::StaleReuse, origin, at,
                     fmt::format("{} was rewritten after .reuse kept it, so the old value is read", reg.name()));
      }
      return false;
    }
    pass_writes(node);
    return true;
  }
};

// How many registers a thread has: the declared count, or what USETMAXREG last made it.
struct Budget {
  uint64_t registers;

  static Interest interest() { return {.traits = kEveryNode}; }

  bool meet(Graph& graph, uint32_t /*origin*/, uint32_t at) {
    const Node& node = graph[at];
    for (const isa::Access& access : node.accesses) {
      const unsigned end = access.first + access.count;
      if (access.file != isa::File::R || end + kReservedRegisters <= registers) continue;
      graph.report(Rule::RegisterCount, at, at,
                   fmt::format("R{} needs a count of {} registers, but there are {}", end - 1, end + kReservedRegisters,
                               registers));
    }
    if (node.op() == isa::Op::USETMAXREG) registers = node.instruction->operands.back().value;
    return true;
  }
};

}  // namespace

void check_reuse(Graph& graph) {
  Search<Cached> search(graph);
  for (uint32_t at = 0; at < graph.size(); ++at) {
    const Node& node = graph[at];
    for (const isa::Access& access : node.accesses) {
      if (access.reuse_slot == isa::Access::kNoReuse) continue;
      if ((node.instruction->operands[access.operand].flags & isa::Operand::kReuse) == 0) continue;
      const std::optional<unsigned> port = port_of(node, access);
      for (unsigned reg = access.first; port && reg < access.first + access.count; ++reg) {
        Cached cached{{isa::File::R, static_cast<uint8_t>(reg), 1}, static_cast<uint8_t>(*port), 0};
        cached.pass_writes(node);
        search.follow(at, cached);
      }
    }
  }
}

void check_register_count(Graph& graph, uint32_t declared) {
  bool resizes = false;
  for (const Node& node : graph.nodes) resizes |= node.has(kSpecial) && node.op() == isa::Op::USETMAXREG;
  Budget budget{declared};
  if (resizes) {
    budget.meet(graph, 0, 0);
    Search<Budget>(graph).follow(0, budget);
    return;
  }
  for (uint32_t at = 0; at < graph.size(); ++at) budget.meet(graph, at, at);
}

}  // namespace warpsmith::verify
