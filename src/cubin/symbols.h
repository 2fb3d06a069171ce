// A cubin's symbols by name, and in an object the tables that tell the linker who calls whom. Private to this folder.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "cubin/elf_builder.h"
#include "cubin/object.h"

namespace warpsmith::cubin {

template <typename T>
void drop_repeats(std::vector<T>& list) {
  std::sort(list.begin(), list.end());
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

Elf64_Sym make_symbol(Linkage linkage, uint8_t type, uint8_t flags, uint32_t section, uint64_t value, uint64_t size);

class Symbols {
 public:
  // `linking` is null for a whole program.
  Symbols(ElfBuilder& elf, const Module& module, const Linking* linking);

  uint32_t define(std::string_view name, const Elf64_Sym& symbol);
  uint32_t define_variable(std::string_view name, Linkage linkage, Linking::Space space, bool managed, uint32_t section,
                           uint64_t value, uint64_t size);
  // Adds the symbol if it is new. In a whole program, that makes it an external function.
  uint32_t named(std::string_view name);
  const std::vector<uint32_t>& externals() const { return externals_; }

  // The rest is for objects, once all code has its sections.
  void add_exports();
  std::vector<uint32_t> externals_called_by(const Function& function);
  void write_call_graph(uint32_t section);

 private:
  uint32_t add_variable(const Linking::Variable& variable);
  uint32_t add_callable(const Linking::Callable& callable);
  uint32_t shared_section(const std::string& kernel);
  uint32_t prototype(const std::string& text);

  ElfBuilder& elf_;
  const Module& module_;
  const Linking* linking_;
  std::unordered_map<std::string_view, uint32_t> indices_;
  std::vector<uint32_t> externals_;

  std::unordered_map<std::string_view, const Linking::Variable*> variables_;
  std::unordered_map<std::string_view, const Linking::Callable*> callables_;
  std::unordered_map<std::string_view, uint32_t> shared_sections_, prototypes_;
};

}  // namespace warpsmith::cubin
