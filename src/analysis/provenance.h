// Where each pointer came from, which PTX's types do not say. It starts from the Op::Pointer marks of translation.
#pragma once

#include "ir/ir.h"

namespace warpsmith::analysis {

struct Provenance {
  enum class Kind : uint8_t {
    Unset,      // only while the analysis runs
    Offset,     // made from words, and so no address in 64 bits
    Parameter,  // a kernel's, plus offsets. If it is a generic address, it is one in global memory
    Pointer,
    Unknown,
  };

  Kind kind = Kind::Unset;
  ir::Space space = ir::Space::Global;  // of a Pointer
  bool generic = false;                 // always false in global memory, where the two kinds of address are one
  bool certain = true;                  // nothing that could be the distance to another space was added
  bool exact = true;                    // it is `root` plus offsets, with no bit masked
  bool remote = false;                  // mapa made it, for another block
  // For a pointer, an offset may have carried it into another space or block. For a number, it may be such an offset.
  bool far = false;
  ir::Value root = ir::Value::None;  // the mark of its variable, or the parameter's low word; None if it has several

  bool is_pointer() const { return kind == Kind::Pointer; }
  friend bool operator==(const Provenance&, const Provenance&) = default;
};

IdVector<ir::Value, Provenance> find_provenance(const ir::Function& f);

}  // namespace warpsmith::analysis
