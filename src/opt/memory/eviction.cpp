// Changes how soon the caches give up what a kernel loads and stores.
//
// Precondition: the access is weak and names no cache, so that its hints change no result.

#include "analysis/aliasing.h"
#include "opt/memory/steer.h"
#include "target/target.h"

namespace warpsmith::opt {
namespace {

using analysis::Provenance;

constexpr uint64_t kEvictFirstPolicy = uint64_t{0x12f00000} << 32;  // createpolicy.fractional.L2::evict_first

}  // namespace

Arrays array_of(const ir::Function& f, const Provenance& address) {
  if (address.kind != Provenance::Kind::Parameter || address.root == ir::Value::None) return 0;
  return array_at(f[address.root].as<ir::BankAddress>().offset - f.target->bank0.parameters);
}

bool is_plain_access(const ir::Function& f, const ir::Inst& inst) {
  if (!analysis::is_weak_access(f, inst)) return false;
  const ir::Operation& access = f.operation(inst);
  return access.space == ir::Space::Global && access.scope == ir::Scope::None && !access.has(ir::Flag::Pinned);
}

void set_eviction(ir::Function& f, ir::Op op, EvictionChoice choice, Arrays skipped) {
  const auto provenance = analysis::find_provenance(f);
  const ir::Value policy = f.constant(ir::Type::B64, kEvictFirstPolicy);
  const size_t policy_group = op == ir::Op::Load ? 1 : 2;
  for (const ir::Block& block : f.blocks) {
    for (const ir::Value value : block.body) {
      ir::Inst& inst = f[value];
      if (inst.op != op || !is_plain_access(f, inst)) continue;
      const auto old = f.operands(inst);
      if ((array_of(f, provenance[old[0]]) & skipped) != 0) continue;
      ir::Operation access = f.operation(inst);
      if (choice == EvictionChoice::NotLast && access.eviction != ir::Eviction::Last) continue;
      std::vector<ir::Value> operands(old.begin(), old.end() - access.groups[policy_group]);
      access.groups[policy_group] = choice == EvictionChoice::FirstFromL2 ? 1 : 0;
      operands.insert(operands.end(), access.groups[policy_group], policy);
      access.eviction = choice == EvictionChoice::First         ? ir::Eviction::First
                        : choice == EvictionChoice::Unallocated ? ir::Eviction::NoAllocate
                                                                : ir::Eviction::Normal;
      f.set_operands(inst, operands);
      inst.attribute = f.intern(op, access, access.groups);
    }
  }
}

}  // namespace warpsmith::opt
