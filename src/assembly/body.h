// The code of one function while it is read. Nothing has its final offset until finish(), since labels may come after
// their uses and working out the control codes may insert NOPs.
#pragma once

#include <unordered_map>
#include <vector>

#include "assembly/assembly.h"
#include "assembly/call_table.h"
#include "assembly/statement.h"

namespace warpsmith::assembly {

// Offsets by label.
using Labels = std::unordered_map<std::string, uint32_t>;

class Body {
 public:
  Body(cubin::Function& function, Location start, const target::Target& target)
      : function_(function), start_(start), target_(target) {}

  // Of the next instruction.
  uint32_t offset() const { return static_cast<uint32_t>(written_.size()) * isa::kInstructionBytes; }

  void define(std::string label, Location at);
  void add_instruction(Statement& statement);
  // Notes that the directive here is about the next instruction, so that there must be one.
  void needs_instruction(Location at) { waiting_ = at; }

  // The next instruction must end up at this offset.
  void pin(uint32_t wanted, Location at) { pins_.push_back({offset(), wanted, at}); }
  // What a pointer to the subroutine that starts here holds.
  void set_address(uint32_t address, Location at) { addresses_.push_back({offset(), address, at}); }
  // The next instruction was here when version 1 of the text was written, which had no other record of that.
  void note_old_offset(uint32_t old, Location at);

  // These name a label for the newest indirect branch, the newest relocation's addend, and a word of bank 2.
  void add_branch_target(Token label) { branch_targets_.push_back({label, function_.indirect_branches.size() - 1}); }
  void add_addend(Token label) { addends_.push_back({label, function_.relocations.size() - 1}); }
  void add_table_entry(Token label, size_t position) { table_entries_.push_back({label, position}); }

  // Fills in the function's code and all that follows from it. Gives each instruction's line in the text.
  std::vector<cubin::LineRow> finish(const Options& options);
  // After finish().
  Labels take_labels() { return std::move(labels_); }

 private:
  struct Written {
    Token text;
    std::optional<isa::Control> control;
  };
  struct Reference {
    Token label;
    size_t index;
  };

  struct Number {
    uint32_t offset;
    uint32_t value;
    Location at;
  };

  uint32_t offset_of(std::string_view label, Location at) const;
  std::vector<isa::Instruction> parse(const Options& options) const;
  std::vector<uint32_t> fill_controls(std::vector<isa::Instruction>& code, const Options& options) const;
  void attach_directives(const std::vector<isa::Instruction>& code);
  void move_offsets(const std::vector<uint32_t>& new_index);
  void check_pins() const;
  std::vector<uint32_t*> code_pointers(std::vector<isa::Instruction>& code, std::vector<uint32_t>& table) const;
  Addresses moved_addresses(bool has_labelled_pointers) const;
  Addresses resolve_labels(std::vector<isa::Instruction>& code);
  void check_hazards(const std::vector<isa::Instruction>& code) const;
  void count_resources(const std::vector<isa::Instruction>& code);

  cubin::Function& function_;
  Location start_;
  const target::Target& target_;
  std::optional<Location> waiting_;
  std::vector<Written> written_;
  Labels labels_;
  std::vector<Number> pins_;
  std::vector<Number> addresses_;
  std::vector<Number> old_offsets_;  // of subroutines
  std::vector<Reference> branch_targets_;
  std::vector<Reference> addends_;
  std::vector<Reference> table_entries_;
};

}  // namespace warpsmith::assembly
