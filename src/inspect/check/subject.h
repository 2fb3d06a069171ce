// One function under inspection, with all that it inlines. Private to this folder.
//
// It is IR straight from translation, with a probe before each PTX instruction. So the checks judge what was written,
// and still get control flow, SSA values and provenance from the compiler.
#pragma once

#include <algorithm>
#include <map>

#include "analysis/provenance.h"
#include "inspect/check.h"
#include "translate/translate.h"

namespace warpsmith::inspect {

using ir::BlockId;
using ir::Op;
using ir::Value;

// One PTX instruction where it was translated.
struct Step {
  const ptx::Function& function;
  const ptx::Instruction& instruction;
  const ptx::Spelling& spelling;
  BlockId block;
  Value guard;
  std::span<const ptx::RegisterId> reads;
  std::span<const Value> values;  // of `reads`

  std::span<const ptx::Operand> operands() const { return function.operands(instruction); }
  Value value_of(ptx::RegisterId id) const { return values[std::ranges::find(reads, id) - reads.begin()]; }
};

// Keeps one finding of each kind for a line, however many kernels share it.
class Findings {
 public:
  explicit Findings(const ptx::Module& module) : module_(module) {}

  void add(Location at, std::string_view kind, std::string message, std::string source = {});
  void add(const Step& step, std::string_view kind, std::string message);
  std::vector<Finding> take();

 private:
  const ptx::Module& module_;
  std::map<std::pair<uint32_t, std::string_view>, Finding> findings_;
};

struct Subject {
  const translate::Program& program;
  const ptx::Module& module;
  const ptx::Function& entry;
  const ir::Function& f;
  const Shape& shape;  // with what the kernel itself requires
  Findings& findings;
  IdVector<Value, analysis::Provenance> provenance;
  std::vector<Step> steps;                     // in the order of blocks
  std::span<const uint8_t> called_indirectly;  // by function: a call through a pointer may lead to it

  // Such a call is translated with every function that it might reach. Most never get the pointers that it passes.
  bool may_be_wrong_callee(const Step& step) const {
    return called_indirectly[&step.function - module.functions.data()] != 0;
  }

  // Whether a value is a known distance from one variable or parameter. The analyses here hold just that distance.
  bool is_rooted(Value value) const {
    const analysis::Provenance& from = provenance[value];
    return from.root != Value::None && from.exact && from.certain;
  }
  // Whether the distances say nothing of an instruction's result, since it uses an address as a number.
  bool needs_address(Value value) const {
    return !is_rooted(value) && std::ranges::any_of(f.operands(f[value]), [this](Value v) { return is_rooted(v); });
  }
  // Whether a value is where the distances start.
  bool is_root(Value value) const {
    const Value root = provenance[value].root;
    return root == value ||
           (root != Value::None && f[value].op == Op::Pack && f[root].op == Op::Bank && f[value].args[0] == root);
  }
};

void check_memory(const Subject& s);
void check_registers(const Subject& s);
void check_barriers(const Subject& s);
void check_matrix_pipelines(const Subject& s);
void check_fit(const ptx::Module& module, const ptx::Function& entry, const compiler::KernelReport& needs,
               const Shape& shape, const target::Target& target, const machine::Machine& machine, Findings& findings);

}  // namespace warpsmith::inspect
