// The register budgets of a kernel that has setmaxnreg, in itself or in its callees. Private to this folder.
#pragma once

#include <optional>

#include "codegen/passes.h"
#include "translate/translate.h"

namespace warpsmith::compiler {

// The PTX instruction of the first setmaxnreg, if there is one.
std::optional<uint32_t> first_setmaxnreg(const translate::Kernel& kernel);

// It is only a hint, so a kernel means the same without it.
void remove_setmaxnreg(translate::Kernel& kernel);

// What the kernel must declare, if its bounds allow `most`. An increase that lowered the count would fault.
uint32_t registers_at_launch(const translate::Kernel& kernel, uint32_t most);

// Gives each function the least budget that it can be called with. None of them may be recursive.
void find_budgets(const translate::Kernel& kernel, codegen::Plan& plan);

}  // namespace warpsmith::compiler
