// The GPU code inside the files that people have: executables, objects, libraries and fat binaries.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jit/image.h"

namespace warpsmith::inspect {

// One module for sm_90: a whole file, or what a fat binary holds. It refers to the file's bytes.
struct EmbeddedModule {
  std::string place;  // as in "(blas.o), module 2"; empty if the file has no other
  std::optional<jit::FatEntry> cubin;
  std::optional<jit::FatEntry> ptx;
};

// Whether it is a cubin or holds fat binaries, as opposed to text.
bool is_binary(ByteView file);

// Throws an Error that says why, if there is none or the file is damaged.
std::vector<EmbeddedModule> find_modules(ByteView file);

}  // namespace warpsmith::inspect
