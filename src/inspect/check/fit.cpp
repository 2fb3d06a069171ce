// Whether a kernel's blocks fit the machine.
#include "inspect/check/subject.h"
#include "support/names.h"

namespace warpsmith::inspect {
namespace {

constexpr uint32_t kDeepestBlock = launch::kMaxBlock[2];
constexpr uint32_t kWarpgroupThreads = 128;

std::string text_of(const cubin::Dim3& size) { return fmt::format("{}x{}x{}", size[0], size[1], size[2]); }

std::string shape_fault(const ptx::Function& entry, const Shape& shape, const target::Target& target,
                        const machine::Machine& machine) {
  const cubin::Dim3 block = shape.block.value_or(entry.reqntid.value_or(cubin::Dim3{1, 1, 1}));
  if (entry.reqntid && block != *entry.reqntid) {
    return fmt::format("requires blocks of {} threads, not {}", text_of(*entry.reqntid), text_of(block));
  }
  if (std::ranges::max(block) > machine.max_block_threads || volume(block) > machine.max_block_threads ||
      block[2] > kDeepestBlock) {
    return fmt::format("has blocks of {} threads, and the machine allows {} in all and {} in z", text_of(block),
                       machine.max_block_threads, kDeepestBlock);
  }
  if (entry.maxntid && volume(block) > volume(*entry.maxntid)) {
    return fmt::format("allows {} threads a block, not {}", volume(*entry.maxntid), volume(block));
  }
  const cubin::Dim3 cluster = shape.cluster.value_or(entry.reqnctapercluster.value_or(cubin::Dim3{1, 1, 1}));
  if (entry.reqnctapercluster && cluster != *entry.reqnctapercluster) {
    return fmt::format("requires clusters of {} blocks, not {}", text_of(*entry.reqnctapercluster), text_of(cluster));
  }
  const uint64_t most =
      std::min<uint64_t>({target.max_cluster_blocks, machine.sms, entry.maxclusterrank.value_or(UINT32_MAX)});
  if (std::ranges::max(cluster) <= most && volume(cluster) <= most) return {};
  return fmt::format("has clusters of {} blocks, and at most {} are allowed", text_of(cluster), most);
}

// A warpgroup can take only what the others of its block give back.
std::string resize_fault(const ptx::Module& module, const ptx::Function& entry, machine::BlockNeeds needs) {
  const uint32_t groups = needs.threads / kWarpgroupThreads;
  for (const ptx::Instruction& instruction : entry.instructions) {
    if (groups == 0 || module.spelling(instruction).opcode != ptx::Opcode::Setmaxnreg) continue;
    const uint64_t wanted = entry.operands(instruction)[0].value;
    const uint64_t most = groups * align_up(needs.registers, 8) - (groups - 1) * machine::kLeastRegisters;
    if (wanted > most) {
      return fmt::format("asks for {} registers on line {}, and a block of {} threads with {} each can spare {}",
                         wanted, instruction.line, needs.threads, needs.registers, most);
    }
  }
  return {};
}

std::string resource_fault(const ptx::Module& module, const ptx::Function& entry, const compiler::KernelReport& report,
                           const Shape& shape, const machine::Machine& machine) {
  const uint64_t shared = uint64_t{report.shared_bytes} + shape.dynamic_shared.value_or(0);
  if (shared > machine.max_block_shared_bytes) {
    return fmt::format("needs {} bytes of shared memory, and a block may have {}", shared,
                       machine.max_block_shared_bytes);
  }
  const auto threads =
      static_cast<uint32_t>(volume(shape.block.value_or(entry.reqntid.value_or(cubin::Dim3{1, 1, 1}))));
  const machine::BlockNeeds needs{report.registers, threads, static_cast<uint32_t>(shared)};
  const machine::Occupancy fits = machine::occupancy(machine, needs);
  if (fits.blocks != 0) return resize_fault(module, entry, needs);
  if (fits.limit == machine::Limit::Shared) {
    return fmt::format("needs {} bytes of shared memory, and an SM has {}", shared + machine.shared_reserved_bytes,
                       machine.shared_bytes);
  }
  return fmt::format("needs {} registers a thread, and a block of {} threads may have {}", report.registers, threads,
                     machine::most_registers(machine, threads, 1));
}

}  // namespace

void check_fit(const ptx::Module& module, const ptx::Function& entry, const compiler::KernelReport& needs,
               const Shape& shape, const target::Target& target, const machine::Machine& machine, Findings& findings) {
  std::string fault = shape_fault(entry, shape, target, machine);
  if (fault.empty()) fault = resource_fault(module, entry, needs, shape, machine);
  if (!fault.empty()) findings.add(entry.location, "fit", fmt::format("'{}' {}", demangled(entry.name), fault));
}

}  // namespace warpsmith::inspect
