#include <utility>

#include "compiler/defaults.h"
#include "inspect/check/subject.h"
#include "ptx/parse.h"
#include "ptx/registers.h"

namespace warpsmith::inspect {
namespace {

// Watch i is instruction i's, and sees all that it reads. Gives the function that each instruction is in.
std::vector<const ptx::Function*> watch_everything(translate::Program& program) {
  const ptx::Module& module = program.module;
  std::vector<const ptx::Function*> owners(module.storage.instructions.size());
  program.watches.resize(owners.size());
  for (translate::Program::FunctionFacts& facts : program.functions) facts.marks_pointers = true;
  for (const ptx::Function& function : module.functions) {
    for (const ptx::Instruction& instruction : function.instructions) {
      const uint32_t origin = ptx::origin_of(module, instruction);
      owners[origin] = &function;
      translate::Watch& watch = program.watches[origin] = {.instruction = origin, .guarded = true};
      ptx::for_each_register(function, instruction, [&](const ptx::Operand& operand, size_t) {
        if (ptx::is_read(operand)) watch.before.push_back(operand.id);
      });
      if (instruction.guard != ptx::kNone) watch.before.push_back(instruction.guard);
    }
  }
  return owners;
}

std::vector<uint8_t> find_indirect_callees(const translate::Program& program) {
  std::vector<uint8_t> found(program.functions.size());
  std::vector<ptx::FunctionId> work;
  for (ptx::FunctionId id = 0; id < found.size(); ++id) {
    if (program.module.functions[id].address_taken && !program.module.functions[id].is_entry) work.push_back(id);
  }
  while (!work.empty()) {
    const ptx::FunctionId id = work.back();
    work.pop_back();
    const auto& callees = program.functions[id].callees;
    if (std::exchange(found[id], 1) == 0) work.insert(work.end(), callees.begin(), callees.end());
  }
  return found;
}

void find_steps(Subject& s, std::span<const ptx::Function* const> owners) {
  for (const ir::Block& block : s.f.blocks) {
    for (const Value value : block.body) {
      const ir::Inst& inst = s.f[value];
      if (inst.op != Op::Probe) continue;
      const ptx::Instruction& instruction = s.module.storage.instructions[inst.attribute];
      s.steps.push_back({*owners[inst.attribute], instruction, s.module.spelling(instruction), inst.block, inst.guard,
                         s.program.watches[inst.attribute].before, s.f.operands(inst)});
    }
  }
}

}  // namespace

void Findings::add(Location at, std::string_view kind, std::string message, std::string source) {
  findings_.try_emplace({at.line, kind}, Finding{at, kind, std::move(message), std::move(source)});
}

void Findings::add(const Step& step, std::string_view kind, std::string message) {
  const auto [file, line] = module_.source_line(step.instruction);
  add(step.instruction.location(), kind, std::move(message), line == 0 ? "" : fmt::format("{}:{}", file, line));
}

std::vector<Finding> Findings::take() {
  std::vector<Finding> list;
  for (auto& [place, finding] : findings_) list.push_back(std::move(finding));
  return list;
}

std::vector<Finding> check(std::string_view ptx, const compiler::Options& options, const Shape& shape) {
  const compiler::Result compiled = compiler::compile(ptx, options);
  ptx::Module module = ptx::parse(ptx);
  compiler::apply_defaults(module, options);
  cubin::Module image{.target = compiled.target};
  translate::Program program = translate::lay_out(module, image);
  const std::vector<const ptx::Function*> owners = watch_everything(program);
  const std::vector<uint8_t> indirect_callees = find_indirect_callees(program);
  Findings findings(module);
  ptx::FunctionId id = 0;
  for (const compiler::KernelReport& report : compiled.kernels) {
    while (module.functions[id].name != report.name) ++id;
    const ptx::Function& entry = module.functions[id];
    check_fit(module, entry, report, shape, program.target, options.machine_for(program.target), findings);
    const Shape known{entry.reqntid ? entry.reqntid : shape.block, shape.cluster, shape.dynamic_shared};
    const translate::Kernel kernel = translate::translate_kernel(program, id);
    for (const auto& function : kernel.functions) {
      Subject s{program, module, entry, *function, known, findings, analysis::find_provenance(*function)};
      s.called_indirectly = indirect_callees;
      find_steps(s, owners);
      check_memory(s);
      check_registers(s);
      check_barriers(s);
      check_matrix_pipelines(s);
    }
  }
  return findings.take();
}

}  // namespace warpsmith::inspect
