// Which values may come from a register that nothing has set. Such a value counts as uniform, since any value will do,
// but in fact each thread has its own leftovers.
#pragma once

#include "ir/ir.h"

namespace warpsmith::analysis {

class UndefinedValues {
 public:
  explicit UndefinedValues(const ir::Function& function) : f_(function) {}

  // False only if it depends on no Undef, and on no result whose guard may have failed. All the queries together take
  // linear time.
  bool may_be_undefined(ir::Value value);

 private:
  enum class State : uint8_t { Unseen, Defined, Doubtful };

  const ir::Function& f_;
  IdVector<ir::Value, State> states_;
};

}  // namespace warpsmith::analysis
