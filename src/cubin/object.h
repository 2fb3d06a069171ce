// Relocatable cubins, which nvlink and the driver link. docs/guide/linking.md describes them.
#pragma once

#include <string>
#include <vector>

#include "cubin/module.h"

namespace warpsmith::cubin {

// More relocation types. All but the last fill in an instruction's 32-bit immediate.
namespace relocation {
constexpr RelocationType kOffset{0x37};  // of a shared variable, past the reserved bytes; or one of the sizes below
constexpr RelocationType kLow{0x38}, kHigh{0x39};
constexpr RelocationType kConstant{0x3b};
constexpr RelocationType kKernelLow{0x3e}, kKernelHigh{0x3f};  // of the handle by which one kernel launches another
constexpr RelocationType kHandlePlace{0x42};  // an instruction's constant operand: where an image's handle is
}  // namespace relocation

// The linker's symbol for the size of bank 3.
constexpr std::string_view kConstantBytes = ".nv.ptx.const0.size";
// The loader's, for the size of a row in each of the driver's tables of images. Whole programs have these too.
constexpr std::string_view kTextureRow = ".nv.unified.texrefDescSize", kSurfaceRow = ".nv.surfrefDescSize";
constexpr std::string_view kIndependentTextureRow = ".nv.independent.texrefDescSize";
constexpr std::string_view kSamplerRow = ".nv.independent.samplerrefDescSize";

// What a linker needs beyond a Module, which holds only definitions that have a place. The file gets only those of
// these symbols that a relocation names, or that another object may.
struct Linking {
  enum class Space : uint8_t { Global = 0x20, Shared = 0x40, Constant = 0x80 };  // as in st_other

  // One that another object defines, or one that the linker lays out: a shared or a .common one.
  struct Variable {
    std::string name;
    Space space = Space::Global;
    Linkage linkage = Linkage::Visible;
    bool defined = false;
    bool managed = false;
    bool common = false;
    uint64_t size = 0;
    uint32_t alignment = 1;
    std::string kernel;  // in whose body it is declared, if any
  };

  // Any function or kernel, defined here or not.
  struct Callable {
    std::string name;
    std::string prototype;  // as "#ill"; empty for a kernel
    bool address_taken = false;
    Linkage linkage = Linkage::Visible;
    std::string alias_of;
  };

  // The linker gives the caller the registers and stack of any function with this prototype whose address is taken.
  struct IndirectCall {
    std::string caller;
    std::string prototype;
  };

  std::vector<Variable> variables;
  std::vector<Callable> callables;
  std::vector<IndirectCall> indirect_calls;
  uint32_t constant_alignment = 1;
};

// Each function's frame_bytes must include its subroutines' frames.
Bytes write_object(const Module& module, const Linking& linking);

}  // namespace warpsmith::cubin
