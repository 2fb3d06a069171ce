// Translations that need no more than Translator's public part. Each gives false for a statement that is not its own.
#pragma once

#include "translate/abi.h"
#include "translate/translator.h"

namespace warpsmith::translate {

// Asked before the core families, so that they can take the unusual forms of ordinary instructions.
bool translate_math(Translator& t, const Statement& s);    // cvt, div, sqrt, bit fields, carries, video, ...
bool translate_system(Translator& t, const Statement& s);  // cvta, atomics, warps, copies, matrices, ...

// The handle of a .texref, .samplerref or .surfref of the user's, and what the loader is told of one at module scope.
Value image_handle(Translator& t, ptx::VariableId id);
cubin::ImageReference describe_image(const ptx::Variable& variable);

// Flags in `image` what `function` uses that the driver may need to know of.
void add_attributes(const ptx::Module& module, const ptx::Function& function, cubin::Function& image);

// What cvta makes of an address in `space`.
Value generic_address(Translator& t, Value address, ir::Space space);

// `type` is the register's own.
Value read_special(Translator& t, ptx::SpecialRegister special, uint32_t component, ptx::Type type);

// A module that holds the library's function `name` and whatever that calls, parsed with ParseOptions::library.
// An Error if there is none.
ptx::Module parse_library(std::string_view name);

// The driver's function that does this instruction, if it is a tex.grad that the hardware lacks.
std::optional<DriverCall> gradient_function(const ptx::Spelling& spelling, std::span<const ptx::Operand> operands);

}  // namespace warpsmith::translate
