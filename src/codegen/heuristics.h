// The back end's rules of thumb, each with its unit. None of them can change a result. Those that are called fitted
// were chosen by timing the corpus's kernels on an H100 at every step of occupancy.
#pragma once

#include <cstdint>

namespace warpsmith::codegen::heuristic {

// Spilling.
constexpr int kCarefulSpillRounds = 4;  // rounds, after which every use gets its own reload
constexpr int kMaxLoadRoom = 10;        // registers spilled beyond the need, so that loads can overlap
// A kernel that states no bounds may be launched with any block that fits under ptxas. The usual sizes are worth
// spilling for. The others are only never given up for speed.
constexpr uint32_t kUsualBlocks[] = {1024, 512};  // threads
constexpr uint32_t kOtherBlocks[] = {768, 384};   // threads
// ptxas has been seen to fit a large block where we need 2 registers more, after rematerialising.
constexpr int kSpillsToLaunch = 6;     // registers
constexpr float kWorkToLaunch = 0.3F;  // share of all instructions that rematerialising may add to fit such a block

// Occupancy.
constexpr uint32_t kUsualThreads = 128;     // threads in a block of unknown size, which gives the finest steps
constexpr int kStepsTried = 3;              // steps of occupancy, up and down
constexpr int kSubroutineRoom = 2;          // registers beyond its need
constexpr int kAlignmentRoom = 1;           // registers that wide operands are expected to waste
constexpr float kWorkPerOccupancy = 0.16F;  // share of all instructions that doubling the warps would be worth
constexpr double kEnoughWarps = 2.4;        // times over that the resident warps could fill every issue slot
constexpr double kWaitsFelt = 0.7;          // share of a warp's waits that other warps must cover; fitted
constexpr double kBlockTurnover = 0.5;      // share of a block's time in which its warps start, meet or end; fitted
// Grids of large blocks are often sized to fill the GPU once, which needs full occupancy.
constexpr uint32_t kLargeBlock = 256;  // threads
constexpr double kSecondWave = 1.15;   // times the cost, if such a block does not have it; fitted

// Assignment.
constexpr float kFewMoves = 0.01F;           // share of all instructions, past which it packs tighter
constexpr float kManyMoves = 0.02F;          // share of all instructions, past which it asks for more room
constexpr int kMaxHeadroom = 4;              // registers that scheduling may be asked to give back
constexpr int kSlackBeforeSerialising = 24;  // registers spilled for gaps before an MMA's are reused in flight

}  // namespace warpsmith::codegen::heuristic
