// When a value matters. A masked lane computes on made-up inputs, and its NaNs are harmless because a guard or a
// selection throws them away. Private to this folder.
#pragma once

#include "ir/ir.h"

namespace warpsmith::instrument {

struct Condition {
  ir::Value predicate;
  bool holds;

  friend bool operator==(const Condition&, const Condition&) = default;
};

// The value has no effect unless all of the conditions are met. It may have none even then.
struct Demand {
  bool used = false;
  InplaceVector<Condition, 6> conditions;  // the nearest last
};

// Probes are no uses.
IdVector<ir::Value, Demand> find_demand(const ir::Function& f);

}  // namespace warpsmith::instrument
