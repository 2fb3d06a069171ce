#include "live/reach.h"

#include <algorithm>
#include <set>

#include "support/error.h"
#include "translate/kernel_scope.h"

namespace warpsmith::live {
namespace {

class Walk {
 public:
  explicit Walk(const ptx::Module& module) : module_(module) {}

  Reach from(ptx::FunctionId kernel) {
    for (add(kernel); !pending_.empty();) {
      const ptx::Function& function = module_.functions[pending_.back()];
      pending_.pop_back();
      if (!function.defined) visit_external(function.name);
      for (const ptx::Instruction& instruction : function.instructions) visit(function, instruction);
    }
    for (const ptx::VariableId id : variables_) {
      const std::string& symbol = reach_.variables.emplace_back(translate::symbol_of(module_, id));
      const auto is_function = [](const ptx::Relocation& relocation) { return relocation.is_function; };
      if (std::ranges::any_of(module_.variables[id].relocations, is_function)) reach_.function_tables.push_back(symbol);
    }
    return std::move(reach_);
  }

 private:
  void add(ptx::FunctionId id) {
    id = translate::resolve_alias(module_, id);
    if (seen_.insert(id).second) pending_.push_back(id);
  }

  void visit_external(std::string_view name) {
    if (name == "vprintf") {
      reach_.prints = true;
    } else if (name == "malloc" || name == "free") {
      reach_.uses_heap = true;
    } else if (name.starts_with("cuda")) {
      reach_.obstacle = fmt::format("it calls {}, which cannot be undone", name);
    }
  }

  void visit(const ptx::Function& function, const ptx::Instruction& instruction) {
    using enum ptx::Opcode;
    const ptx::Opcode opcode = module_.spelling(instruction).opcode;
    const auto operands = function.operands(instruction);
    if (opcode == Atom || opcode == Red || opcode == CpReduceAsyncBulk || opcode == CpReduceAsyncBulkTensor)
      visit_atomic(module_.spelling(instruction));
    if (opcode == Sust || opcode == Sured) reach_.obstacle = "it writes to a surface, which cannot be restored";
    if (opcode == Call) return visit_call(function, operands);
    for (const ptx::Operand& operand : operands) {
      const bool compound = operand.kind == ptx::OperandKind::Vector || operand.kind == ptx::OperandKind::Indexed;
      for (const ptx::Operand& part : compound ? function.elements(operand) : std::span(&operand, 1)) visit(part);
    }
  }

  // A tensor's type is in its map, so it may be a float.
  void visit_atomic(const ptx::Spelling& spelling) {
    const bool may_be_float = spelling.type() == ptx::Type::None || ptx::is_float(spelling.type());
    reach_.uses_atomics = true;
    reach_.sums_in_any_order |= spelling.has(ptx::Modifier::Cas) || (spelling.has(ptx::Modifier::Add) && may_be_float);
  }

  void visit_call(const ptx::Function& caller, std::span<const ptx::Operand> operands) {
    if (operands[1].kind == ptx::OperandKind::Function) return add(operands[1].id);
    reach_.uses_function_pointers = true;
    for (const ptx::FunctionId id : translate::possible_callees(module_, caller.targets[operands[3].id])) add(id);
  }

  void visit(const ptx::Operand& operand) {
    if (operand.kind == ptx::OperandKind::Function) reach_.uses_function_pointers = true;
    const bool is_base = operand.kind == ptx::OperandKind::Address && operand.base == ptx::AddressBase::Variable;
    if (!is_base && operand.kind != ptx::OperandKind::Variable) return;
    const ptx::Variable& variable = module_.variables[operand.id];
    if (variable.space != ptx::Space::Global && variable.space != ptx::Space::Const) return;
    if (translate::is_image(variable))
      reach_.obstacle = "it uses a texture reference, which is bound to its own module";
    variables_.insert(operand.id);
  }

  const ptx::Module& module_;
  std::vector<ptx::FunctionId> pending_;
  std::set<ptx::FunctionId> seen_;
  std::set<ptx::VariableId> variables_;
  Reach reach_;
};

}  // namespace

Reach reach_of(const ptx::Module& module, std::string_view kernel) {
  const auto found = std::ranges::find(module.functions, kernel, &ptx::Function::name);
  if (found == module.functions.end()) fail("its PTX has no kernel of that name");
  return Walk(module).from(static_cast<ptx::FunctionId>(found - module.functions.begin()));
}

}  // namespace warpsmith::live
