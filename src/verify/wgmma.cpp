// The registers of wgmma, which no scoreboard guards.
#include <fmt/core.h>

#include <algorithm>
#include <bitset>

#include "verify/search.h"

namespace warpsmith::verify {
namespace {

using isa::TimingClass;

bool commits(const Node& node) {
  const auto& operands = node.instruction->operands;
  const auto is_group = [](const isa::Operand& operand) {
    return operand.kind == isa::Kind::Keyword && operand.value == static_cast<uint32_t>(isa::Mod::gsb0);
  };
  return node.timing_class == TimingClass::Gmma && std::any_of(operands.begin(), operands.end(), is_group);
}

// An MMA may use its registers until a WARPGROUP.DEPBAR lets fewer groups stay pending than were committed since.
struct MmaInFlight {
  static constexpr uint32_t kMostGroups = 8;  // more than a DEPBAR can name

  Run registers;
  bool is_accumulator;
  uint32_t groups;  // its own included

  Interest interest() const { return {registers.signature(), registers.signature(), kWarpgroup | kJumps}; }

  // MMAs of one shape may chain on an accumulator, and anything may read a fragment of A.
  bool allows(const Node& node, const isa::Access& access) const {
    if (!is_accumulator && !access.write) return true;
    return node.timing_class == TimingClass::Gmma && access.first == registers.first && access.count == registers.count;
  }

  bool meet(Graph& graph, uint32_t origin, uint32_t at) {
    const Node& node = graph[at];
    for (const isa::Access& access : node.accesses) {
      if (!registers.overlaps(access) || allows(node, access)) continue;
      graph.report(Rule::WgmmaInFlight, origin, at,
                   fmt::format("{} is {} before a WARPGROUP.DEPBAR has waited for the MMA that uses it",
                               registers.name_in(access), access.write ? "written" : "read"));
      return false;
    }
    if (node.op() == isa::Op::EXIT && is_accumulator) {
      graph.report(Rule::WgmmaInFlight, origin, at,
                   groups == 0 ? "the warp exits before the MMA is committed"
                               : "the warp exits before a WARPGROUP.DEPBAR has waited for the MMA");
      return false;
    }
    if (node.is_guarded()) return true;
    if (commits(node)) groups = std::min(groups + 1, kMostGroups);
    return node.timing_class != TimingClass::GmmaWait || groups <= node.instruction->operands.back().value;
  }
};

// Another instruction wrote some registers, and no WARPGROUP.ARRIVE has come since.
struct Unfenced {
  Run registers;
  std::array<uint8_t, 5> unused{};

  static Interest interest() { return {.traits = kWarpgroup}; }

  bool meet(Graph& graph, uint32_t origin, uint32_t at) const {
    const Node& node = graph[at];
    if (node.timing_class != TimingClass::Gmma) return node.timing_class != TimingClass::GmmaArrive;
    for (const isa::Access& access : node.accesses) {
      if (access.write || !registers.overlaps(access)) continue;
      graph.report(Rule::WgmmaUnfenced, origin, at,
                   fmt::format("no WARPGROUP.ARRIVE comes between the write to {} and the MMA that reads it",
                               registers.name_in(access)));
      return false;
    }
    return true;
  }
};

// A WARPGROUP.ARRIVE that no MMA has followed. Another one has hung our code on an H100.
struct Unused {
  uint64_t unused = 0;

  static Interest interest() { return {.traits = kWarpgroup}; }

  static bool meet(Graph& graph, uint32_t origin, uint32_t at) {
    if (graph[at].timing_class != TimingClass::GmmaArrive) return graph[at].timing_class != TimingClass::Gmma;
    graph.report(Rule::WgmmaFencedTwice, origin, at, "no MMA comes between two WARPGROUP.ARRIVEs");
    return false;
  }
};

}  // namespace

void check_wgmma(Graph& graph) {
  if (std::ranges::none_of(graph.nodes, [](const Node& node) { return node.has(kWarpgroup); })) return;
  Search<MmaInFlight> mmas(graph);
  std::bitset<512> used;
  for (uint32_t at = 0; at < graph.size(); ++at) {
    if (graph[at].timing_class != TimingClass::Gmma) continue;
    for (const isa::Access& access : graph[at].accesses) {
      if (access.file != isa::File::R) continue;
      mmas.follow(at, {Run::of(access), access.write, commits(graph[at]) ? 1U : 0U});
      for (unsigned reg = access.first; reg < access.first + access.count; ++reg) used[reg] = true;
    }
  }
  if (used.none()) return;
  Search<Unfenced> writes(graph);
  for (uint32_t at = 0; at < graph.size(); ++at) {
    if (graph[at].timing_class == TimingClass::Gmma) continue;
    for (const isa::Access& access : graph[at].accesses) {
      if (!access.write || access.file != isa::File::R) continue;
      if (used[access.first] || used[access.first + access.count - 1]) writes.follow(at, {Run::of(access)});
    }
  }
}

void check_wgmma_fences(Graph& graph) {
  Search<Unused> fences(graph);
  for (uint32_t at = 0; at < graph.size(); ++at) {
    if (graph[at].timing_class == TimingClass::GmmaArrive) fences.follow(at, {});
  }
}

}  // namespace warpsmith::verify
