// The hazards that stall counts have to cover.
#include <fmt/core.h>

#include "isa/control.h"
#include "support/text.h"
#include "verify/search.h"

namespace warpsmith::verify {
namespace {

using isa::Hazard;

isa::Role role_of(const isa::Access& access) {
  return access.operand == isa::Access::kGuard ? isa::Role::Guard : isa::Role::Data;
}

isa::TimingClass port_of(const Node& node, const isa::Access& access, unsigned reg) {
  if (access.file != isa::File::R) return node.timing_class;
  return isa::port(node.timing_class, access.write, reg - access.first, access.count);
}

std::string too_soon(std::string_view what, unsigned cycles, unsigned needed) {
  return fmt::format("{} after {}, but needs {}", what, count_of(cycles, "cycle"), needed);
}

// One register was read or written `age` cycles ago.
struct RecentUse {
  Run reg;
  bool wrote;
  isa::TimingClass port;
  isa::Role role;
  Lanes lanes;
  uint8_t age;

  unsigned horizon() const { return isa::longest_distance(port, reg.file, wrote); }

  unsigned needed_by(const Node& node, const isa::Access& access) const {
    const isa::TimingClass second = port_of(node, access, reg.first);
    if (!wrote) return isa::distance(Hazard::WriteAfterRead, port, second, reg.file, role).cycles;
    const Hazard hazard = access.write ? Hazard::WriteAfterWrite : Hazard::ReadAfterWrite;
    return isa::distance(hazard, port, second, reg.file, role_of(access)).cycles;
  }

  bool meet(Graph& graph, uint32_t origin, uint32_t at) {
    const Node& node = graph[at];
    bool replaced = false;
    for (const isa::Access& access : node.accesses) {
      if (!reg.overlaps(access) || !(wrote || access.write) || lanes.exclude(node, access)) continue;
      if (const unsigned needed = needed_by(node, access); age < needed) {
        const auto what = fmt::format("{} is {}", reg.name(), access.write ? "overwritten" : "read");
        graph.report(Rule::ShortStall, origin, at, too_soon(what, age, needed));
      }
      replaced |= access.write && !node.is_guarded();
    }
    lanes.pass(node);
    age += isa::stall_cycles(node.control());
    if (node.leaves_sight && wrote) check_unseen_reader(graph, origin, at);
    return !replaced && age < horizon();
  }

  // The code that we cannot see is taken to start with a plain instruction that reads the register.
  void check_unseen_reader(Graph& graph, uint32_t origin, uint32_t at) const {
    const isa::Role use = reg.file == isa::File::P ? isa::Role::Guard : isa::Role::Data;
    const unsigned needed = isa::distance(Hazard::ReadAfterWrite, port, isa::TimingClass::Alu, reg.file, use).cycles;
    if (age >= needed) return;
    graph.report(Rule::ShortStall, origin, at,
                 too_soon(fmt::format("other code may read {}", reg.name()), age, needed));
  }
};

// An instruction that others must keep their distance from issued `age` cycles ago.
struct RecentIssue {
  uint32_t first_class;
  uint32_t age;

  bool meet(Graph& graph, uint32_t origin, uint32_t at) {
    const auto first = static_cast<isa::TimingClass>(first_class);
    const unsigned needed = isa::issue_distance(first, graph[at].timing_class).cycles;
    if (age < needed) graph.report(Rule::ShortStall, origin, at, too_soon("the second issues", age, needed));
    age += isa::stall_cycles(graph[at].control());
    return age < isa::longest_issue_distance(first);
  }
};

void check_control_code(Graph& graph, uint32_t at) {
  const isa::Control& control = graph[at].control();
  const unsigned cycles = isa::stall_cycles(control);
  if (const char* misfit = isa::control_misfit(*graph[at].instruction)) {
    graph.report(Rule::BadControlCode, at, at, misfit);
  } else if (cycles < graph[at].timing().least_stall) {
    graph.report(Rule::ShortStall, at, at, too_soon("it goes on", cycles, graph[at].timing().least_stall));
  }
  if (control.read_scoreboard == isa::kScoreboards || control.write_scoreboard == isa::kScoreboards) {
    graph.report(Rule::BadControlCode, at, at, fmt::format("there is no scoreboard {}", isa::kScoreboards));
  }
  const unsigned raised = 1U << control.read_scoreboard | 1U << control.write_scoreboard;
  for (const uint32_t next : graph.successors(at)) {
    if (cycles >= isa::kScoreboardDelay || (graph[next].control().wait_mask & raised) == 0) continue;
    graph.report(Rule::ShortStall, at, next, too_soon("the scoreboard is waited on", cycles, isa::kScoreboardDelay));
  }
}

}  // namespace

void check_stalls(Graph& graph) {
  Search<RecentUse> uses(graph);
  Search<RecentIssue> issues(graph);
  for (uint32_t at = 0; at < graph.size(); ++at) {
    const Node& node = graph[at];
    check_control_code(graph, at);
    const auto age = static_cast<uint8_t>(isa::stall_cycles(node.control()));
    if (age < isa::longest_issue_distance(node.timing_class)) {
      issues.follow(at, {static_cast<uint32_t>(node.timing_class), age});
    }
    for (const isa::Access& access : node.accesses) {
      const Lanes lanes(node, access.file);
      for (unsigned reg = access.first; reg < access.first + access.count; ++reg) {
        const Run one{access.file, static_cast<uint8_t>(reg), 1};
        const RecentUse use{one, access.write, port_of(node, access, reg), role_of(access), lanes, age};
        if (age < use.horizon()) uses.follow(at, use);
      }
    }
  }
}

}  // namespace warpsmith::verify
