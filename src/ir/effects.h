// What an operation does besides computing its results. ops.def declares it, and every pass that moves, merges or drops
// code asks it.
#pragma once

#include "ir/enum_set.h"

namespace warpsmith::ir {

// Two operations keep their order if one writes a state that the other reads or writes.
enum class State : uint8_t {
  Global,
  Shared,
  Local,
  ReadOnly,  // what a read-only load reads. Only what acquires or releases writes it
  Order,     // no memory: whatever must happen, and in program order, writes it
  Tensor,    // the queue of asynchronous matrix operations
  OwnSpace,  // only in ops.def: the memory that the `space` attribute names
};
using States = EnumSet<State>;
constexpr unsigned kProgramStates = 6;  // those that IR can touch

namespace state {
constexpr States kGlobal = State::Global, kShared = State::Shared, kLocal = State::Local, kReadOnly = State::ReadOnly,
                 kOrder = State::Order, kTensor = State::Tensor;
constexpr States kVisible = kGlobal | kShared;  // to other threads
constexpr States kGeneric = kVisible | kLocal;
constexpr States kAll = kGeneric | kReadOnly | kOrder | kTensor;
}  // namespace state

enum class Behaviour : uint8_t { Convergent, Aligned, Polls, Blocks, Boundary, Unbounded, Yields, LetsLoadsRise };
using Behaviours = EnumSet<Behaviour>;

// Whether the threads of a warp that run an operation together get the same results.
enum class Agreement : uint8_t {
  IfOperandsDo,
  Never,
  Always,
  Briefly,  // even where the warp has diverged, since only the branch that follows reads it
};

struct Effects {
  // It communicates within the warp, so it stays in its block, is never guarded, and is not merged with its twin.
  static constexpr Behaviours kConvergent = Behaviour::Convergent;
  // Every thread of the warp runs it. Selection gathers the warp first if it may have diverged.
  static constexpr Behaviours kAligned = Behaviour::Aligned;
  // It can see another thread's progress, so a loop around it may be a spin loop and must yield.
  static constexpr Behaviours kPolls = Behaviour::Polls;
  // It waits for other threads.
  static constexpr Behaviours kBlocks = Behaviour::Blocks;
  // The scheduler moves nothing across it.
  static constexpr Behaviours kBoundary = Behaviour::Boundary;
  // It may take any time, so it never runs where the program does not ask for it.
  static constexpr Behaviours kUnbounded = Behaviour::Unbounded;
  // It may sleep or wait for a mask, and meanwhile the hardware lets other threads past their reconvergence point.
  static constexpr Behaviours kYields = Behaviour::Yields;
  // A barrier that shows nothing new in global memory. Loads from there may rise above it, but never sink below it.
  static constexpr Behaviours kLetsLoadsRise = Behaviour::LetsLoadsRise;

  States reads;
  States writes;
  Behaviours flags;
  Agreement agreement = Agreement::IfOperandsDo;

  constexpr bool has(Behaviours any) const { return flags.has(any); }
  constexpr States touched() const { return reads | writes; }
  constexpr bool pure() const { return touched().empty() && flags.empty(); }
  // It only computes or reads, so two equal ones with no write between them give the same results.
  constexpr bool repeatable() const { return writes.empty() && flags.empty(); }
  constexpr bool removable() const { return writes.empty() && !has(kBlocks | kBoundary | kYields); }
  constexpr States writes_before_loads() const { return has(kLetsLoadsRise) ? writes.without(state::kGlobal) : writes; }
};

// The ways in which an operation deals with other threads. Those of one kind meet each other, even in other functions.
enum class Sync : uint8_t { Shuffle, Vote, Reduction, WarpBarrier, BlockBarrier, Fence, CoherentLoad };
using Syncs = EnumSet<Sync>;

namespace sync {
constexpr Syncs kShuffle = Sync::Shuffle, kReduction = Sync::Reduction, kWarpBarrier = Sync::WarpBarrier,
                kBlockBarrier = Sync::BlockBarrier, kFence = Sync::Fence;
constexpr Syncs kVote = Sync::Vote;                  // or a match or an election, which may be made of votes
constexpr Syncs kCoherentLoad = Sync::CoherentLoad;  // a weak load that names a level of the caches
constexpr Syncs kCollectives = kShuffle | kVote | kReduction | kWarpBarrier;
constexpr Syncs kAll = kCollectives | kBlockBarrier | kFence | kCoherentLoad;

// Code from before the memory model polls with ld.cg and membar.
constexpr bool polls_behind_fence(Syncs kinds) { return kinds.has(kFence) && kinds.has(kCoherentLoad); }
}  // namespace sync

// What an instruction may do to its thread and to others. For a call, that is all that the callee may do.
struct Summary {
  Effects effects;
  Syncs sync;
  bool waits = false;  // for the program's other threads: it has a barrier, a collective or a poll
  bool exits = false;
  bool traps = false;
  bool returns = false;
};

// For a callee that is in another object, is called through a pointer there, or has yet to be summarised.
constexpr Summary kUnseenCallee{
    .effects = {state::kAll, state::kAll, Effects::kBoundary | Effects::kPolls | Effects::kBlocks, Agreement::Never},
    .sync = sync::kAll,
    .waits = true,
    .exits = true,
    .traps = true,
    .returns = true};

}  // namespace warpsmith::ir
