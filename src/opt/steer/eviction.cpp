#include <algorithm>

#include "cubin/module.h"
#include "opt/steer/steer.h"
#include "ptx/spelling.h"

namespace warpsmith::opt {
namespace {

constexpr uint64_t kEvictFirstPolicy = uint64_t{0x12f00000} << 32;  // createpolicy.fractional.L2::evict_first

}  // namespace

Arrays array_of(const ir::Function& f, const Provenance& address) {
  if (address.kind != Provenance::Kind::Parameter || address.root == ir::Value::None) return 0;
  return array_at(f[address.root].as<ir::BankAddress>().offset - cubin::kParameterBase);
}

bool is_plain_access(const ir::Function& f, const ir::Inst& inst) {
  if (inst.op != ir::Op::Load && inst.op != ir::Op::Store) return false;
  const ir::Operation& access = f.operation(inst);
  if (access.space != ir::Space::Global || access.spelling == nullptr) return false;
  using enum ptx::Modifier;
  const auto is_written = [&access](ptx::Modifier modifier) { return access.spelling->has(modifier); };
  return access.spelling->scope == ptx::Scope::None && (access.effects.writes & ir::state::kOrder) == 0 &&
         std::ranges::none_of(std::array{Ca, Cg, Cv, Wb, Wt}, is_written);
}

void set_eviction(ir::Function& f, ir::Op op, ir::Eviction eviction, Arrays skipped) {
  const auto provenance = find_provenance(f);
  const ir::Value policy = f.constant(ir::Type::B64, kEvictFirstPolicy);
  std::vector<uint32_t> twins(f.operations.size());
  for (const ir::Block& block : f.blocks) {
    for (const ir::Value value : block.body) {
      ir::Inst& inst = f[value];
      if (inst.op != op || !is_plain_access(f, inst)) continue;
      const auto old = f.operands(inst);
      if ((array_of(f, provenance[old[0]]) & skipped) != 0) continue;
      ir::Operation access = f.operation(inst);
      if (eviction == ir::Eviction::NotLast && !access.spelling->has(ptx::Modifier::L1EvictLast)) continue;
      std::vector<ir::Value> operands(old.begin(), old.begin() + (op == ir::Op::Load ? 1 : 1 + (access.bytes + 3) / 4));
      if (eviction == ir::Eviction::FirstFromL2) operands.push_back(policy);
      f.set_operands(inst, operands);
      uint32_t& twin = twins[inst.attribute];
      if (twin == 0) {
        twin = static_cast<uint32_t>(f.operations.size());
        access.eviction = eviction;
        f.operations.push_back(access);
      }
      inst.attribute = twin;
    }
  }
}

}  // namespace warpsmith::opt
