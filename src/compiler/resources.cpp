#include "compiler/resources.h"

#include <algorithm>

#include "opt/steer/steer.h"

namespace warpsmith::compiler {
namespace {

// The depth of recursion is unknown. This is the driver's default allowance, here on top of the frames that are known.
constexpr uint32_t kRecursionStackBytes = 1024;

}  // namespace

codegen::Plan make_plan(const translate::Program& program, const translate::Kernel& kernel, const Options& options) {
  const cubin::Function& image = kernel.image;
  codegen::Plan plan{.machine = options.machine,
                     .module = program.module,
                     .tuning = options.tuning,
                     .max_registers = image.max_registers,
                     .shared_bytes = image.shared_bytes,
                     .optimise = options.opt_level > 0,
                     .relocatable = program.relocatable,
                     .lasting_uniforms = image.is_kernel,
                     .symbols = kernel.symbols};
  if (const auto& shape = image.required_threads ? image.required_threads : image.max_threads) {
    plan.threads = static_cast<uint32_t>(
        std::min<uint64_t>(uint64_t{(*shape)[0]} * (*shape)[1] * (*shape)[2], plan.machine.max_block_threads));
    // A number of blocks that cannot be had is ignored.
    uint32_t most = machine::most_registers(plan.machine, plan.threads, std::max(1U, kernel.min_blocks));
    if (most == 0) most = machine::most_registers(plan.machine, plan.threads, 1);
    plan.max_registers = std::min(plan.max_registers, most);
  } else if (options.max_registers != 0 && image.max_registers == plan.machine.max_thread_registers) {
    plan.max_registers = std::min(plan.max_registers, options.max_registers);
  }
  // With setmaxnreg the count is part of the program's meaning.
  const auto resizes = [](const ptx::Spelling& spelling) { return spelling.text.starts_with("setmaxnreg"); };
  if (plan.tuning.registers != 0 && std::ranges::none_of(plan.module.spellings, resizes)) {
    plan.max_registers = std::min<uint32_t>(plan.max_registers, plan.tuning.registers);
  }
  plan.max_registers = std::max({plan.max_registers, machine::kLeastRegisters, image.registers});
  for (const auto& function : kernel.functions) {
    if (plan.tuning.interleave != 0 && !opt::is_free_of_block_order(*function)) plan.tuning.interleave = 0;
    plan.footprints.push_back(
        {.first_barrier = function->recursive ? codegen::kFirstRecursiveBarrier : codegen::kBarriers,
         .uses_stack = function->recursive,
         .recursive = function->recursive,
         .returns_apart = function->recursive});  // until it has been compiled
    plan.lasting_uniforms &= !function->recursive;
    for (const ir::Inst& inst : function->insts) {
      if (inst.op != ir::Op::Call || !inst.as<ir::Callee>().external) continue;
      plan.calls_driver = true;
      plan.lasting_uniforms &= inst.as<ir::Callee>().never_returns != 0;
    }
  }
  return plan;
}

void describe_resources(const codegen::Plan& plan, CompiledKernel& out) {
  cubin::Function& image = out.image;
  image.stack_bytes = plan.footprints[0].stack_bytes;
  uint32_t recursion = 0;
  for (const codegen::Footprint& footprint : plan.footprints) {
    image.registers = std::max(image.registers, footprint.registers + codegen::kReservedRegisters);
    if (footprint.recursive) recursion = kRecursionStackBytes;
  }
  image.stack_bytes += recursion;
  // Reserving must not make the largest block fail to launch.
  if (plan.tuning.reserve != 0 && image.is_kernel) {
    const uint32_t threads = plan.threads != 0 ? plan.threads : plan.machine.max_block_threads;
    const uint32_t most = std::min(plan.max_registers, machine::most_registers(plan.machine, threads, 1));
    image.registers = std::max(image.registers, std::min<uint32_t>(plan.tuning.reserve, most));
  }
  // With setmaxnreg, what is declared is what the launch starts with.
  if (plan.footprints[0].resizes) image.registers = plan.max_registers;
  if (plan.relocatable) {
    constexpr uint32_t kRealignmentBytes = 8;
    image.frame_bytes = image.stack_bytes + (image.is_kernel || image.stack_bytes == 0 ? 0 : kRealignmentBytes);
    image.max_registers = plan.max_registers;  // the linker checks callees against it
    if (!image.is_kernel) image.registers = std::max(image.registers, codegen::kExternalMinRegisters);
  }
  KernelReport& report = out.report;
  report.name = image.name;
  report.registers = image.registers;
  report.barriers = image.barriers;
  report.stack_bytes = image.frame_bytes;
  report.shared_bytes = image.shared_bytes;
  report.register_limit = plan.max_registers;
}

}  // namespace warpsmith::compiler
