// Decides, for a whole module, where variables live and who calls whom.
#include <algorithm>

#include "translate/abi.h"
#include "translate/families.h"
#include "translate/inlining.h"
#include "translate/kernel_scope.h"

namespace warpsmith::translate {
namespace {

bool is_generic_access(const ptx::Spelling& spelling) {
  using enum ptx::Opcode;
  const ptx::Opcode opcode = spelling.opcode;
  return (opcode == Ld || opcode == St || opcode == Atom || opcode == Red) && spelling.spaces.empty();
}

// ptxas takes it only with -c, and leaves tables for a host compiler to complete.
[[noreturn]] void refuse_unified(std::string_view name, Location location) {
  fail(location, "'{}' is .unified, which is not supported: it would not have one address on the host and the GPU",
       name);
}

// The functions whose address is taken and whose parameters are a prototype's. A caller may ignore a result.
std::vector<ptx::FunctionId> fitting_functions(const ptx::Module& module, const ptx::Targets& prototype) {
  const auto same_size = [](const ptx::Variable& x, const ptx::Variable& y) {
    return align_up(x.size, 4) == align_up(y.size, 4) || x.size == 0 || y.size == 0;
  };
  std::vector<ptx::FunctionId> ids;
  for (ptx::FunctionId id = 0; id < module.functions.size(); ++id) {
    const ptx::Function& function = module.functions[id];
    if (!function.address_taken || function.is_entry) continue;
    const bool callable = module.functions[resolve_alias(module, id)].defined || is_driver_function(function.name);
    if (callable && std::ranges::equal(function.parameters.of(module.variables),
                                       prototype.parameters.of(module.variables), same_size)) {
      ids.push_back(id);
    }
  }
  return ids;
}

class Planner {
 public:
  Planner(const ptx::Module& module, cubin::Module& image)
      : module_(module), image_(image), program_{module, *image.target} {
    program_.relocatable = image.relocatable;
    image.independent_samplers = module.target.texmode_independent;
    program_.functions.resize(module.functions.size());
    program_.places.assign(module.variables.size(), ptx::kNone);
    program_.addressed.resize(module.variables.size());
  }

  Program run() {
    for (ptx::VariableId id = 0; id < module_.variables.size(); ++id) place_constant(id);
    for (ptx::VariableId id = 0; id < module_.variables.size(); ++id) write_variable(id);
    for (ptx::FunctionId id = 0; id < module_.functions.size(); ++id) scan(id);
    if (image_.bank4.bytes.size() > cubin::kBankBytes)
      fail("the module uses more than {} global variables", cubin::kBankBytes / 8);
    choose_inlining(program_);
    return std::move(program_);
  }

 private:
  std::string symbol(ptx::VariableId id) const { return symbol_of(module_, id); }

  void place_constant(ptx::VariableId id) {
    const ptx::Variable& variable = module_.variables[id];
    if (variable.space != ptx::Space::Const || variable.linkage == ptx::Linkage::Extern) return;
    const uint64_t at = align_up(image_.bank3.bytes.size(), variable.alignment);
    if (at + variable.size > cubin::kBankBytes) {
      fail(variable.location, "'{}' takes constant data past its limit of {} bytes", variable.name, cubin::kBankBytes);
    }
    program_.places[id] = static_cast<uint32_t>(at);
    image_.bank3.bytes.resize(at + variable.size);
    program_.constant_bytes = static_cast<uint32_t>(at + variable.size);
    image_.constants.push_back(
        {symbol(id), linkage_of(variable.linkage), static_cast<uint32_t>(at), static_cast<uint32_t>(variable.size)});
  }

