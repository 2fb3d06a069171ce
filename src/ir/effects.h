// What an operation does besides computing its results. Every pass that moves, merges or drops code asks this.
#pragma once

#include <cstdint>

namespace warpsmith::ir {

// Sets of state. Two operations keep their order if one writes what the other reads or writes.
namespace state {
constexpr uint8_t kGlobal = 1;
constexpr uint8_t kShared = 2;
constexpr uint8_t kLocal = 4;
constexpr uint8_t kReadOnly = 8;  // what ld.global.nc reads. Only a wait for an earlier grid writes it
constexpr uint8_t kOrder = 16;    // no memory: whatever must happen, and in program order, writes it
constexpr uint8_t kTensor = 32;   // the queue of asynchronous matrix operations
constexpr uint8_t kGeneric = kGlobal | kShared | kLocal;
constexpr uint8_t kAll = 63;
}  // namespace state

// Whether the threads of a warp that run an operation together get the same results.
enum class Agreement : uint8_t {
  IfOperandsDo,
  Never,
  Always,
  Briefly,  // even where the warp is apart, since only the branch that follows reads it
};

struct Effects {
  // It communicates within the warp, so it stays in its block, is never guarded, and is not merged with its twin.
  static constexpr uint8_t kConvergent = 1;
  // Every thread of the warp runs it (PTX's .aligned). Selection gathers the warp first if it may be apart.
  static constexpr uint8_t kAligned = 2;
  // It can see another thread's progress, so a loop around it may be a spin loop and must yield.
  static constexpr uint8_t kPolls = 4;
  // It waits for other threads.
  static constexpr uint8_t kBlocks = 8;
  // The scheduler moves nothing across it.
  static constexpr uint8_t kBoundary = 16;
  // It may take any time, so it never runs where the program does not ask for it.
  static constexpr uint8_t kUnbounded = 32;
  // It may sleep or wait for a mask, and meanwhile the hardware lets threads past a reunion that expects this one.
  static constexpr uint8_t kYields = 64;
  // A barrier that shows nothing new in global memory. Loads from there may rise above it, but never sink below it.
  static constexpr uint8_t kLetsLoadsRise = 128;

  uint8_t reads = 0;
  uint8_t writes = 0;
  uint8_t flags = 0;
  Agreement agreement = Agreement::IfOperandsDo;

  bool has(uint8_t flag) const { return (flags & flag) != 0; }
  bool pure() const { return (reads | writes | flags) == 0; }
  uint8_t writes_before_loads() const { return has(kLetsLoadsRise) ? writes & ~state::kGlobal : writes; }
  bool removable() const { return writes == 0 && !has(kBlocks | kBoundary | kYields); }
};

// The ways in which an operation deals with other threads. Those of one kind meet each other, even in other functions.
namespace sync {
constexpr uint8_t kShuffle = 1;
constexpr uint8_t kVote = 2;  // or a match or an election, which may be made of votes
constexpr uint8_t kReduction = 4;
constexpr uint8_t kWarpBarrier = 8;
constexpr uint8_t kBlockBarrier = 16;
constexpr uint8_t kFence = 32;
constexpr uint8_t kCoherentLoad = 64;  // a weak load that names a level of the caches
constexpr uint8_t kCollectives = kShuffle | kVote | kReduction | kWarpBarrier;
constexpr uint8_t kAll = 127;

// Code from before the memory model polls with ld.cg and membar.
constexpr bool polls_behind_fence(uint8_t kinds) { return (kinds & kFence) != 0 && (kinds & kCoherentLoad) != 0; }
}  // namespace sync

// What an instruction may do to its thread and to others. For a call, that is all that the callee may do.
struct Summary {
  Effects effects;
  uint8_t sync = 0;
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
