// Which values can be computed again instead of kept. Private to this folder.
#pragma once

#include <set>

#include "codegen/liveness.h"

namespace warpsmith::codegen {

class Remaker {
 public:
  static constexpr uint8_t kNever = 255;

  Remaker(const Function& m, const Liveness& live);

  // In instructions, with those of the sources that are remade along with it.
  uint8_t cost(Reg reg) const { return cost(reg, 0); }
  // Whether remaking `reg` starts by remaking this source of it, rather than keeping that longer.
  bool remakes_source(Reg reg, Reg source) const;

 private:
  struct Facts {
    uint32_t until = 0;  // a position after which it is not live
    uint8_t uses = 0;
    uint8_t cost = 0;  // 0 if not yet known
    bool doomed_use = false;
  };

  void bar_stale_loads(const Liveness& live);
  void bar_loads_behind(Reg reg, const std::set<size_t>& slots, int depth);
  uint8_t cost(Reg reg, int depth) const;
  uint8_t find_cost(Reg reg, int depth) const;

  const Function& m_;
  mutable IdVector<Reg, Facts> facts_;
};

}  // namespace warpsmith::codegen
