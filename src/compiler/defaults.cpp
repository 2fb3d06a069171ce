#include "compiler/defaults.h"

#include <algorithm>
#include <utility>

namespace warpsmith::compiler {
namespace {

using ptx::Modifier;

constexpr std::pair<std::string_view, Modifier> kCacheOperators[] = {
    {"ca", Modifier::Ca}, {"cg", Modifier::Cg}, {"cs", Modifier::Cs}, {"lu", Modifier::Lu},
    {"cv", Modifier::Cv}, {"wb", Modifier::Wb}, {"wt", Modifier::Wt}};

constexpr Modifier kOtherPolicies[] = {Modifier::Volatile, Modifier::L1EvictLast, Modifier::L1EvictFirst,
                                       Modifier::L1EvictUnchanged, Modifier::L1NoAllocate};

bool takes_cache_operator(const ptx::Spelling& access) {
  const bool global = access.space() == ptx::Space::Global || access.space() == ptx::Space::Generic;
  return global && access.scope == ptx::Scope::None &&
         std::ranges::none_of(kOtherPolicies, [&](Modifier modifier) { return access.has(modifier); });
}

bool is_cache_operator(Modifier word) {
  return std::ranges::any_of(kCacheOperators, [word](const auto& row) { return row.second == word; });
}

void drop_cache_operator(ptx::Spelling& spelling) {
  for (const Modifier word : std::exchange(spelling.modifiers, {})) {
    is_cache_operator(word) ? void(spelling.present[static_cast<size_t>(word)] = false)
                            : spelling.modifiers.push_back(word);
  }
}

void add_cache_operator(ptx::Module& module, ptx::Opcode opcode, std::string_view name, bool forced) {
  if (name.empty()) return;
  const auto* row = std::ranges::find(kCacheOperators, name, [](const auto& r) { return r.first; });
  if (row == std::end(kCacheOperators)) fail("'{}' is no cache operator", name);
  for (ptx::Spelling& spelling : module.spellings) {
    if (spelling.opcode != opcode || !takes_cache_operator(spelling)) continue;
    if (forced) drop_cache_operator(spelling);
    if (std::ranges::any_of(spelling.modifiers, is_cache_operator)) continue;
    if (spelling.has(Modifier::Nc) && row->second != Modifier::Cs) continue;
    spelling.modifiers.push_back(row->second);
    spelling.present[static_cast<size_t>(row->second)] = true;
  }
}

void bound(ptx::Function& kernel, const Options& options) {
  const bool replace = options.override_directives;
  if (options.max_registers != 0) {
    if (replace) kernel.maxnreg = options.max_registers;
    return;
  }
  if (options.max_threads && !kernel.reqntid && (replace || !kernel.maxntid)) kernel.maxntid = options.max_threads;
  if (options.min_blocks != 0 && (replace || !kernel.minnctapersm)) kernel.minnctapersm = options.min_blocks;
}

void warn_of_doubles(ptx::Module& module) {
  for (const ptx::Instruction& instruction : module.storage.instructions) {
    if (std::ranges::count(module.spelling(instruction).types, ptx::Type::F64) == 0) continue;
    module.warnings.push_back({instruction.location(), "Program is doing double precision computations."});
  }
}

// As ptxas does, where there is no other module to define it.
void define_extern(ptx::Variable& variable, std::vector<Warning>& warnings) {
  const bool is_data = variable.space == ptx::Space::Global || variable.space == ptx::Space::Const;
  if (variable.linkage != ptx::Linkage::Extern || !is_data || variable.size == 0) return;
  variable.linkage = ptx::Linkage::Visible;
  warnings.push_back(
      {variable.location,
       fmt::format("Unresolved extern variable '{}' in whole program compilation, ignoring extern qualifier",
                   variable.name)});
}

}  // namespace

void apply_defaults(ptx::Module& module, const Options& options) {
  add_cache_operator(module, ptx::Opcode::Ld, options.load_cache, options.force_load_cache);
  add_cache_operator(module, ptx::Opcode::St, options.store_cache, options.force_store_cache);
  if (options.warn_on_doubles) warn_of_doubles(module);
  for (ptx::Function& function : module.functions) {
    if (function.is_entry) bound(function, options);
  }
  if (options.relocatable) return;
  for (ptx::Variable& variable : module.variables) define_extern(variable, module.warnings);
}

}  // namespace warpsmith::compiler
