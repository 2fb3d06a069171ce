// Checks an allocation against the code as it was before scheduling and spilling. Private to this folder.
#pragma once

#include "codegen/allocate/allocate.h"

namespace warpsmith::codegen {

// What each instruction read and wrote before allocation began.
struct Snapshot {
  explicit Snapshot(const Function& m);

  uint32_t instructions;  // those with lower ids are the program's own
  std::vector<Ref> refs;
  std::vector<std::pair<Reg, Reg>> flags;  // words that are a predicate as 0 or 1, and so may stand in for it
};

// Throws a located Error if an instruction could see another value than it did in the snapshot.
void check_allocation(const Function& m, const Snapshot& before, const Liveness& live, const Plan& plan,
                      const Locations& locations);

}  // namespace warpsmith::codegen
