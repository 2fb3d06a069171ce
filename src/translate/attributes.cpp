// What a cubin must tell the driver of a kernel, where the machine code no longer shows it.
#include <algorithm>

#include "cubin/attribute_ids.h"
#include "translate/families.h"

namespace warpsmith::translate {
namespace {

void set_flag(cubin::Function& image, uint8_t id) {
  const cubin::Attribute flag{.id = id};
  if (std::ranges::count(image.other_attributes, flag) == 0) image.other_attributes.push_back(flag);
}

bool names_reserved_shared(const ptx::Operand& operand) {
  using enum ptx::SpecialRegister;
  constexpr ptx::SpecialRegister kOffsets[] = {ReservedSmemOffsetBegin, ReservedSmemOffsetEnd, ReservedSmemOffsetCap,
                                               ReservedSmemOffset0, ReservedSmemOffset1};
  return operand.kind == ptx::OperandKind::Special && std::ranges::count(kOffsets, operand.special()) != 0;
}

}  // namespace

void add_attributes(const ptx::Module& module, const ptx::Function& function, cubin::Function& image) {
  using enum ptx::Opcode;
  for (const ptx::Instruction& instruction : function.instructions) {
    switch (module.spelling(instruction).opcode) {
      case WmmaLoad:
      case WmmaMma:
      case WmmaStore: set_flag(image, cubin::attribute::WmmaUsed); break;
      case Istypep: set_flag(image, cubin::attribute::IstypepUsed); break;
      case Mov:
      case Cvt:
        if (names_reserved_shared(function.operands(instruction)[1]))
          set_flag(image, cubin::attribute::ReservedSmemUsed);
        break;
      default: break;
    }
  }
}

}  // namespace warpsmith::translate
