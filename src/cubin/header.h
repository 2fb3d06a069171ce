// What the ELF header says of a module, in each file format, both ways.
#pragma once

#include "cubin/format.h"
#include "cubin/module.h"

namespace warpsmith::cubin {

// The toolkit that a file claims to be from, as 10 * major + minor. It is the format's first, because nvlink refuses
// whatever is newer than itself.
constexpr uint32_t toolkit_of(FileFormat format) { return 10 * static_cast<uint32_t>(format); }

// Throws an Error if there is no such target.
const target::Target& known_target(uint32_t sm, bool arch_specific);

// Fills in all but the places of the tables. `cuda_note` is the index of .note.nv.cuinfo, which CUDA 12 lacks.
Elf64_Ehdr make_header(const Module& module, bool is_object, uint32_t cuda_note);

// Throws an Error for an unknown format or target.
void read_header(const Elf64_Ehdr& header, Module& module);

}  // namespace warpsmith::cubin
