// The choices that the compiler makes by rule of thumb, and that measuring one kernel can improve on.
// None changes a result. docs/guide/tuning.md describes each.
#pragma once

#include <cstdint>

namespace warpsmith::codegen {

struct Tuning {
  uint16_t registers = 0;    // schedule for exactly this many, and spill beyond; 0 lets the allocator choose
  uint16_t reserve = 0;      // declare at least this many, so that fewer blocks are resident
  uint16_t window = 12;      // ready instructions that the scheduler weighs for each choice
  uint16_t urgent_math = 0;  // start MUFU as early as a shared load
  uint16_t alu_first = 1;    // keep the ALU busy first: never, where it bounds the speed, or always
  uint16_t mma_gaps = 0;     // put other work between warpgroup MMAs, and not after the last
  uint16_t order = 0;        // a seed that perturbs the schedule of hot blocks
  uint16_t unroll = 100;     // these two are percentages of the usual limits on size
  uint16_t if_convert = 100;
  uint16_t pipeline = 2;  // the most loads that a loop may have, for them to start an iteration early
  uint16_t hoist = 1;     // these five turn passes off
  uint16_t advance = 1;
  uint16_t guard = 1;
  uint16_t promote = 1;
  uint16_t balance = 1;
  uint16_t yielding = 0;  // a sass::Yielding
  uint16_t pace = 0;

  uint16_t prefetch = 0;        // bytes that a global load brings into L2
  uint16_t eviction = 0;        // an opt::EvictionChoice, for global loads
  uint16_t eviction_skips = 0;  // an opt::Arrays
  uint16_t store_eviction = 0;

  // These are an opt::Lookahead.
  uint16_t ahead_x = 0, ahead_y = 0, ahead_z = 0;
  uint16_t ahead_trips = 0;
  uint16_t early = 0;
  uint16_t ahead_loads = 16;
  uint16_t ahead_skips = 0;

  uint16_t interleave = 0;  // rows of blocks that start together
  uint16_t row = 64;        // blocks in each of them

  uint16_t merge = 1;    // blocks whose work one block does
  uint16_t known = 0;    // how much of its launch the tuner tells the compiler to expect
  uint16_t reorder = 0;  // a seed that perturbs the finished code of hot loops

  bool operator==(const Tuning&) const = default;
};

}  // namespace warpsmith::codegen
