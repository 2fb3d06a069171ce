// An ELF file whose tables have been checked, so that every index and range in them can be trusted.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "cubin/format.h"
#include "cubin/stream.h"

namespace warpsmith::cubin {

class ElfFile {
 public:
  struct Symbol : Elf64_Sym {
    std::string_view name;
    uint8_t type() const { return ELF64_ST_TYPE(st_info); }
  };

  struct Section : Elf64_Shdr {
    std::string_view name;
    ByteView bytes;
    std::vector<uint32_t> symbols;        // by value, without the section's own
    std::vector<Elf64_Rela> relocations;  // by offset
    std::vector<uint32_t> parts;          // the sections whose sh_info names this one
    Cursor cursor() const { return {name, bytes}; }
  };

  // `file` must outlive this.
  explicit ElfFile(ByteView file);

  const Section* find(std::string_view name) const;
  // The section that starts with `prefix` and belongs to a code section. Local functions may share a name after
  // linking.
  const Section* part_of(const Section& text, std::string_view prefix) const;
  const Symbol& symbol_of(const Elf64_Rela& relocation) const { return symbols[ELF64_R_SYM(relocation.r_info)]; }

  // Many entries can point at the same bytes. Whoever copies some says so here, which keeps the work linear.
  void charge(uint64_t bytes);

  Elf64_Ehdr header;
  std::vector<Section> sections;
  std::vector<Symbol> symbols;
  std::vector<uint32_t> common_symbols;  // a linker gives them their places

 private:
  void read_sections(ByteView file);
  void read_symbols(const Section& table);
  void read_relocations(const Section& table);
  std::string_view name_at(uint32_t table, uint32_t offset);

  std::unordered_map<std::string_view, uint32_t> section_index_;
  uint64_t allowance_;
};

}  // namespace warpsmith::cubin
