// The optimiser's passes. Each takes a function in SSA form with its blocks in order, and leaves it so.
#pragma once

#include "ir/ir.h"

namespace warpsmith::opt {

// Turns each generic access whose pointer is known to come from one space into an access to that space. Comes first,
// and takes out the marks that translation left for it.
void make_accesses_direct(ir::Function& f);

// Cancels an approximate reciprocal against what it inverts, where ptxas does. Comes before simplify().
void fold_reciprocals(ir::Function& f);

// Folds, numbers values, merges repeated loads, moves constant offsets to the outside of addresses, and takes the
// branches that are decided.
void simplify(ir::Function& f);

// Removes what no effect depends on, cycles of phis included.
void remove_dead_code(ir::Function& f);

// Decides, once, which multiplications and additions become fused. No later pass changes a result's rounding.
// Gives true if that leaves equal products to be merged.
bool fuse_multiply_adds(ir::Function& f, bool allowed);

struct KnownByte {
  uint32_t offset;  // in bank 0
  uint8_t value;
  uint8_t mask = 0xff;  // the bits that are known
};

// For a simplified kernel, which must be simplified again. It then traps at once if any of these bytes is another.
void specialise(ir::Function& f, std::span<const KnownByte> known);

// Leaves the loops that one round must finish for simplify() to remove. Says whether it found any.
bool straighten_waterfalls(ir::Function& f);

// Computes a reciprocal once for all the branches that divide by one argument. Says whether simplify() must follow.
bool share_divisors(ir::Function& f);

// Makes one branch of two short ones that lead to the same place. Says whether it found any.
bool merge_branches(ir::Function& f);

// Replaces short branches with guards and selections. Says whether it found any.
// Here and in unroll_loops, `percent` scales the limits on size.
bool convert_branches(ir::Function& f, unsigned percent = 100);

// Moves invariant computations out of loops. Needs normalised edges.
void hoist_invariants(ir::Function& f);
// Then the loads that nothing in their loop can change, and what depends only on them.
void hoist_loads(ir::Function& f);
// These need hoisted invariants too. They leave nothing to tidy, since dead code would count against a loop's size.
void reassociate_invariants(ir::Function& f);
void merge_counters(ir::Function& f);

// Moves computations down into the one branch that uses them. Needs normalised edges.
void sink_into_branches(ir::Function& f);

// These say whether they changed anything, which simplify() must then tidy. Unrolling needs normalised edges.
bool merge_equal_phis(ir::Function& f);
bool unroll_loops(ir::Function& f, unsigned percent = 100);
bool unroll_branching_loops(ir::Function& f, unsigned percent = 100);
bool promote_frame(ir::Function& f);
bool forward_accesses(ir::Function& f);
bool vectorise_accesses(ir::Function& f);
// These need normalised edges too. A loop's loads are pipelined if there are at most `most_loads`.
bool narrow_counters(ir::Function& f);
bool peel_waits(ir::Function& f);
bool pipeline_loads(ir::Function& f, uint32_t most_loads);

// Adds the release that a "last block" counter needs, where the program has left it out.
void release_tickets(ir::Function& f);

// Finds out whether loads from global memory may start before the barriers that precede them.
void mark_local_barriers(ir::Function& f);

// Marks the blocks that only unusual numbers reach as cold.
void mark_rare_paths(ir::Function& f);
// Makes a loop that walks through memory in small steps bring whole lines into L2.
void fetch_whole_lines(ir::Function& f);
// Tests the fast paths of several divisions and roots with one branch.
bool merge_checks(ir::Function& f);

// Moves loads from after a short branching region to before it.
void advance_loads(ir::Function& f);

// Makes each call a block of its own. For code that runs in lockstep, just before find_uniformity().
void isolate_calls(ir::Function& f);

}  // namespace warpsmith::opt
