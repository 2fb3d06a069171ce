// A generic access finds its space at run time, takes a 64-bit address, and may touch anything. A direct one does not.
//
// Precondition: provenance proves the space, and for shared memory the block. Nothing that was added to the pointer on
// the way may be the distance to another.
#include <map>

#include "ir/builder.h"
#include "opt/passes.h"
#include "opt/provenance.h"
#include "translate/system/steps.h"

namespace warpsmith::opt {
namespace {

using ir::Op;
using ir::Space;
using ir::Value;

class Director : ir::Builder {
 public:
  explicit Director(ir::Function& function) : Builder(function), provenance_(find_provenance(function)) {}

  void run() {
    std::vector<Value> body;
    for (block = 0; block < f.blocks.size(); ++block) {
      body.swap(f.blocks[block].body);
      f.blocks[block].body.clear();
      for (const Value value : body) {
        if (f[value].op == Op::Pointer) continue;
        const Space space = direct_space(f[value]);
        unmark_operands(value);
        if (space != Space::Generic) redirect(value, space);
        f.blocks[block].body.push_back(value);
      }
      for (const Value phi : f.blocks[block].phis) unmark_operands(phi);
    }
  }

 private:
  Value unmarked(Value value) const {
    while (f[value].op == Op::Pointer) value = f[value].args[0];
    return value;
  }
  void unmark_operands(Value value) {
    for (Value& operand : f.operands(f[value])) operand = unmarked(operand);
  }

  // Generic, if the instruction must stay as it is.
  Space direct_space(const ir::Inst& inst) const {
    if (inst.op < Op::Load || inst.op > Op::Intrinsic) return Space::Generic;
    const ir::Operation& access = f.operation(inst);
    if (access.space != Space::Generic || access.bytes == 0 || access.spelling == nullptr) return Space::Generic;
    const ptx::Spelling& spelling = *access.spelling;
    // An atomic that is a loop, or says whether it was done, was expanded for the generic space.
    const bool atomic = (spelling.opcode == ptx::Opcode::Atom || spelling.opcode == ptx::Opcode::Red) &&
                        ptx::bytes_of(spelling.type()) == 4 && !ptx::is_float(spelling.type());
    const bool plain = spelling.opcode == ptx::Opcode::Ld || spelling.opcode == ptx::Opcode::St;
    if ((!atomic && !plain) || spelling.has(ptx::Modifier::L2CacheHint)) return Space::Generic;
    const Provenance& from = provenance_[f.operands(inst)[0]];
    if (!from.certain || from.far || (!from.is_pointer() && from.kind != Provenance::Kind::Parameter))
      return Space::Generic;
    if (from.space == Space::Global) return Space::Global;
    const bool weak = plain && spelling.semantics <= ptx::Semantics::Weak;
    const bool fits = from.space == Space::Shared || (from.space == Space::Local && weak);
    return from.generic && fits ? from.space : Space::Generic;
  }

  void redirect(Value value, Space space) {
    origin = f[value].origin;
    Value address = f.operands(f[value])[0];
    if (space != Space::Global) address = low(address);
    if (space == Space::Local) address = binary(Op::Sub, address, f.bank({translate::kLocalWindow, 0}));
    f.operands(f[value])[0] = address;
    const auto [known, added] = twins_.try_emplace({f[value].attribute, space}, f.operations.size());
    if (added) f.operations.push_back(twin_of(f.operation(f[value]), space));
    f[value].attribute = known->second;
  }

  // An access that orders others keeps all its effects.
  static ir::Operation twin_of(ir::Operation access, Space space) {
    access.space = space;
    if ((access.effects.writes & ir::state::kOrder) != 0) return access;
    const uint8_t state = space == Space::Global   ? ir::state::kGlobal
                          : space == Space::Shared ? ir::state::kShared
                                                   : ir::state::kLocal;
    access.effects.reads &= state;
    access.effects.writes &= state;
    return access;
  }

  const IdVector<Value, Provenance> provenance_;
  std::map<std::pair<uint32_t, Space>, uint32_t> twins_;
};

}  // namespace

void make_accesses_direct(ir::Function& f) {
  if (f.marks_pointers) Director(f).run();
  f.marks_pointers = false;
}

}  // namespace warpsmith::opt
