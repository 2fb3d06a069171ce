// What the stages between instruction selection and emission know of one function's registers.
//
// The stages work on SSA form, in which the most values that are live at once, the need, is all that it takes to
// colour single registers (Hack, Grund and Goos, "Register Allocation for Programs in SSA-Form"). So spilling can come
// first and once, and scheduling for latency may then fill whatever room the chosen occupancy leaves:
//
//   schedule_for_pressure, spill, choose_occupancy, schedule_for_latency, assign_registers, reschedule
//
// Wide operands must be aligned runs, which that theorem does not cover. Where they leave gaps, assignment asks the
// earlier stages for a little more room.
#pragma once

#include <memory>

#include "codegen/budgets.h"
#include "codegen/liveness.h"

namespace warpsmith::codegen {

// What each instruction read and wrote before the first stage, for the check after the last.
struct Snapshot {
  explicit Snapshot(const Function& m);

  uint32_t instructions;      // those with lower ids are the program's own
  uint32_t side_effects = 0;  // how many of them cannot be removed
  std::vector<Ref> refs;
  std::vector<std::pair<Reg, Reg>> flags;  // words that are a predicate as 0 or 1, and so may stand in for it
};

// The instructions of all blocks, one block after another.
using Order = std::vector<InstId>;
Order order_of(const Function& m);
void reorder(Function& m, const Order& order);

struct Placement;

// Counts of vector registers come in two kinds. `registers` are as a cubin declares them. `values` leave out those that
// the hardware and the calling convention keep.
struct Allocation {
  Allocation(Function& function, const Plan& kernel_plan, Budget budget);

  int values_in(uint32_t registers) const;
  // How many values of a file may be live at once.
  int limit(File file, uint32_t registers) const;
  machine::Occupancy occupancy(uint32_t registers) const;
  // The most registers that can be declared with as many resident warps as `values` allow.
  uint32_t step_for(int values) const;
  // The share of all instructions that is worth adding, to have the resident warps of fewer registers.
  float work_worth(uint32_t more, uint32_t fewer) const;
  // Finds the need again after a change, without reordering.
  void measure_need();

  Function& m;
  const Plan& plan;
  Budgets budgets;
  const Snapshot before;
  Liveness live;
  Pressure need{};        // in the order for pressure
  uint32_t ceiling;       // the most that may be declared
  uint32_t declared = 0;  // once the occupancy is chosen
  Pressure slack{};       // registers that spilling leaves free for assignment. Budgets has that of the vector file
  int headroom = 1;       // vector registers that scheduling for latency leaves free besides
  std::vector<BlockId> crowded;  // where assignment has failed, so that it leaves more
  bool uniforms_spilled = false;
  Order for_pressure;
  Order for_latency;                           // at `declared`, if choosing that has worked it out already
  std::shared_ptr<const Placement> placement;  // from assignment, for the check
};

// Undoes spilling or rematerialising that turns out not to pay.
class Checkpoint {
 public:
  explicit Checkpoint(const Allocation& a) : code_(a.m), live_(a.live), need_(a.need) {}
  void restore(Allocation& a) &&;

 private:
  Code code_;
  Liveness live_;
  Pressure need_;
};

// Orders each block to need few registers.
void schedule_for_pressure(Allocation& a);
// Brings the need within each file, and within what the usual sizes of block leave a kernel that states no bounds.
void spill(Allocation& a);
// Gives each load that must wait for a store a twin that need not, and that only warms the cache.
void add_preloads(Function& m);
// Removes the twins that scheduling did not move past a store.
void drop_idle_preloads(Function& m);
// Sets how many registers to declare, rematerialising values if that gains enough resident warps.
void choose_occupancy(Allocation& a);
// Moves instructions earlier to hide latency, as far as those allow.
void schedule_for_latency(Allocation& a);
// Gives every ref its physical register, and turns phis into copies.
void assign_registers(Allocation& a);
// Fills the stalls that assignment has brought in.
void reschedule(Function& m);
// Throws a located Error if an instruction could see another value than it did in the snapshot.
void check_allocation(const Allocation& a);
// Adds what the function saves to its frame, and records what its callers must know.
void finish_frame(Function& m, const Plan& plan, Footprint& footprint);

}  // namespace warpsmith::codegen