  void initialise(const ptx::Variable& variable, cubin::Data& data, uint32_t at) {
    const uint64_t end = variable.relocations.empty() ? variable.bytes.size() : variable.size;
    if (data.bytes.size() < at + end) data.bytes.resize(at + end);
    std::copy(variable.bytes.begin(), variable.bytes.end(), data.bytes.begin() + at);
    for (const ptx::Relocation& relocation : variable.relocations) {
      const auto offset = static_cast<uint32_t>(at + relocation.offset);
      const bool is_offset = !relocation.is_function && !relocation.generic &&
                             module_.variables[relocation.target].space == ptx::Space::Const;
      if ((relocation.is_function || is_offset) && !program_.relocatable) {
        const uint64_t value = is_offset ? program_.places[relocation.target] + relocation.addend
                                         : function_pointer(module_, relocation.target);
        for (uint32_t i = 0; i < relocation.size; ++i)
          data.bytes[offset + i] = static_cast<uint8_t>(value >> 8 * (i + relocation.first_byte));
        continue;
      }
      const cubin::Relocation whole = address_at(offset, relocation);
      if (relocation.size == 8) data.relocations.push_back(whole);
      for (uint32_t i = 0; relocation.size != 8 && i < relocation.size; ++i) {
        data.relocations.push_back(
            {offset + i, cubin::one_byte_of(whole.type, relocation.first_byte + i), whole.symbol, whole.addend});
      }
    }
  }

  cubin::Relocation address_at(uint32_t offset, const ptx::Relocation& of) const {
    using enum cubin::RelocationType;
    if (!of.is_function) return {offset, of.generic ? GenericAddress : Address, symbol(of.target), of.addend};
    const ptx::Function& function = module_.functions[resolve_alias(module_, of.target)];
    return {offset, function.is_entry ? Kernel : Address, std::string(function.name)};
  }

  void write_variable(ptx::VariableId id) {
    const ptx::Variable& variable = module_.variables[id];
    if (variable.unified) refuse_unified(variable.name, variable.location);
    if (is_image(variable) && variable.space == ptx::Space::Global) {
      image_.images.emplace_back(describe_image(variable)).name = symbol(id);
    }
    if (variable.linkage == ptx::Linkage::Extern || is_image(variable) || (program_.relocatable && is_common(variable)))
      return;
    if (variable.space == ptx::Space::Const) initialise(variable, image_.bank3, program_.places[id]);
    if (variable.space != ptx::Space::Global) return;
    image_.globals.push_back(
        {symbol(id), linkage_of(variable.linkage), variable.managed, variable.alignment, variable.size});
    initialise(variable, image_.globals.back().initial, 0);
  }

  void note_variable(ptx::VariableId id, Program::FunctionFacts& facts, Location location) {
    const ptx::Variable& variable = module_.variables[id];
    if (variable.space == ptx::Space::Shared) {
      if (facts.shared.empty() || facts.shared.back() != id) facts.shared.push_back(id);
    } else if (program_.relocatable || is_image(variable)) {
      return;
    } else if (variable.space != ptx::Space::Param && variable.linkage == ptx::Linkage::Extern) {
      fail(location, "Unresolved extern variable '{}'", variable.name);
    } else if (variable.space == ptx::Space::Global && program_.places[id] == ptx::kNone) {
      program_.places[id] = image_.bank4.add_address(symbol(id));
    }
  }

  // `rest` is the size of what a parameter without a size would get.
  static void note_arguments(const Signature& signature, uint32_t rest, Program::FunctionFacts& facts) {
    const bool variadic = !signature.parameters.empty() && signature.parameters.back().words == 0;
    facts.outgoing_bytes = std::max(facts.outgoing_bytes, signature.stack_bytes + (variadic ? rest : 0));
    facts.dynamic_stack |= signature.stack_alignment > kStackAlignment;
  }

