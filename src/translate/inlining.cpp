// Decides which functions are inlined, and which calls through pointers share a dispatcher. Both are bounded so that
// code grows no faster than its source, and the translator's recursion stays shallow.
#include "translate/inlining.h"

#include <algorithm>

#include "translate/abi.h"

namespace warpsmith::translate {
namespace {

constexpr uint64_t kAlwaysInlinedSize = 100;
constexpr uint64_t kMaxInlinedCopiesSize = 3000;
constexpr uint32_t kMaxInlineHeight = 48;

// How many direct calls the sites of one group may become. A dispatcher that is on a cycle of calls adds its return
// address to the stack at each level, so it is then a last resort.
constexpr uint64_t kMaxExpandedCalls = 32;
constexpr uint64_t kMaxExpandedRecursiveCalls = 4096;

// Works up from the leaves of the call graph. What that never reaches is recursive, or calls something that is.
std::vector<ptx::FunctionId> order_callees_first(Program& program) {
  const size_t count = program.functions.size();
  std::vector<std::vector<ptx::FunctionId>> callers(count);
  std::vector<size_t> waiting(count);
  std::vector<ptx::FunctionId> order;
  for (ptx::FunctionId id = 0; id < count; ++id) {
    for (const ptx::FunctionId callee : program.functions[id].callees) callers[callee].push_back(id);
    waiting[id] = program.functions[id].callees.size();
    if (waiting[id] == 0) order.push_back(id);
  }
  for (size_t i = 0; i < order.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
    for (const ptx::FunctionId caller : callers[order[i]]) {
      if (--waiting[caller] == 0) order.push_back(caller);
    }
  }
  for (ptx::FunctionId id = 0; id < count; ++id) program.functions[id].recursive = waiting[id] != 0;
  return order;
}

void choose_dispatcher(const Program& program, CallGroup& group) {
  const ptx::Module& module = program.module;
  group.recursive =
      std::ranges::any_of(group.callees, [&](ptx::FunctionId id) { return program.functions[id].recursive; });
  const uint64_t most = group.recursive ? kMaxExpandedRecursiveCalls : kMaxExpandedCalls;
  // A subroutine takes a fixed number of words, and cannot reach the variables in the kernel's frame.
  const bool possible = !is_variadic(module, group.dispatcher.parameters) && module.module_locals.empty();
  group.has_dispatcher =
      possible && group.sites > 1 && group.callees.size() > 1 && group.sites * group.callees.size() > most;
}

class Inliner {
 public:
  Inliner(Program& program, std::span<const CallSites> sites)
      : program_(program), sites_(sites), functions_(sites.size()) {
    for (const CallSites& own : sites) {
      for (const ptx::FunctionId callee : own.direct) ++functions_[callee].copies;
    }
    for (const CallGroup& group : program.call_groups) {
      for (const ptx::FunctionId callee : group.callees)
        functions_[callee].copies += group.has_dispatcher ? 1 : group.sites;
    }
  }

  // Its callees must have been decided.
  void decide(ptx::FunctionId id) {
    measure(id);
    const ptx::Module& module = program_.module;
    Program::FunctionFacts& facts = program_.functions[id];
    const auto [calls, size, height] = functions_[id];
    const uint64_t copies = calls + (facts.exposed ? 1 : 0);
    const bool replaceable = program_.relocatable && module.functions[id].linkage == ptx::Linkage::Weak;
    const bool needs_kernels_frame = !module.module_locals.empty();
    facts.inlined =
        !facts.dynamic_stack && !replaceable && height < kMaxInlineHeight &&
        (needs_kernels_frame || copies == 1 || size <= kAlwaysInlinedSize || size * copies <= kMaxInlinedCopiesSize);
  }

 private:
  struct Measures {
    uint64_t copies = 0;  // that inlining it would make
    uint64_t size = 0;    // in instructions, with all that it inlines
    uint32_t height = 0;  // of the functions that it inlines, one in another
  };

  void measure(ptx::FunctionId id) {
    Measures& own = functions_[id];
    const auto add = [&](ptx::FunctionId callee) {
      if (!program_.functions[callee].inlined) return;
      own.size += functions_[callee].size;
      own.height = std::max(own.height, functions_[callee].height + 1);
    };
    own.size = program_.module.functions[id].instructions.size();
    std::ranges::for_each(sites_[id].direct, add);
    for (const uint32_t number : sites_[id].groups) {
      const CallGroup& group = program_.call_groups[number];
      if (!group.has_dispatcher) std::ranges::for_each(group.callees, add);
    }
  }

  Program& program_;
  std::span<const CallSites> sites_;
  std::vector<Measures> functions_;
};

}  // namespace

void choose_inlining(Program& program, std::span<const CallSites> sites) {
  const std::vector<ptx::FunctionId> order = order_callees_first(program);
  for (CallGroup& group : program.call_groups) choose_dispatcher(program, group);
  Inliner inliner(program, sites);
  for (const ptx::FunctionId id : order) {
    if (program.module.functions[id].defined) inliner.decide(id);
  }
}

}  // namespace warpsmith::translate
