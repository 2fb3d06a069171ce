// What the compiler made of a module, and why, for people. docs/guide/inspect.md describes the page.
#pragma once

#include "compiler/compiler.h"
#include "cubin/module.h"
#include "inspect/shape.h"
#include "inspect/sources.h"
#include "isa/instruction.h"
#include "ptx/module.h"

namespace warpsmith::inspect {

// A sentence, and the place that it is about.
struct Note {
  std::string label;
  std::string text;
  uint32_t ptx_line = 0;
  uint32_t first = ptx::kNone, last = ptx::kNone;  // SASS instructions of its kernel
};

struct Section {
  std::string_view title;
  std::vector<Note> notes;
};

struct KernelStory {
  std::string name;                    // demangled
  std::vector<isa::Instruction> code;  // each with the index of its PTX instruction as its origin
  std::vector<uint8_t> pressure;       // vector registers in use at each instruction
  uint32_t registers = 0;
  std::vector<Section> sections;
};

struct Explanation {
  std::string_view ptx;  // this and the module are empty for a cubin
  ptx::Module module;
  Section requirements;
  std::vector<KernelStory> kernels;
};

// `ptx` must outlive the result. Throws an Error if it does not compile.
Explanation explain(std::string_view ptx, compiler::Options options, const Shape& shape);

// Of code that is already compiled, less can be said. Of the options, only the machine and the symbols in `entries`
// count.
Explanation explain(const cubin::Module& image, const compiler::Options& options, const Shape& shape);

std::string to_html(const Explanation& explanation, std::string_view title, Sources& sources);
std::string to_text(const Explanation& explanation, bool with_code, Sources& sources);

}  // namespace warpsmith::inspect
