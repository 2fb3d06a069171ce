// The back end's rules of thumb, each with its unit. None of them can change a result. Those that are called fitted
// were chosen by timing the corpus's kernels on an H100 at every step of occupancy.
#pragma once

#include <cstdint>

namespace warpsmith::codegen::heuristic {

// Spilling.
constexpr float kSpillCost = 4;           // instructions that a store or a reload is as dear as
constexpr float kMmaRegisterCost = 1000;  // times the cost, for a register of a warpgroup MMA, whose pipeline it stalls
constexpr uint32_t kLeastAbsence = 12;   // instructions for which an eviction must free a register, unless it is forced
constexpr uint16_t kReloadLatency = 40;  // cycles, since a spill slot is nearly always in L1
constexpr float kSpillingToLaunch = 0.1F;  // share of all instructions that spilling may add to fit a usual block
constexpr int kCarefulSpillRounds = 4;     // rounds, after which every use gets its own reload
// A kernel that states no bounds may be launched with any block that fits under ptxas. The usual sizes are worth
// spilling for. The others are only never given up for speed.
constexpr uint32_t kUsualBlocks[] = {1024, 512};  // threads
constexpr uint32_t kOtherBlocks[] = {768, 384};   // threads
// ptxas has been seen to fit a large block where we need 2 registers more, after rematerialising.
constexpr int kSpillsToLaunch = 6;     // registers
constexpr float kWorkToLaunch = 0.3F;  // share of all instructions that rematerialising may add to fit such a block
// The same share, once the work is done and can be counted. Where ptxas fitted a production kernel, 0.023 was the most.
constexpr float kWorkAddedToLaunch = 0.1F;

// Scheduling.
constexpr uint16_t kSharedLatency = 40;  // cycles for a shared load while other warps use the unit; fitted
constexpr int kManyRegisters = 100;      // registers, past which some are kept from work that only fills idle cycles
constexpr int kSpareRegisters = 4;       // registers so kept
constexpr double kAluBound = 0.4;        // share of a region's instructions, from which the ALU is kept busy first
// The last schedule.
constexpr uint32_t kLastWindow = 16;     // instructions that it chooses among
constexpr unsigned kLatencyMargin = 20;  // cycles that a load may overrun, before its user may overtake anything
constexpr unsigned kMemoryReadTime = 24, kOtherReadTime = 10;  // cycles until a slow reader is done with its sources

// Occupancy.
constexpr uint32_t kUsualThreads = 128;      // threads in a block of unknown size, which gives the finest steps
constexpr int kStepsDown = 3, kStepsUp = 4;  // steps of occupancy that are tried, to fewer registers and to more
constexpr int kSubroutineRoom = 2;           // registers beyond its need
constexpr int kAlignmentRoom = 1;            // registers that wide operands are expected to waste
constexpr float kWorkPerOccupancy = 0.16F;   // share of all instructions that doubling the warps would be worth
constexpr double kEnoughWarps = 2.4;         // times over that the resident warps could fill every issue slot
constexpr double kWaitsFelt = 0.7;           // share of a warp's waits that other warps must cover; fitted
constexpr double kBlockTurnover = 0.5;       // share of a block's time in which its warps start, meet or end; fitted
// Grids of large blocks are often sized to fill the GPU once, which needs full occupancy.
constexpr uint32_t kLargeBlock = 256;          // threads
constexpr double kSecondWave = 1.15;           // times the cost, if such a block does not have it; fitted
constexpr double kSecondWaveIfUnknown = 1.05;  // the same, for a block that may be large

// Many launches are too small to fill the GPU, and then only a warp's own speed counts.
constexpr double kSmallLaunches = 0.25;          // share of launches
constexpr double kSmallLaunchesIfUnknown = 0.5;  // share, where the kernel states no bounds; fitted
constexpr double kSmallLaunchesIfStated = 0.6;   // share, where the kernel states how many blocks it wants resident
constexpr uint32_t kWarpsOfSmallLaunch = 8;      // in an SM, where it does not
constexpr double kWorthTrying = 0.96;  // share of the cost that must be in reach, to evict values for a better schedule
constexpr int kMostWished = 24;        // registers
constexpr int kCrowdedPredicates = 5, kMostWishedPredicates = 4;  // predicates in use, and how many more to try then
constexpr double kMissFactor = 2;  // times the latency that the scheduler assumes, for a load that must be waited for
// With fewer registers than these, so many warps are resident that spill slots would crowd the cache.
constexpr uint32_t kLeastToSpill = 128, kLeastToSpillAtCeiling = 96;  // registers, to spill for a better schedule

// Assignment.
constexpr float kFewMoves = 0.01F;           // share of all instructions, past which it packs tighter
constexpr float kManyMoves = 0.02F;          // share of all instructions, past which it asks for more room
constexpr size_t kLocalRetries = 2;          // failures after which only the block that failed gives registers back
constexpr int kHeadroomStep = 3;             // registers that scheduling gives back after a failure
constexpr int kMaxHeadroom = 4;              // registers that scheduling may be asked to give back
constexpr int kSlackBeforeSerialising = 24;  // registers spilled for gaps before an MMA's are reused in flight

}  // namespace warpsmith::codegen::heuristic
