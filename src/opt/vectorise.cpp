// Merges neighbouring words of shared or local memory into one access, where known bits prove it aligned. Loads meet at
// the first of them and stores at the last.
//
// Precondition: the accesses are weak, lie in one block, and share a base and a guard. A load passes no write to on-
// chip memory and no call. A store passes nothing that may read or overwrite it, or end the thread.
#include <algorithm>
#include <tuple>
#include <utility>

#include "ir/builder.h"
#include "opt/known_bits.h"
#include "opt/passes.h"
#include "opt/patterns.h"

namespace warpsmith::opt {
namespace {

using ir::Op;
using ir::Value;

struct Access {
  Value base;
  Value guard;
  ir::Space space;
  uint32_t offset;
  uint32_t bytes;
  uint32_t position;  // in the block
  Value value;

  bool shares_base(const Access& other) const {
    return base == other.base && guard == other.guard && space == other.space;
  }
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
    if (inst.op != Op::Load && inst.op != Op::Store) return std::nullopt;
    const ir::Operation& operation = f.operation(inst);
    const bool weak = operation.effects.flags == 0 && (operation.effects.writes & ir::state::kOrder) == 0;
    const bool on_chip = operation.space == ir::Space::Shared || operation.space == ir::Space::Local;
    if (!weak || !on_chip || (operation.bytes != 4 && operation.bytes != 8)) return std::nullopt;
    const Value address = f.operands(inst)[0];
    const WithConstant sum = match(f, address, Op::Add).value_or(WithConstant{address, 0});
    return Access{sum.value, inst.guard, operation.space, static_cast<uint32_t>(sum.constant), operation.bytes,
                  position,  value};
  }

  void visit(Value value, uint32_t position) {
    constexpr uint8_t kOnChip = ir::state::kShared | ir::state::kLocal;
    constexpr size_t kMaxStores = 32;
    if (f[value].op < Op::Load) return;
    const ir::Effects effects = f.effects(f[value]);
    const std::optional<Access> access = as_access(value, position);
    const bool is_store = access && f[value].op == Op::Store;
    const auto may_overlap = [&](const Access& other) {
      return !other.shares_base(*access) || access->offset - other.offset < other.bytes ||
             other.offset - access->offset < access->bytes;
    };
    if ((effects.writes & kOnChip) != 0 || effects.has(ir::Effects::kBoundary)) close(loads_);
    if (is_store ? stores_.size() == kMaxStores || std::ranges::any_of(stores_, may_overlap)
                 : ((effects.reads | effects.writes) & kOnChip) != 0)
      close(stores_);
    if (access) (is_store ? stores_ : loads_).push_back(*access);
  }

  // How many accesses from the first fill an aligned vector of `bytes`; 0 if they do not.
  size_t fill(std::span<const Access> sorted, uint32_t bytes) {
    const Access& first = sorted[0];
    size_t count = 0;
    uint32_t filled = 0;
    for (; filled < bytes && count < sorted.size(); filled += sorted[count++].bytes) {
      if (!sorted[count].shares_base(first) || sorted[count].offset != first.offset + filled) return 0;
    }
    if (filled != bytes || count < 2) return 0;
    if (known_.size() == 0) known_ = find_known_bits(f);
    const KnownBits base = known_of(f, known_, first.base);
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

  uint32_t widened(const ir::Inst& inst, uint32_t bytes) {
    const auto key = std::pair(inst.attribute, bytes);
    const auto known = std::ranges::find(widened_, key, [](const auto& entry) { return entry.first; });
    if (known != widened_.end()) return known->second;
    f.operations.push_back(ir::Operation(f.operation(inst)));
    f.operations.back().bytes = static_cast<uint8_t>(bytes);
    return widened_.emplace_back(key, f.operations.size() - 1).second;
  }

  void merge(std::span<const Access> group) {
    const Access& first = group[0];
    const ir::Inst model = f[first.value];
    const uint32_t bytes = group.back().offset + group.back().bytes - first.offset;
    origin = model.origin;
    std::vector<Value> operands{offset(first.base, first.offset)};
    if (model.op == Op::Store) {
      for (const Access& access : group) {
        for (const Value word : f.operands(f[access.value]).subspan(1)) operands.push_back(word);
      }
      append(Op::Store, widened(model, bytes), operands, {}, first.guard);
      return;
    }
    const Value whole =
        append(Op::Load, widened(model, bytes), operands, std::vector(bytes / 4, ir::Type::B32), first.guard);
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
  std::vector<std::pair<std::pair<uint32_t, uint32_t>, uint32_t>> widened_;  // operation and size, to operation
  KnownBitsTable known_;
  bool changed_ = false;
};

}  // namespace

bool vectorise_accesses(ir::Function& f) { return Vectoriser(f).run(); }

}  // namespace warpsmith::opt
