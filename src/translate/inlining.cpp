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
// Each group is a node of its own, numbered after the functions.
std::vector<ptx::FunctionId> order_callees_first(Program& program) {
  const size_t functions = program.functions.size(), count = functions + program.call_groups.size();
  std::vector<std::vector<size_t>> callers(count);
  std::vector<size_t> waiting(count), ready;
  const auto add_call = [&](size_t caller, size_t callee) {
    callers[callee].push_back(caller);
    ++waiting[caller];
  };
  for (ptx::FunctionId id = 0; id < functions; ++id) {
    for (const ptx::FunctionId callee : program.functions[id].callees) add_call(id, callee);
    for (const uint32_t group : program.functions[id].groups) add_call(id, functions + group);
  }
  for (size_t node = functions; node < count; ++node) {
    for (const ptx::FunctionId callee : program.call_groups[node - functions].callees) add_call(node, callee);
  }
  for (size_t node = 0; node < count; ++node) {
    if (waiting[node] == 0) ready.push_back(node);
  }
  std::vector<ptx::FunctionId> order;
  while (!ready.empty()) {
    const size_t node = ready.back();
    ready.pop_back();
    if (node < functions) order.push_back(static_cast<ptx::FunctionId>(node));
    for (const size_t caller : callers[node]) {
      if (--waiting[caller] == 0) ready.push_back(caller);
    }
  }
  for (size_t node = 0; node < count; ++node) {
    (node < functions ? program.functions[node].recursive : program.call_groups[node - functions].recursive) =
        waiting[node] != 0;
  }
  return order;
}

void choose_dispatcher(const ptx::Module& module, CallGroup& group) {
  const uint64_t most = group.recursive ? kMaxExpandedRecursiveCalls : kMaxExpandedCalls;
  // A subroutine takes a fixed number of words, and cannot reach the variables in the kernel's frame.
  const bool possible = !is_variadic(module, group.dispatcher.parameters) && module.module_locals.empty();
  group.has_dispatcher =
      possible && group.sites > 1 && group.callees.size() > 1 && group.sites * group.callees.size() > most;
}

class Inliner {
 public:
  explicit Inliner(Program& program) : program_(program), functions_(program.functions.size()) {
    for (const Program::FunctionFacts& facts : program.functions) {
      for (const ptx::FunctionId callee : facts.callees) ++functions_[callee].copies;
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
    std::ranges::for_each(program_.functions[id].callees, add);
    for (const uint32_t number : program_.functions[id].groups) {
      const CallGroup& group = program_.call_groups[number];
      if (!group.has_dispatcher) std::ranges::for_each(group.callees, add);
    }
  }

  Program& program_;
  std::vector<Measures> functions_;
};

}  // namespace

void choose_inlining(Program& program) {
  const std::vector<ptx::FunctionId> order = order_callees_first(program);
  for (CallGroup& group : program.call_groups) choose_dispatcher(program.module, group);
  Inliner inliner(program);
  for (const ptx::FunctionId id : order) {
    if (program.module.functions[id].defined) inliner.decide(id);
  }
}

}  // namespace warpsmith::translate
