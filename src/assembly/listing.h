// A function's code decoded, with a label at every place that something refers to.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "assembly/call_table.h"

namespace warpsmith::assembly {

class Listing {
 public:
  explicit Listing(cubin::Function function);

  // Without its call table.
  const cubin::Function& function() const { return function_; }
  // A return address is a Target operand, so that it follows when code is inserted.
  const std::vector<isa::Instruction>& code() const { return code_; }
  // Empty unless the function calls through a register.
  const Addresses& addresses() const { return addresses_; }

  // Empty if there is none.
  std::string_view label_at(uint64_t offset) const;
  // Whether it is one that the listing made up, rather than a function's name.
  bool is_local_label(uint32_t offset) const { return label_at(offset).starts_with(kLocalPrefix); }

  // Notes that something which cannot be written as a label refers to this place, so that it must not move.
  void pin(uint64_t offset);
  bool is_pinned(uint32_t offset) const { return pinned_.contains(offset); }

 private:
  static constexpr std::string_view kLocalPrefix = ".L_";

  void find_addresses();
  void pin_return_points();
  void pin_computed_places();
  void pin_attributes();
  void name_places();

  cubin::Function function_;
  Addresses addresses_;
  std::vector<isa::Instruction> code_;
  std::vector<std::string> labels_;  // by instruction, and one for the end
  std::set<uint32_t> pinned_;
};

}  // namespace warpsmith::assembly
