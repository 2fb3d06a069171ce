// Modules for the tests and benchmarks of the cubin format.
#pragma once

#include "cubin/module.h"

namespace warpsmith::cubin {

constexpr isa::Word kExit{0x000000000000794d, 0x000fea0003800000};
constexpr isa::Word kNop{0x0000000000007918, 0x000fc00000000000};
constexpr isa::Word kCallAbsolute{0x0000000008007343, 0x001fea0003c00000};

// The size of a typical pointwise kernel, with a line row for every third instruction.
inline Module small_module() {
  Function kernel{.name = "small", .code = std::vector<isa::Word>(96, kNop), .registers = 16};
  kernel.code[80] = kExit;
  for (uint32_t i = 0; i < 6; ++i) kernel.parameters.push_back({8 * i, 8});
  for (uint32_t i = 0; i < 27; ++i) kernel.lines.push_back({48 * i, 0, 20 + i * 7 % 11});
  return {.functions = {kernel}, .files = {"/home/user/model.py"}};
}

// Uses every field, each in the form that read() gives.
inline Module full_module() {
  Module module = small_module();
  module.target = &target::kSm90a;
  module.files.insert(module.files.end(), {"plain.cu", "/root.cu", "include/header.h"});
  module.globals = {
      {"table", Linkage::Visible, false, 8, 16, {Bytes(16, 7), {{8, RelocationType::GenericAddress, "zeros", 4}}}},
      {"zeros", Linkage::Weak, true, 256, uint64_t{1} << 33}};
  module.bank3.bytes = {1, 2, 3, 4};
  module.constants = {{"taps", Linkage::Local, 0, 4}};
  module.bank3.add_address("table");
  module.bank4.add_address("zeros");
  module.bank4.add_address("vprintf");
  module.images = {{"texture"}, {"surface", ImageKind::Surface}, {"sampler", ImageKind::Sampler, 0x1ffff04, 1}};
  module.independent_samplers = true;

  Function kernel{.name = "full", .code = std::vector<isa::Word>(16, kNop)};
  kernel.code[2] = kCallAbsolute;
  kernel.code[5] = kExit;
  kernel.subroutines = {{"$full$helper", Linkage::Local, 0x60, 0xa0}};
  kernel.indirect_branches = {{0x10, {0x20, 0x30}}, {0x40, {0x50}}};
  kernel.relocations = {{0x20, RelocationType::Call, "device"}};
  kernel.lines = {{0, 3, 100000}, {0x20, 1, 2}, {0x30, 2, 2}, {0xf0, 0, 0}};
  kernel.registers = 168;
  kernel.barriers = 16;
  kernel.frame_bytes = 24;
  kernel.stack_bytes = 64;
  kernel.shared_bytes = 4096;
  kernel.shared_alignment = 1024;
  kernel.parameters = {{0, 8, PointerSpace::Global, 4}, {8, 1}, {9, 0, PointerSpace::Surface, 0, "passed"}, {64, 128}};
  kernel.image_handles = {{0x2d0, RelocationType::Texture, "texture"}, {0x2d4, RelocationType::Surface, "surface"}};
  kernel.bank2.bytes = {0x20, 0, 0, 0};
  kernel.max_registers = 168;
  kernel.max_threads = {384, 1, 1};
  kernel.required_threads = {32, 4, 3};
  kernel.required_cluster = {2, 1, 1};
  kernel.max_cluster_rank = 4;
  kernel.explicit_cluster = kernel.blocks_are_clusters = true;
  kernel.marks = {{0x10, 0x28, {0xffffffff}}, {0x30, 0x39, {0xff, 0x400, 0x60101}}, {0x40, 0x55, {1}}};
  kernel.other_attributes = {{1, 0x41}, {3, 0x50, {16, 0}}, {4, 0x7f, {1, 2, 3, 4}}};
  module.functions.push_back(kernel);

  module.functions.push_back({.name = "device",
                              .linkage = Linkage::Local,
                              .is_kernel = false,
                              .code = std::vector<isa::Word>(8, kNop),
                              .shared_alignment = 0});
  return module;
}

}  // namespace warpsmith::cubin
