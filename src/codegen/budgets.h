// How many registers values may fill at each point of a function. setmaxnreg moves that limit, and a call lowers it.
#pragma once

#include <algorithm>
#include <utility>

#include "codegen/passes.h"

namespace warpsmith::codegen {

constexpr uint32_t kUnreached = UINT32_MAX;

// The budget at the head of each block: the least over all paths there. `after(block, budget)` steps over one block.
template <typename After>
std::vector<uint32_t> budgets_on_entry(const ir::Function& f, uint32_t first, After after) {
  std::vector<uint32_t> on_entry(f.blocks.size(), kUnreached);
  on_entry[0] = first;
  for (bool again = true; std::exchange(again, false);) {
    for (BlockId id = 0; id < f.blocks.size(); ++id) {
      const uint32_t budget = after(id, on_entry[id]);
      for (const BlockId next : f.blocks[id].successors) {
        again |= next <= id && budget < on_entry[next];
        on_entry[next] = std::min(on_entry[next], budget);
      }
    }
  }
  return on_entry;
}

// A call to a slow path, such as division's, would keep values out of a dozen registers or more although it is hardly
// ever made. Where registers are short, the caller instead saves those on the stack around the call, in its cold block.
bool is_slow_path_call(const Function& m, const Inst& inst);

// The registers of a file that cannot hold a value across this call.
std::bitset<256> lost_at_call(const Function& m, const Plan& plan, const Inst& call, File file);

class Budgets {
 public:
  Budgets(const Function& m, const Plan& plan, Budget budget);

  bool varies() const { return !on_entry_.empty(); }
  uint32_t on_entry(BlockId block) const { return varies() ? on_entry_[block] : first_; }
  uint32_t after(const Inst& inst, uint32_t before) const { return varies() ? after_resize(inst, before) : before; }

  // Limits and pressures are stated for the function's entry. This is how many more vector registers `budget` gives.
  int surplus(uint32_t budget) const { return static_cast<int>(budget) - static_cast<int>(first_) - slack(budget); }
  // The vector registers that spilling and scheduling leave free under this budget, so that assignment has some play.
  int slack(uint32_t budget) const { return slack_[budget / kGranule]; }
  void add_slack(uint32_t budget, int registers) { slack_[budget / kGranule] += registers; }

  // Of the first `limit` registers that values can have, how many a call leaves alone.
  int survivors(const Inst& call, File file, int limit) const;
  // The least limit under which `values` of them survive it. If there is none, it is more than the file holds.
  int limit_to_survive(const Inst& call, File file, int values) const;

 private:
  static constexpr uint32_t kGranule = 8;  // of setmaxnreg

  uint32_t after_resize(const Inst& inst, uint32_t before) const;
  bool holds_values(File file, uint32_t reg) const;

  const Function& m_;
  const Plan& plan_;
  uint32_t first_;
  std::vector<uint32_t> on_entry_;
  std::array<int, 256 / kGranule> slack_{};
};

// How much of a file values may fill, less what a call overwrites.
struct Room {
  File file;
  int limit;  // at the function's entry
  const Budgets& budgets;

  int under(uint32_t budget) const { return file == File::R ? limit + budgets.surplus(budget) : limit; }
};

}  // namespace warpsmith::codegen
