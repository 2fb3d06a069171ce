#include "ir/builder.h"

namespace warpsmith::ir {

GroupSizes flatten(std::initializer_list<Group> groups, std::vector<Value>& operands) {
  assert(groups.size() <= kMaxGroups);
  GroupSizes sizes{};
  uint8_t* size = sizes.data();
  for (const Group& group : groups) {
    for (const Value value : group.values()) operands.push_back(value);
    *size++ = static_cast<uint8_t>(group.values().size());
  }
  return sizes;
}

Value Builder::make(Op op, Type type, uint32_t attribute, Value a, Value b, Value c) {
  const Value value = f.insts.add(
      {.op = op, .type = type, .attribute = attribute, .args = {a, b, c}, .block = block, .origin = origin});
  f.blocks[block].body.push_back(value);
  return value;
}

void Builder::forward(Value value, Value source) {
  const Value zero = f.constant(type(source), 0);
  f[value] = {.op = type(source) == Type::Pred ? Op::Xor : Op::Add,
              .type = type(source),
              .args = {source, zero},
              .block = block,
              .origin = origin};
  f.blocks[block].body.push_back(value);
}

Value Builder::append(Op op, uint32_t attribute, std::span<const Value> operands, std::span<const Type> results,
                      Value guard) {
  assert(results.size() <= kLongestGroup);
  Inst inst{.op = op,
            .type = results.empty() ? Type::Void : results[0],
            .results = static_cast<uint8_t>(results.size()),
            .attribute = attribute,
            .guard = guard,
            .block = block,
            .origin = origin};
  f.set_operands(inst, operands);
  const Value value = f.insts.add(inst);
  for (uint32_t i = 1; i < results.size(); ++i) {
    f.insts.add({.op = Op::Result, .type = results[i], .attribute = i, .block = block, .origin = origin});
  }
  f.blocks[block].body.push_back(value);
  return value;
}

Value Builder::emit(Op op, const Attributes& attributes, std::initializer_list<Group> operands,
                    std::initializer_list<Results> results, Value guard) {
  operands_.clear();
  results_.clear();
  const GroupSizes sizes = flatten(operands, operands_);
  for (const Results& run : results) results_.insert(results_.end(), run.count, run.type);
  return append(op, f.intern(op, attributes, sizes), operands_, results_, guard);
}

}  // namespace warpsmith::ir
