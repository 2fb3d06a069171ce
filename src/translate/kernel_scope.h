// What the functions of one kernel share while they are translated. Private to this folder.
#pragma once

#include <list>
#include <map>

#include "translate/translate.h"

namespace warpsmith::translate {

// A PTX function, of the user's module or of the library.
struct Source {
  const ptx::Module* module;
  const ptx::Function* function;
  const CallGroup* dispatches = nullptr;  // if it is that group's dispatcher
};

class KernelScope {
 public:
  KernelScope(const Program& whole, Kernel& into) : program(whole), kernel(into) {}

  // `holder` is a piece of the library that is known to have it.
  Source library_function(std::string_view name, const ptx::Module* holder = nullptr);
  // Its index in Kernel::functions. It is translated later, once.
  uint32_t subroutine(Source source, uint32_t origin);
  // Its index in Kernel::symbols.
  uint32_t symbol(cubin::RelocationType type, std::string name);

  const Program& program;
  Kernel& kernel;
  std::vector<std::pair<Source, uint32_t>> pending;  // each of Kernel::functions, and the origin of its first call
  uint32_t outgoing_bytes = 0;  // for arguments: at the bottom of each frame, or below a dynamic stack

 private:
  std::list<ptx::Module> library_pieces_;
  std::map<std::string_view, Source> library_;
  std::map<const ptx::Function*, uint32_t> numbers_;
  std::map<std::pair<cubin::RelocationType, std::string>, uint32_t> symbols_;
};

inline bool is_slow_path(std::string_view name) { return name.ends_with("_slow_path"); }
inline bool is_image(const ptx::Variable& variable) { return ptx::kind_of(variable.type) == ptx::TypeKind::Opaque; }
inline bool is_common(const ptx::Variable& variable) {
  return variable.linkage == ptx::Linkage::Common && !variable.initialised;
}
cubin::Linkage linkage_of(ptx::Linkage linkage);
std::string symbol_of(const ptx::Module& module, ptx::VariableId id);
bool is_driver_function(std::string_view name);
// nvcc does not always say so of a failed assertion.
inline bool never_returns(const ptx::Function& function) {
  return function.noreturn || (!function.defined && function.name == "__assertfail");
}
ptx::FunctionId resolve_alias(const ptx::Module& module, ptx::FunctionId id);
// What an indirect call may reach, in ascending order and with no alias.
std::vector<ptx::FunctionId> possible_callees(const ptx::Module& module, const ptx::Targets& targets);

}  // namespace warpsmith::translate
