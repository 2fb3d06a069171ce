// One pass over the blocks in order. Whatever a loop changes is unknown, so one iteration stands for all.
#include "inspect/check/thread.h"

#include <utility>

#include "ir/evaluate.h"

namespace warpsmith::inspect {
namespace {

bool is_thread_index(const ir::Inst& inst) {
  return inst.op == Op::Special && inst.as<ir::SpecialId>().special == ir::Special::Tid;
}

}  // namespace

Thread::Thread(const Subject& subject, bool cautious)
    : s_(subject), f_(subject.f), cautious_(cautious), cells_(f_.insts.size()), reach_(f_.blocks.size()) {
  constants_.insts.resize(4);
  for (uint32_t i = 1; i < f_.insts.size(); ++i) {
    const ir::Inst& inst = f_[Value{i}];
    if (inst.op == Op::Const) cells_[Value{i}] = {inst.bits(), true, false};
    if (inst.op == Op::Bank) {
      const uint32_t axis = (inst.attribute - f_.target->bank0.block_shape) / 4;
      const bool in_shape = s_.shape.block && axis < 3;
      cells_[Value{i}] = {in_shape ? (*s_.shape.block)[axis] : 0, in_shape, false};
    }
    one_row_ &= !is_thread_index(inst) || inst.as<ir::SpecialId>().component == 0;
  }
  for (const ir::Block& block : f_.blocks) {
    work_.insert(work_.end(), block.phis.begin(), block.phis.end());
    std::ranges::copy_if(block.body, std::back_inserter(work_), [this](Value v) { return f_[v].results != 0; });
  }
  become(kAny);
}

size_t Thread::focus(std::vector<Value> wanted) {
  IdVector<Value, uint8_t> needed(f_.insts.size());
  while (!wanted.empty()) {
    const Value value = wanted.back();
    wanted.pop_back();
    if (std::exchange(needed[value], 1) != 0 || !cells_[value].varies || is_opaque(f_[value].op)) continue;
    for (const Value operand : f_.operands(f_[value])) wanted.push_back(operand);
  }
  std::erase_if(work_, [&](Value value) { return needed[value] == 0; });
  return work_.size() + f_.blocks.size();
}

void Thread::become(uint32_t number) {
  number_ = number;
  auto next = work_.begin();
  BlockId farthest = 0;  // of the places that the thread may have jumped to
  bool may_have_left = !f_.is_kernel;
  for (BlockId id = 0; id < f_.blocks.size(); ++id) {
    const ir::Block& block = f_.blocks[id];
    Reach reach = id == 0 || f_.irreducible ? Reach::Maybe : Reach::No;
    for (const BlockId from : block.predecessors) reach = std::max(reach, from < id ? along(from, id) : Reach::No);
    if (reach == Reach::Maybe && farthest == id && !may_have_left && !f_.irreducible) reach = Reach::Yes;
    reach_[id] = reach;
    for (; next != work_.end() && f_[*next].block == id; ++next) cells_[*next] = compute(*next);
    may_have_left |= reach == Reach::Maybe && block.successors.empty();
    for (const BlockId to : block.successors) farthest = std::max(farthest, along(id, to) == Reach::No ? 0 : to);
  }
}

Reach Thread::past(Reach before, Value condition, bool sense) const {
  if (condition == Value::None) return before;
  const Cell& cell = cells_[condition];
  if (cell.known) return (cell.bits != 0) == sense ? before : Reach::No;
  return cell.varies || cautious_ ? std::min(before, Reach::Maybe) : before;
}

Reach Thread::along(BlockId from, BlockId to) const {
  return past(reach_[from], f_.blocks[from].condition, f_.blocks[from].successors[0] == to);
}

Thread::Cell Thread::compute(Value value) {
  const ir::Inst& inst = f_[value];
  if (s_.is_root(value)) return {0, true, false};
  if (inst.op == Op::InSpace) return space_test(inst);
  if (is_opaque(inst.op)) return {};
  if (inst.op == Op::Special) return special(inst.as<ir::SpecialId>());
  if (!is_arithmetic(inst.op) && inst.op != Op::Phi && inst.op != Op::Pointer) return {};
  Cell cell = inst.op == Op::Phi ? join(inst) : inst.op == Op::Pointer ? cells_[inst.args[1]] : arithmetic(value);
  cell.known &= !s_.needs_address(value) && (inst.op != Op::Pointer || s_.is_rooted(value));
  cell.bits &= ir::mask_of(inst.type);
  return cell;
}

Thread::Cell Thread::join(const ir::Inst& phi) const {
  const std::vector<BlockId>& predecessors = f_.blocks[phi.block].predecessors;
  Value only = Value::None;
  for (size_t i = 0; i < predecessors.size(); ++i) {
    if (predecessors[i] >= phi.block) return {};
    if (along(predecessors[i], phi.block) == Reach::No) continue;
    if (std::exchange(only, f_.operands(phi)[i]) != Value::None) return {};
  }
  return {cells_[only].bits, cells_[only].known, true};
}

Thread::Cell Thread::special(ir::SpecialId id) const {
  const bool uniform = id.varies() == ir::Varies::Block;
  if (uniform || number_ == kAny) return {.varies = !uniform};
  if (id.special == ir::Special::Laneid) return {number_ % 32, true};
  if (id.special != ir::Special::Tid) return {};
  if (!s_.shape.block) return {number_, one_row_};
  uint32_t rest = number_;
  for (size_t i = 0; i < id.component; ++i) rest /= (*s_.shape.block)[i];
  return {rest % (*s_.shape.block)[id.component], true};
}

Thread::Cell Thread::space_test(const ir::Inst& inst) const {
  const analysis::Provenance& from = s_.provenance[f_.operands(inst)[0]];
  const ir::Space asked = f_.operation(inst).space;
  if (!from.is_pointer() || (from.space == ir::Space::SharedCluster && asked == ir::Space::Shared)) return {};
  return {ir::same_memory(from.space, asked), true, false};
}

Thread::Cell Thread::arithmetic(Value value) {
  ir::Inst inst = f_[value];
  const auto [a, b, c] = inst.args;
  if (inst.op == Op::Select && cells_[a].known) {
    Cell chosen = cells_[cells_[a].bits != 0 ? b : c];
    chosen.varies |= cells_[a].varies;
    return chosen;
  }
  // A pointer that was taken apart for a call.
  if (inst.op == Op::Pack && s_.is_rooted(value) && !s_.is_rooted(a)) return cells_[f_[a].args[0]];
  Cell cell{.known = true, .varies = false};
  for (uint32_t i = 0; i < 3 && inst.args[i] != Value::None; ++i) {
    const Cell& operand = cells_[inst.args[i]];
    const bool decides =
        inst.type == ir::Type::Pred && operand.known && (operand.bits != 0 ? inst.op == Op::Or : inst.op == Op::And);
    if (decides) return operand;
    cell = {0, cell.known && operand.known, cell.varies || operand.varies};
    constants_[Value{i + 1}] = {.op = Op::Const,
                                .type = f_[inst.args[i]].type,
                                .attribute = static_cast<uint32_t>(operand.bits),
                                .args = {Value::None, Value::None, Value(operand.bits >> 32)}};
    inst.args[i] = Value{i + 1};
  }
  const std::optional<uint64_t> bits = cell.known ? ir::evaluate(constants_, inst) : std::nullopt;
  return {bits.value_or(0), bits.has_value(), cell.varies};
}

}  // namespace warpsmith::inspect
