#include "cubin/elf_file.h"

#include <algorithm>
#include <bit>

namespace warpsmith::cubin {
namespace {

Elf64_Ehdr checked_header(ByteView file) {
  if (!text_of(file).starts_with(ELFMAG)) fail("not a cubin: it does not start with ELF's mark");
  const auto header = Cursor("the file", file).get<Elf64_Ehdr>();
  if (header.e_machine != kMachine || header.e_ident[EI_CLASS] != ELFCLASS64) {
    fail("not a cubin: it is an ELF file for another machine");
  }
  return header;
}

// An object file gives its zeroed globals and shared memory types of their own.
bool takes_no_room(const Elf64_Shdr& header) {
  return header.sh_type == SHT_NOBITS || header.sh_type == kZeroGlobalsSection || header.sh_type == kSharedSection;
}

}  // namespace

ElfFile::ElfFile(ByteView file) : header(checked_header(file)), allowance_(64 * file.size()) {
  read_sections(file);
  if (header.e_phoff > file.size() || header.e_phnum * sizeof(Elf64_Phdr) > file.size() - header.e_phoff) {
    fail("damaged cubin: its segment table lies past its end; is it cut off?");
  }
  const Section* table = find(".symtab");
  if (table == nullptr) fail("damaged cubin: it has no symbol table");
  read_symbols(*table);
  for (const Section& section : sections) {
    if (section.sh_type == SHT_RELA || section.sh_type == SHT_REL) read_relocations(section);
  }
  for (Section& section : sections) {
    std::stable_sort(section.symbols.begin(), section.symbols.end(),
                     [&](uint32_t a, uint32_t b) { return symbols[a].st_value < symbols[b].st_value; });
    std::stable_sort(section.relocations.begin(), section.relocations.end(),
                     [](const Elf64_Rela& a, const Elf64_Rela& b) { return a.r_offset < b.r_offset; });
  }
}

void ElfFile::read_sections(ByteView file) {
  Cursor table("the file", file);
  if (header.e_shoff > file.size()) fail("damaged cubin: its section table lies past its end; is it cut off?");
  table.take(header.e_shoff);
  for (uint32_t index = 0; index < header.e_shnum; ++index) {
    Section section{table.get<Elf64_Shdr>()};
    if (std::popcount(section.sh_addralign) > 1 || section.sh_addralign > UINT32_MAX) {
      table.damaged(fmt::format("section {} has an impossible alignment", index));
    }
    if (!takes_no_room(section)) {
      if (section.sh_offset > file.size() || section.sh_size > file.size() - section.sh_offset) {
        table.damaged(fmt::format("section {} lies past the end", index));
      }
      section.bytes = file.subspan(section.sh_offset, section.sh_size);
      charge(section.sh_size);
    }
    sections.push_back(std::move(section));
  }
  for (uint32_t index = 1; index < sections.size(); ++index) {
    sections[index].name = name_at(header.e_shstrndx, sections[index].sh_name);
    section_index_.emplace(sections[index].name, index);
    if (const uint32_t owner = sections[index].sh_info; owner < sections.size()) sections[owner].parts.push_back(index);
  }
}

void ElfFile::read_symbols(const Section& table) {
  for (Cursor cursor = table.cursor(); !cursor.done();) {
    Symbol symbol{cursor.get<Elf64_Sym>()};
    symbol.name = name_at(table.sh_link, symbol.st_name);
    if (symbol.st_shndx == SHN_COMMON) {
      common_symbols.push_back(symbols.size());
    } else if (symbol.st_shndx != SHN_ABS) {
      if (symbol.st_shndx >= sections.size()) cursor.damaged("a symbol is in a section that does not exist");
      if (symbol.type() != STT_SECTION) sections[symbol.st_shndx].symbols.push_back(symbols.size());
    }
    symbols.push_back(symbol);
  }
}

void ElfFile::read_relocations(const Section& table) {
  Cursor cursor = table.cursor();
  if (table.sh_info >= sections.size()) cursor.damaged("the section to relocate does not exist");
  Section& target = sections[table.sh_info];
  while (!cursor.done()) {
    const auto entry = cursor.get<Elf64_Rel>();
    if (ELF64_R_SYM(entry.r_info) >= symbols.size()) cursor.damaged("a relocation's symbol does not exist");
    if (entry.r_offset >= target.bytes.size()) cursor.damaged("a relocation lies outside its section");
    const int64_t addend = table.sh_type == SHT_RELA ? cursor.get<int64_t>() : 0;
    target.relocations.push_back({entry.r_offset, entry.r_info, addend});
  }
}

std::string_view ElfFile::name_at(uint32_t table, uint32_t offset) {
  if (table >= sections.size()) fail("damaged cubin: its names are in section {}, which does not exist", table);
  Cursor cursor("a string table", sections[table].bytes);
  cursor.take(offset);
  const std::string_view name = cursor.get_string();
  charge(name.size());
  return name;
}

const ElfFile::Section* ElfFile::find(std::string_view name) const {
  const auto found = section_index_.find(name);
  return found == section_index_.end() ? nullptr : &sections[found->second];
}

const ElfFile::Section* ElfFile::part_of(const Section& text, std::string_view prefix) const {
  const auto found = std::ranges::find_if(text.parts, [&](uint32_t i) { return sections[i].name.starts_with(prefix); });
  return found == text.parts.end() ? nullptr : &sections[*found];
}

void ElfFile::charge(uint64_t bytes) {
  if (bytes > allowance_) fail("damaged cubin: its sections or names overlap too much");
  allowance_ -= bytes;
}

}  // namespace warpsmith::cubin