  uint32_t group_of(const ptx::Targets& targets, const ptx::Function& caller) {
    std::vector<uint32_t> words;
    for (const ptx::Variable& parameter : targets.parameters.of(module_.variables))
      words.insert(words.end(), {words_in(parameter.size), words_of(parameter)});
    const auto [place, added] = groups_.try_emplace({targets.ids, std::move(words)}, program_.call_groups.size());
    if (!added) return place->second;
    CallGroup& group = program_.call_groups.emplace_back();
    group.callees = possible_callees(module_, targets);
    std::vector<ptx::FunctionId>& external = external_callees_.emplace_back();
    for (const ptx::FunctionId id : group.callees) {
      group.result_words = std::max(group.result_words, words_of(module_, module_.functions[id].results));
      if (!module_.functions[id].defined) external.push_back(id);
    }
    group.dispatcher = {.name = "__dispatch", .location = caller.location, .parameters = targets.parameters};
    return place->second;
  }

  void note_callee(ptx::FunctionId id, uint32_t rest, Program::FunctionFacts& facts) {
    const ptx::Function& callee = module_.functions[id];
    if (program_.relocatable || !callee.defined)
      note_arguments({module_, callee.parameters, callee.results}, rest, facts);
    if (callee.defined) {
      facts.callees.push_back(id);
    } else if (!program_.relocatable && is_driver_function(callee.name) &&
               program_.functions[id].address_slot == ptx::kNone) {
      program_.functions[id].address_slot = image_.bank4.add_address(std::string(callee.name));
    }
  }

  void note_call(const ptx::Function& caller, std::span<const ptx::Operand> operands, Program::FunctionFacts& facts) {
    constexpr uint64_t kWidestRegister = 16;
    const auto arguments = caller.elements(operands[2]);
    const bool ends_in_variable = !arguments.empty() && arguments.back().kind == ptx::OperandKind::Variable;
    const auto rest = static_cast<uint32_t>(
        align_up(ends_in_variable ? module_.variables[arguments.back().id].size : kWidestRegister, 4));
    if (operands[1].kind == ptx::OperandKind::Function)
      return note_callee(resolve_alias(module_, operands[1].id), rest, facts);
    const ptx::Targets& targets = caller.targets[operands[3].id];
    if (program_.relocatable) return note_arguments({module_, targets.parameters, targets.results}, rest, facts);
    const auto [place, added] = program_.group_numbers.try_emplace(&targets);
    if (added) place->second = group_of(targets, caller);
    const uint32_t number = place->second;
    ++program_.call_groups[number].sites;
    facts.groups.push_back(number);
    // The driver's functions take what a site passes on the stack, which may differ from site to site.
    for (const ptx::FunctionId callee : external_callees_[number]) note_callee(callee, rest, facts);
  }

  void note_gradient(const std::optional<DriverCall>& call, Program::FunctionFacts& facts) {
    if (!call) return;
    note_arguments(call->signature, 0, facts);
    if (program_.relocatable) {
      program_.driver_prototypes[call->name] = call->prototype;
    } else if (!program_.driver_slots.contains(call->name)) {
      program_.driver_slots[call->name] = image_.bank4.add_address(call->name);
    }
  }

  void scan(ptx::FunctionId id) {
    const ptx::Function& function = module_.functions[id];
    Program::FunctionFacts& facts = program_.functions[id];
    if (function.unified) refuse_unified(function.name, function.location);
    if (program_.relocatable && (function.address_taken || function.linkage != ptx::Linkage::Internal)) {
      program_.functions[resolve_alias(module_, id)].exposed = true;
    }
    for (const ptx::Instruction& instruction : function.instructions) {
      const auto operands = function.operands(instruction);
      const ptx::Spelling& spelling = module_.spelling(instruction);
      facts.dynamic_stack |= spelling.opcode == ptx::Opcode::Alloca || spelling.opcode == ptx::Opcode::Stacksave ||
                             spelling.opcode == ptx::Opcode::Stackrestore;
      facts.in_cluster |= spelling.opcode == ptx::Opcode::Mapa || spelling.opcode == ptx::Opcode::BarrierClusterArrive;
      facts.marks_pointers |= is_generic_access(spelling);
      if (spelling.opcode == ptx::Opcode::Tex) note_gradient(gradient_function(spelling, operands), facts);
      if (spelling.opcode == ptx::Opcode::Call) {
        note_call(function, operands, facts);
        continue;
      }
      for (const ptx::Operand& operand : operands) {
        const bool compound = operand.kind == ptx::OperandKind::Vector || operand.kind == ptx::OperandKind::Indexed;
        for (const ptx::Operand& part : compound ? function.elements(operand) : std::span(&operand, 1)) {
          const bool is_base = part.kind == ptx::OperandKind::Address && part.base == ptx::AddressBase::Variable;
          if (!is_base && part.kind != ptx::OperandKind::Variable) continue;
          note_variable(part.id, facts, instruction.location());
          if (!is_base || spelling.space() != ptx::Space::Param) program_.addressed[part.id] = true;
        }
      }
    }
  }

