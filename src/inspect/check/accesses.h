// The memory that a PTX instruction touches. Private to this folder.
#pragma once

#include "inspect/check/subject.h"

namespace warpsmith::inspect {

struct Access {
  const Step* step;
  ir::Space space;  // that the instruction names
  uint64_t bytes;   // at least
  uint32_t alignment;
  bool writes;

  Value base;  // None where the brackets hold a variable or a number
  int64_t offset;
  analysis::Provenance from;
  const ptx::Variable* variable;  // null unless it is surely in this one
};

std::vector<Access> find_accesses(const Subject& s);
// Null if the pointer may be into several, or into none.
const ptx::Variable* variable_of(const Subject& s, const analysis::Provenance& pointer);

void check_extents(const Subject& s, std::span<const Access> accesses);

}  // namespace warpsmith::inspect
