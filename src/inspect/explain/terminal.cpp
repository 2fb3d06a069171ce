#include <utility>

#include "inspect/explain/parts.h"
#include "inspect/sources.h"
#include "isa/text.h"
#include "support/text.h"

namespace warpsmith::inspect {
namespace {

constexpr size_t kWidestQuote = 100;

std::string quote(std::string_view line) {
  line = trimmed(line);
  return printable(line.substr(0, kWidestQuote)) + (line.size() > kWidestQuote ? "..." : "");
}

void print_section(const Section& section, std::string& out) {
  out += fmt::format("  {}\n", section.title);
  for (const Note& note : section.notes) out += fmt::format("    {:<12} {}\n", note.label, printable(note.text));
}

// Each run of SASS comes under the source line and the PTX that it was made from.
void print_code(const Explanation& explanation, const KernelStory& kernel, std::span<const std::string_view> ptx,
                Sources& sources, std::string& out) {
  const ptx::Module& module = explanation.module;
  out += "  Code, with the registers in use\n";
  uint32_t origin = ptx::kNone;
  ptx::Module::SourceLine shown;
  for (size_t i = 0; i < kernel.code.size(); ++i) {
    const isa::Instruction& instruction = kernel.code[i];
    if (std::exchange(origin, instruction.origin) != instruction.origin &&
        origin < module.storage.instructions.size()) {
      const ptx::Instruction& from = module.storage.instructions[origin];
      if (const auto at = module.source_line(from); at.line != 0 && (at.line != shown.line || at.file != shown.file)) {
        out += fmt::format("    {}:{}  {}\n", printable(at.file), at.line, quote(sources.line(at.file, at.line)));
        shown = at;
      }
      out += fmt::format("      {}: {}  // {}\n", from.line, quote(from.line <= ptx.size() ? ptx[from.line - 1] : ""),
                         describe(module.spelling(from)));
    }
    out += fmt::format("        {:04x} {:>3}  {:<56} // {}\n", i * isa::kInstructionBytes, kernel.pressure[i],
                       isa::to_string(instruction), describe(instruction.opcode.op));
  }
}

}  // namespace

std::string to_text(const Explanation& explanation, bool with_code, Sources& sources) {
  const std::vector<std::string_view> ptx = lines_of(explanation.ptx);
  std::string out = "Module\n";
  print_section(explanation.requirements, out);
  for (const KernelStory& kernel : explanation.kernels) {
    out += fmt::format("\nKernel {}\n", printable(kernel.name));
    for (const Section& section : kernel.sections) print_section(section, out);
    if (with_code) print_code(explanation, kernel, ptx, sources, out);
  }
  return out;
}

}  // namespace warpsmith::inspect