  const ptx::Module& module_;
  cubin::Module& image_;
  Program program_;
  std::vector<std::vector<ptx::FunctionId>> external_callees_;  // by group
  // By the callees that are listed, and the words that each parameter fills and is passed in.
  std::map<std::pair<std::vector<uint32_t>, std::vector<uint32_t>>, uint32_t> groups_;
};

}  // namespace

cubin::Linkage linkage_of(ptx::Linkage linkage) {
  switch (linkage) {
    case ptx::Linkage::Internal: return cubin::Linkage::Local;
    case ptx::Linkage::Weak:
    case ptx::Linkage::Common: return cubin::Linkage::Weak;
    default: return cubin::Linkage::Visible;
  }
}

// A name in a function's scope need not be unique in the module.
std::string symbol_of(const ptx::Module& module, ptx::VariableId id) {
  const ptx::Variable& variable = module.variables[id];
  if (variable.owner == ptx::kNone || variable.linkage == ptx::Linkage::Extern) return std::string(variable.name);
  return fmt::format("${}${}${}", module.functions[variable.owner].name, variable.name, id);
}

ptx::FunctionId resolve_alias(const ptx::Module& module, ptx::FunctionId id) {
  return module.functions[id].alias_of == ptx::kNone ? id : module.functions[id].alias_of;
}

uint32_t function_pointer(const ptx::Module& module, ptx::FunctionId id) {
  return (resolve_alias(module, id) + 1) * 16;
}

// Those that ptxas leaves for the loader to find in a whole program.
bool is_driver_function(std::string_view name) {
  constexpr std::string_view kNames[] = {"vprintf",
                                         "vfprintf",
                                         "__assertfail",
                                         "malloc",
                                         "free",
                                         "__profile",
                                         "cudaGraphLaunch",
                                         "cudaGraphSetConditional",
                                         "cudaGraphKernelNodeSetEnabled",
                                         "cudaGraphKernelNodeSetGridDim",
                                         "cudaGraphKernelNodeSetParam",
                                         "cudaGraphKernelNodeUpdatesApply"};
  return std::ranges::count(kNames, name) != 0 || name.starts_with("__cuda_syscall");
}

std::vector<ptx::FunctionId> possible_callees(const ptx::Module& module, const ptx::Targets& targets) {
  std::vector<ptx::FunctionId> ids =
      targets.kind == ptx::Targets::Kind::Functions ? targets.ids : fitting_functions(module, targets);
  for (ptx::FunctionId& id : ids) id = resolve_alias(module, id);
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

Program lay_out(const ptx::Module& module, cubin::Module& image) {
  Program program = Planner(module, image).run();
  program.has_mbarriers = std::ranges::any_of(module.spellings, [](const ptx::Spelling& spelling) {
    return spelling.text.starts_with("mbarrier.") || spelling.opcode == ptx::Opcode::CpAsyncMbarrierArrive;
  });
  return program;
}

}  // namespace warpsmith::translate
