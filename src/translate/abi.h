// How the functions of separate objects pass arguments, and what the linker is told of them. Private to this folder.
// It is the convention of ptxas -c, so that our objects and NVIDIA's can call each other.
#pragma once

#include <string>
#include <vector>

#include "ptx/module.h"

namespace warpsmith::translate {

constexpr uint32_t kArgumentRegisters = 12;

constexpr uint32_t kStackAlignment = 16;  // of our own frames

// The last parameter of a variadic function. It is passed as the local address of the caller's copy.
inline bool is_unsized(const ptx::Variable& variable) {
  return variable.size == 0 && variable.role == ptx::Variable::Role::Parameter;
}
inline bool is_variadic(const ptx::Module& module, ptx::Range parameters) {
  return parameters.count != 0 && is_unsized(module.variables[parameters[parameters.count - 1]]);
}

constexpr uint32_t words_in(uint64_t bytes) { return static_cast<uint32_t>((bytes + 3) / 4); }
uint32_t words_of(const ptx::Variable& variable);
uint32_t words_of(const ptx::Module& module, ptx::Range range);

struct Signature {
  struct Parameter {
    uint32_t words = 0;  // 0 for one without a size, which takes all the words that are left
    bool on_stack = false;
    uint32_t at = 0;  // its first argument register, or its bytes above the stack pointer at the call
  };

  Signature(const ptx::Module& module, ptx::Range parameters, ptx::Range results);
  explicit Signature(uint32_t results);

  void add(uint32_t words, uint32_t alignment);

  // The caller passes the local address for the results in the first register.
  bool results_in_memory() const { return result_words > kArgumentRegisters; }

  std::vector<Parameter> parameters;
  uint32_t registers = 0;  // one past the last that is used
  uint32_t stack_bytes = 0;
  uint32_t stack_alignment = 4;
  uint32_t result_words = 0;
  uint32_t taken = 0;  // a bit for each register
};

// ptxas ends the prototypes of the driver's functions with this, which restates the registers of the convention.
constexpr std::string_view kDriverConvention =
    "|12p4r20sRx000000000000000000000000000000000000000000000000000000000000fff9";

// A function of the driver's that an instruction expands to.
struct DriverCall {
  std::string name;
  std::string prototype;
  Signature signature;
};

// The types as the linker compares them, the result's first: "#ill".
std::string prototype(const ptx::Module& module, ptx::Range parameters, ptx::Range results);

}  // namespace warpsmith::translate
