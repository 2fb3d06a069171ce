// What differs from one GPU architecture to the next, as constant data. targets.h lists the ones that there are.
//
// Code asks a Target for a feature or a figure, and never compares its number. A Target decides whether code is right.
// How fast it runs on one part is for a machine::Machine to say, and its container for a cubin::FileFormat.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "isa/codec.h"
#include "isa/timing.h"
#include "machine/machine.h"

namespace warpsmith::target {

// Instructions that a target may lack.
struct Features {
  bool clusters = false;           // a shared address holds its block's rank in the cluster
  bool warpgroups = false;         // wgmma and setmaxnreg
  bool fused_min_max = false;      // VIADDMNMX, VIMNMX3 and .RELU
  bool two_input_add = false;      // VIADD
  bool fast_int_to_float = false;  // I2FP
};

// The tables of isa/ that describe a target's instructions.
struct InstructionSet {
  decltype(&isa::encode) encode;
  decltype(&isa::decode) decode;
  std::span<const isa::Timing, isa::kTimingClasses> timings;

  constexpr const isa::Timing& timing(isa::TimingClass of) const { return timings[static_cast<size_t>(of)]; }
};

// The byte offsets in constant bank 0 at which the driver describes a launch. A shape is three words, and a window is
// the 64-bit generic address at which a state space starts.
struct DriverBank {
  uint16_t block_shape;
  uint16_t grid_shape;
  uint16_t shared_window;
  uint16_t local_window;
  uint16_t stack_pointer;
  uint16_t dynamic_shared_bytes;
  uint16_t launch_number;        // %gridid
  uint16_t environment;          // %envreg0, followed by the others
  uint16_t reserved_shared_end;  // %reserved_smem_offset_end
  uint16_t reserved_shared_1;    // %reserved_smem_offset_1
  uint16_t constant_window;
  uint16_t sm_count;
  uint16_t reserved_shared_bytes;
  uint16_t shared_bytes;  // of the block, with the reserved ones
  uint16_t is_explicit_cluster;
  uint16_t cluster_shape;
  uint16_t cluster_reciprocals;  // of its shape, as floats
  uint16_t grid_in_clusters;
  uint16_t cluster_blocks;
  uint16_t graph;  // %current_graph_exec
  uint16_t parameter_window;
  uint16_t parameter_window_end;
  uint16_t block_memory;  // the address of the memory that the driver gives each resident block
  uint16_t block_memory_bytes;
  uint16_t global_descriptor;  // the 64 bits that every global access names
  uint16_t parameters;         // the kernel's own, which come last
};

struct SharedMemory {
  uint32_t reserved_bytes;    // a kernel's own shared memory starts after these
  uint32_t max_static_bytes;  // a kernel must ask for any more as dynamic memory
};

struct Target {
  std::string_view name;  // as in --gpu-name

  // What a cubin says of its target.
  uint32_t sm;
  bool arch_specific;    // the "a" of sm_90a: no later GPU runs the code
  uint32_t workarounds;  // the value of each function's SW_WAR attribute

  Features features;
  InstructionSet instructions;
  DriverBank bank0;
  SharedMemory shared;
  std::array<uint8_t, 5> file_sizes;  // by isa::File, without the registers that always read as zero or true
  uint32_t block_barriers;            // that BAR can name
  uint32_t max_cluster_blocks;
  uint32_t max_parameter_bytes;
  machine::Machine machine;  // the least of its parts. All have these limits and units of allocation

  constexpr uint32_t file_size(isa::File file) const { return file_sizes[static_cast<size_t>(file)]; }
};

}  // namespace warpsmith::target
