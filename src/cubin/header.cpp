#include "cubin/header.h"

#include "support/error.h"

namespace warpsmith::cubin {
namespace {

namespace cuda12 {
constexpr uint8_t kOsAbi = 0x33, kAbiVersion = 7;
// e_flags has the target in its first byte, these in its second, and the PTX's target in its third.
constexpr uint32_t kUnifiedTextures = 0x100, kIndependentTextures = 0x200, kWideAddresses = 0x400;
constexpr uint32_t kArchSpecific = 0x800;
}  // namespace cuda12

namespace cuda13 {
constexpr uint8_t kOsAbi = 0x41, kAbiVersion = 8;
// e_flags has this in its first byte, the target in its second, and the index of the CUDA note in its last.
constexpr uint32_t kWideAddresses = 0x4;
}  // namespace cuda13

}  // namespace

const target::Target& known_target(uint32_t sm, bool arch_specific) {
  const target::Target* found = target::find(sm, arch_specific);
  if (found == nullptr)
    fail("the cubin is for sm_{}{}, and not for {}", sm, arch_specific ? "a" : "", target::list_names());
  return *found;
}

Elf64_Ehdr make_header(const Module& module, bool is_object, uint32_t cuda_note) {
  const target::Target& target = *module.target;
  Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                    .e_type = static_cast<uint16_t>(is_object ? ET_REL : ET_EXEC),
                    .e_machine = kMachine};
  if (module.format == FileFormat::Cuda12) {
    using namespace cuda12;
    header.e_ident[EI_OSABI] = kOsAbi;
    header.e_ident[EI_ABIVERSION] = kAbiVersion;
    header.e_version = toolkit_of(module.format);
    header.e_flags = target.sm << 16 | (module.independent_samplers ? kIndependentTextures : kUnifiedTextures) |
                     kWideAddresses | (target.arch_specific ? kArchSpecific : 0) | target.sm;
  } else {
    using namespace cuda13;
    header.e_ident[EI_OSABI] = kOsAbi;
    header.e_ident[EI_ABIVERSION] = kAbiVersion;
    header.e_version = EV_CURRENT;
    header.e_flags = cuda_note << 24 | target.sm << 8 | kWideAddresses;
  }
  return header;
}

void read_header(const Elf64_Ehdr& header, Module& module) {
  module.relocatable = header.e_type == ET_REL;
  switch (const uint8_t version = header.e_ident[EI_ABIVERSION]) {
    case cuda12::kAbiVersion:
      module.format = FileFormat::Cuda12;
      module.target = &known_target(header.e_flags & 0xff, (header.e_flags & cuda12::kArchSpecific) != 0);
      module.independent_samplers = (header.e_flags & cuda12::kIndependentTextures) != 0;
      break;
    case cuda13::kAbiVersion:
      module.format = FileFormat::Cuda13;
      module.target = &known_target(header.e_flags >> 8 & 0xff, false);  // .nv.compat has the "a"
      break;
    default:
      fail("the cubin has ABI version {}; only {} and {}, which CUDA 12 and 13 write, are supported", version,
           cuda12::kAbiVersion, cuda13::kAbiVersion);
  }
}

}  // namespace warpsmith::cubin
