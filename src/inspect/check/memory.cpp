// Pointers that are used in the wrong space, or after their memory has gone.
#include <set>

#include "inspect/check/accesses.h"
#include "inspect/check/thread.h"
#include "ptx/registers.h"

namespace warpsmith::inspect {
namespace {

using ir::Space;
using ptx::Opcode;

std::string_view name_of(Space space) {
  constexpr std::string_view kNames[] = {"generic", "global", "shared", "shared", "local", "constant", "parameter"};
  return kNames[static_cast<size_t>(space)];
}

bool is_private(const analysis::Provenance& pointer) {
  return pointer.is_pointer() && (pointer.space == Space::Local || ir::same_memory(pointer.space, Space::Shared));
}

class Checker {
 public:
  explicit Checker(const Subject& subject) : s_(subject), anyone_(subject) {}

  void run(std::span<const Access> accesses) {
    for (const Access& access : accesses) {
      if (anyone_.reach(*access.step) == Reach::No) continue;
      judge_space(access);
      judge_owner(access);
      judge_escape(access);
    }
    for (const Step& step : s_.steps) {
      if (step.spelling.opcode == Opcode::Cvta && !s_.may_be_wrong_callee(step) && anyone_.reach(step) != Reach::No)
        judge_conversion(step);
    }
    if (s_.f.is_kernel) judge_last_remote_access(accesses);
  }

 private:
  std::string target(const analysis::Provenance& pointer, const ptx::Variable* variable) const {
    const std::string memory =
        fmt::format("{}{} memory", pointer.remote ? "another block's " : "", name_of(pointer.space));
    return variable == nullptr ? memory : fmt::format("'{}', in {}", variable->name, memory);
  }

  // A function's parameter is in local memory once its address is taken.
  static bool suits(const Access& access) {
    const bool in_frame =
        access.variable != nullptr && access.variable->space == ptx::Space::Param && access.from.space == Space::Local;
    return ir::same_memory(access.space, access.from.space) || (in_frame && access.space == Space::Param);
  }

  void judge_space(const Access& access) const {
    const analysis::Provenance& from = access.from;
    if (!from.is_pointer()) return;
    const auto report = [&](std::string_view kind, std::string_view what, std::string_view advice = {}) {
      s_.findings.add(*access.step, kind, fmt::format("{} {}{}", what, target(from, access.variable), advice));
    };
    if (access.writes && (from.space == Space::Const || (from.space == Space::Param && access.space != Space::Param))) {
      report("constant", "this writes to", ", which is read-only");
    } else if (access.space == Space::Generic) {
      if (from.generic || from.space == Space::Global) return;
      report("space", "this generic access has the direct address of", ": cvta makes a generic one");
    } else if (!suits(access)) {
      report("space", fmt::format("this {} access has a pointer to", name_of(access.space)));
    } else if (from.generic) {
      report("space", "this direct access has the generic address of", ": cvta.to makes a direct one");
    } else if (from.remote && access.space == Space::Shared && access.step->spelling.spaces.size() == 1 &&
               access.step->spelling.space() == ptx::Space::Shared) {
      report("space", "this access to the block's own shared memory has a pointer to", ": use .shared::cluster");
    }
  }

  void judge_conversion(const Step& step) const {
    if (step.operands()[1].kind != ptx::OperandKind::Register || step.spelling.has(ptx::Modifier::To)) return;
    const analysis::Provenance& from = s_.provenance[step.value_of(step.operands()[1].id)];
    const Space space = translate::space_of(step.spelling.space());
    if (!from.is_pointer() || (ir::same_memory(from.space, space) && !from.generic) || space == Space::Param) return;
    s_.findings.add(
        step, "space",
        fmt::format("this converts a {} address, but has {} {}", name_of(space),
                    from.generic ? "the generic address of" : "a pointer to", target(from, variable_of(s_, from))));
  }

