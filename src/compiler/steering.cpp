#include "compiler/steering.h"

#include "ir/cfg.h"
#include "opt/memory/steer.h"
#include "opt/passes.h"

namespace warpsmith::compiler {

void steer(ir::Function& f, const codegen::Tuning& tuning) {
  if (tuning.eviction != 0) {
    opt::set_eviction(f, ir::Op::Load, static_cast<opt::EvictionChoice>(tuning.eviction), tuning.eviction_skips);
  }
  if (tuning.store_eviction != 0)
    opt::set_eviction(f, ir::Op::Store, static_cast<opt::EvictionChoice>(tuning.store_eviction), 0);
  const bool looks_ahead = (tuning.ahead_x | tuning.ahead_y | tuning.ahead_z | tuning.ahead_trips | tuning.early) != 0;
  if (!f.is_kernel || (!looks_ahead && tuning.interleave == 0)) return;
  if (tuning.interleave != 0) opt::interleave_blocks(f, tuning.interleave, tuning.row);
  if (looks_ahead) {
    opt::prefetch_ahead(f, {.blocks = {tuning.ahead_x, tuning.ahead_y, tuning.ahead_z},
                            .iterations = tuning.ahead_trips,
                            .early = tuning.early,
                            .most = tuning.ahead_loads,
                            .skipped = tuning.ahead_skips});
    if (tuning.hoist != 0) opt::hoist_invariants(f);
  }
  opt::simplify(f);
  opt::remove_dead_code(f);
  ir::normalise_edges(f);
}

}  // namespace warpsmith::compiler
