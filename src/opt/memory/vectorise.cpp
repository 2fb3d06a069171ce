// Merges neighbouring words of shared or local memory into one access, where known bits prove it aligned. Loads meet at
// the first of them, and stores at the last:
//
//   %a = load<shared, bytes=4> %row
//   %b = load<shared, bytes=4> %row + 4     gives     %a, %b = load<shared, bytes=8> %row
//
// Precondition: the accesses are weak, lie in one block, and share a base and a guard. A load passes no call, and no
// write to on-chip memory. A store passes nothing that may read or overwrite it, or end the thread.
#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "analysis/aliasing.h"
#include "analysis/known_bits.h"
#include "ir/builder.h"
#include "opt/passes.h"

namespace warpsmith::opt {
namespace {

using ir::Op;
using ir::Value;

struct Access : analysis::MemoryRange {
  Value guard;
  uint32_t position;  // in the block
  Value value;

  bool can_join(const Access& other) const { return shares_base(other) && guard == other.guard; }
};

class Vectoriser : ir::Builder {
 public:
  using Builder::Builder;

  bool run() {
    for (block = 0; block < f.blocks.size(); ++block) {
      const std::vector<Value>& body = f.blocks[block].body;
      for (uint32_t i = 0; i < body.size(); ++i) visit(body[i], i);
      close(loads_);
      close(stores_);
      if (!groups_.empty()) rewrite();
    }
    return changed_;
  }

 private:
  std::optional<Access> as_access(Value value, uint32_t position) const {
    const ir::Inst& inst = f[value];
    if (!analysis::is_weak_access(f, inst)) return std::nullopt;
    const ir::Operation& access = f.operation(inst);
    const bool on_chip = access.space == ir::Space::Shared || access.space == ir::Space::Local;
    if (!on_chip || (access.bytes != 4 && access.bytes != 8)) return std::nullopt;
    return Access{{f, inst}, inst.guard, position, value};
  }

  void visit(Value value, uint32_t position) {
    constexpr ir::States kOnChip = ir::state::kShared | ir::state::kLocal;
    constexpr size_t kMaxStores = 32;
    if (!is_opaque(f[value].op)) return;
    const ir::Effects effects = f.effects(f[value]);
    const std::optional<Access> access = as_access(value, position);
    const bool is_store = access && f[value].op == Op::Store;
    const auto conflicts = [&](const Access& other) { return !other.can_join(*access) || other.may_overlap(*access); };
    if (analysis::clobbered_by(effects).has(kOnChip)) close(loads_);
    if (is_store ? stores_.size() == kMaxStores || std::ranges::any_of(stores_, conflicts)
                 : effects.touched().has(kOnChip))
      close(stores_);
    if (access) (is_store ? stores_ : loads_).push_back(*access);
  }

  // How many accesses from the first fill an aligned vector of `bytes`; 0 if they do not.
  size_t fill(std::span<const Access> sorted, uint32_t bytes) {
    const Access& first = sorted[0];
    size_t count = 0;
    uint32_t filled = 0;
    for (; filled < bytes && count < sorted.size(); filled += sorted[count++].bytes) {
      if (!sorted[count].can_join(first) || sorted[count].offset != first.offset + filled) return 0;
    }
    if (filled != bytes || count < 2) return 0;
    if (known_.size() == 0) known_ = analysis::find_known_bits(f);
    const analysis::KnownBits base = known_of(f, known_, first.base);
    return (~(base.zeros | base.ones) & (bytes - 1)) == 0 && (base.ones + first.offset) % bytes == 0 ? count : 0;
  }

  void close(std::vector<Access>& run) {
    std::ranges::sort(run, {}, [](const Access& a) { return std::tuple(a.base, a.guard, a.offset, a.position); });
    for (std::span<const Access> rest = run; rest.size() > 1;) {
      size_t count = fill(rest, 16);
      if (count == 0) count = fill(rest, 8);
      if (count != 0) groups_.emplace_back(rest.begin(), rest.begin() + static_cast<ptrdiff_t>(count));
      rest = rest.subspan(std::max<size_t>(count, 1));
    }
    run.clear();
  }

  void merge(std::span<const Access> group) {
    const Access& first = group[0];
    const ir::Inst model = f[first.value];
    ir::Attributes wide = f.operation(model);
    wide.bytes = static_cast<uint8_t>(group.back().offset + group.back().bytes - first.offset);
    origin = model.origin;
    const Value address = offset(first.base, first.offset);
    if (model.op == Op::Store) {
      std::vector<Value> words;
      for (const Access& access : group) std::ranges::copy(f.group(f[access.value], 1), std::back_inserter(words));
      emit(Op::Store, wide, {address, words}, {}, first.guard);
      return;
    }
    const Value whole = emit(Op::Load, wide, {address}, {{ir::Type::B32, wide.bytes / 4U}}, first.guard);
    for (const Access& access : group) {
      for (uint32_t i = 0; i < access.bytes / 4; ++i)
        forward(ir::result(access.value, i), ir::result(whole, (access.offset - first.offset) / 4 + i));
    }
  }

  void rewrite() {
    constexpr uint32_t kKept = UINT32_MAX, kDropped = UINT32_MAX - 1;
    const std::vector<Value> body = std::exchange(f.blocks[block].body, {});
    std::vector<uint32_t> fates(body.size(), kKept);  // or the group that is made here
    for (uint32_t g = 0; g < groups_.size(); ++g) {
      const auto [earliest, latest] = std::ranges::minmax(groups_[g], {}, &Access::position);
      for (const Access& access : groups_[g]) fates[access.position] = kDropped;
      fates[f[earliest.value].op == Op::Load ? earliest.position : latest.position] = g;
    }
    for (size_t i = 0; i < body.size(); ++i) {
      if (fates[i] == kKept) f.blocks[block].body.push_back(body[i]);
      if (fates[i] < kDropped) merge(groups_[fates[i]]);
    }
    groups_.clear();
    changed_ = true;
  }

  std::vector<Access> loads_, stores_;  // that may still move to each other
  std::vector<std::vector<Access>> groups_;
  analysis::KnownBitsTable known_;
  bool changed_ = false;
};

}  // namespace

bool vectorise_accesses(ir::Function& f) { return Vectoriser(f).run(); }

}  // namespace warpsmith::opt