  bool calls(ptx::FunctionId caller, ptx::FunctionId callee) {
    const auto [known, added] = callees_.try_emplace(caller, std::set{caller});
    for (std::vector work(added ? 1 : 0, caller); !work.empty();) {
      const std::vector<ptx::FunctionId>& next = s_.program.functions[work.back()].callees;
      work.pop_back();
      std::ranges::copy_if(next, std::back_inserter(work),
                           [&, &seen = known->second](auto id) { return seen.insert(id).second; });
    }
    return known->second.contains(callee);
  }

  void judge_owner(const Access& access) {
    if (access.variable == nullptr || access.from.space != Space::Local || access.variable->owner == ptx::kNone) return;
    if (calls(access.variable->owner, &access.step->function - s_.module.functions.data())) return;
    s_.findings.add(*access.step, "lifetime",
                    fmt::format("this uses '{}', a local variable of '{}', after that function has returned",
                                access.variable->name, s_.module.functions[access.variable->owner].name));
  }

  void judge_escape(const Access& access) const {
    const Step& step = *access.step;
    const bool to_global = access.space == Space::Global ||
                           (access.space == Space::Generic && access.from.space == Space::Global &&
                            (access.from.is_pointer() || access.from.kind == analysis::Provenance::Kind::Parameter));
    const bool returns = access.variable != nullptr && access.variable->role == ptx::Variable::Role::Result;
    if (!access.writes || (step.spelling.opcode != Opcode::St && step.spelling.opcode != Opcode::Atom)) return;
    ptx::for_each_register(step.function, step.instruction, [&](const ptx::Operand& operand, size_t) {
      if (operand.kind != ptx::OperandKind::Register || operand.written) return;
      const analysis::Provenance& stored = s_.provenance[step.value_of(operand.id)];
      if (!is_private(stored)) return;
      const ptx::Variable* variable = variable_of(s_, stored);
      if (to_global) {
        s_.findings.add(step, "lifetime",
                        fmt::format("this stores the address of {} in global memory, which outlives the {}",
                                    variable == nullptr ? target(stored, nullptr) : target(stored, variable) + ',',
                                    stored.space == Space::Local ? "thread" : "block"));
      } else if (returns && stored.space == Space::Local && variable != nullptr &&
                 variable->owner == access.variable->owner) {
        s_.findings.add(
            step, "lifetime",
            fmt::format("'{}' returns the address of its own local variable '{}'", step.function.name, variable->name));
      }
    });
  }

  // A block's shared memory goes when it exits, so it must hear that the others are done with it.
  void judge_last_remote_access(std::span<const Access> accesses) const {
    const auto plain = [](const Access& access) {
      const Opcode opcode = access.step->spelling.opcode;
      return access.from.remote && (opcode == Opcode::Ld || opcode == Opcode::St) &&
             access.step->spelling.semantics <= ptx::Semantics::Weak;
    };
    const auto last = std::find_if(accesses.rbegin(), accesses.rend(), plain);
    if (last == accesses.rend()) return;
    const auto tells = [&](const Step& step) {
      const Opcode opcode = step.spelling.opcode;
      const bool signals = opcode == Opcode::BarrierClusterArrive || opcode == Opcode::MbarrierArrive ||
                           opcode == Opcode::Atom || opcode == Opcode::Red || opcode == Opcode::Call ||
                           step.spelling.semantics > ptx::Semantics::Weak;
      return signals && (&step > last->step || s_.f.blocks[last->step->block].loop != ir::kNoBlock);
    };
    if (std::ranges::any_of(s_.steps, tells)) return;
    s_.findings.add(*last->step, "lifetime",
                    "this uses another block's shared memory, and no cluster barrier follows to keep that block from "
                    "exiting first");
  }

  const Subject& s_;
  const Thread anyone_;
  std::map<ptx::FunctionId, std::set<ptx::FunctionId>> callees_;  // at any depth, with the function itself
};

}  // namespace

void check_memory(const Subject& s) {
  const std::vector<Access> accesses = find_accesses(s);
  Checker(s).run(accesses);
  check_extents(s, accesses);
}

}  // namespace warpsmith::inspect
