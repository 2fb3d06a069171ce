#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "ir/attribute_text.h"
#include "ir/evaluate.h"
#include "ir/text.h"
#include "support/text.h"

namespace warpsmith::ir {
namespace {

std::string integer_text(const Inst& constant) {
  constexpr int64_t kLargestDecimal = 9999;
  if (constant.type == Type::Pred) return constant.bits() != 0 ? "true" : "false";
  const int64_t number = sign_extend(constant.bits(), bits_of(constant.type));
  const bool is_small = -kLargestDecimal <= number && number <= kLargestDecimal;
  return (is_small ? std::to_string(number) : fmt::format("{:#x}", constant.bits())) +
         (constant.type == Type::B64 ? "L" : "");
}

// The shortest digits that read back as the same number.
std::string float_text(const Inst& constant) {
  const auto single = std::bit_cast<float>(constant.attribute);
  const auto twice = std::bit_cast<double>(constant.bits());
  if (constant.type == Type::B32 && std::isfinite(single)) return fmt::format("{}f", single);
  return constant.type == Type::B64 && std::isfinite(twice) ? fmt::format("{}d", twice) : integer_text(constant);
}

// The codec only reads the record, though its interface would let it write.
template <typename Record>
std::string attributes_of(const Record& record) {
  AttributeWriter writer;
  transcribe(writer, const_cast<Record&>(record));
  return writer.text();
}

class Printer {
 public:
  Printer(const Function& function, std::span<const std::string> functions, const ValueNames& names)
      : f_(function), functions_(functions), names_(names), operations_(f_.operations.size()) {
    if (names_.size() != 0) name_new_values(f_, names_);
  }

  std::string run(std::string_view name) {
    out_ = fmt::format("{}{} @{} {{\n",
                       f_.is_kernel  ? "kernel"
                       : f_.exported ? "export"
                                     : "function",
                       attributes_of(f_), name);
    for (BlockId id = 0; id < f_.blocks.size(); ++id) print_block(id);
    return out_ + "}\n";
  }

 private:
  std::string text_of(Value value, bool as_float = false) const {
    const Inst& inst = f_[value];
    switch (inst.op) {
      case Op::Const: return as_float ? float_text(inst) : integer_text(inst);
      case Op::Undef: return fmt::format("undef:{}", name_of(inst.type));
      case Op::Bank: return fmt::format("c[{}][{:#x}]", inst.as<BankAddress>().bank, inst.as<BankAddress>().offset);
      default: return '%' + (names_.size() == 0 ? std::to_string(index_of(value)) : names_[value]);
    }
  }

  std::string list_of(std::span<const Value> values, bool as_floats = false) const {
    std::string list;
    for (const Value value : values) add_to_list(list, text_of(value, as_floats));
    return list;
  }

  std::string grouped_operands(const Inst& inst) const {
    std::string list;
    size_t left = f_.operands(inst).size();
    for (size_t i = 0; left != 0; ++i) {
      const std::span<const Value> group = f_.group(inst, i);
      add_to_list(list, group.size() == 1 ? list_of(group) : '(' + list_of(group) + ')');
      left -= group.size();
    }
    return list;
  }

  // In the order of blocks, whatever that of the predecessors.
  std::string phi_inputs(const Inst& phi) const {
    std::map<BlockId, Value> inputs;
    for (size_t i = 0; i < f_.operands(phi).size(); ++i)
      inputs[f_.blocks[phi.block].predecessors[i]] = f_.operands(phi)[i];
    std::string list;
    for (const auto& [from, value] : inputs) add_to_list(list, fmt::format("[{}, b{}]", text_of(value), from));
    return list;
  }

  std::string operands_of(const Inst& inst) const {
    if (inst.op == Op::Phi) return phi_inputs(inst);
    if (kind_of(inst.op) == Kind::Query) return name_of(inst.as<SpecialId>());
    if (has_attributes(inst.op)) return grouped_operands(inst);
    std::string list =
        list_of(f_.operands(inst), kind_of(inst.op) == Kind::Float && is_f32_or_f64(inst.as<FloatMode>().format));
    if (inst.op != Op::Call || inst.as<Callee>().external) return list;
    const uint32_t index = inst.as<Callee>().index;
    return fmt::format("@{}{}{}", index < functions_.size() ? functions_[index] : std::to_string(index),
                       list.empty() ? "" : ", ", list);
  }

  std::string spelling_of(const Inst& inst) {
    if (has_attributes(inst.op) && !operations_[inst.attribute].empty()) return operations_[inst.attribute];
    AttributeWriter writer;
    has_attributes(inst.op) ? void(transcribe(writer, f_.operation(inst)))
                            : void(transcribe(writer, inst.op, inst.attribute));
    const std::string spelling = std::string(name_of(inst.op)) + writer.text();
    return has_attributes(inst.op) ? operations_[inst.attribute] = spelling : spelling;
  }

  void print_instruction(Value value) {
    const Inst& inst = f_[value];
    std::string results;
    for (uint32_t i = 0; i < inst.results; ++i) {
      add_to_list(results, fmt::format("{}:{}", text_of(result(value, i)), name_of(f_[result(value, i)].type)));
    }
    const std::string operands = operands_of(inst);
    out_ += fmt::format("  {}{}{}{}{}", results, results.empty() ? "" : " = ", spelling_of(inst),
                        operands.empty() ? "" : " ", operands);
    out_ += inst.guard == Value::None ? "\n" : fmt::format(" if {}\n", text_of(inst.guard));
  }

  void print_block(BlockId id) {
    const Block& block = f_.blocks[id];
    out_ += fmt::format("b{}{}:\n", id, attributes_of(block));
    for (const Value phi : block.phis) print_instruction(phi);
    for (const Value value : block.body) print_instruction(value);
    const auto& next = block.successors;
    if (next.size() == 1) out_ += fmt::format("  jump b{}\n", next[0]);
    if (next.size() == 2) out_ += fmt::format("  branch {}, b{}, b{}\n", text_of(block.condition), next[0], next[1]);
  }

  const Function& f_;
  std::span<const std::string> functions_;
  ValueNames names_;
  std::vector<std::string> operations_;  // the text of each record, once it has been needed
  std::string out_;
};

}  // namespace

void name_new_values(const Function& f, ValueNames& names) {
  uint64_t next = 0;
  for (const std::string& given : names) next = std::max<uint64_t>(next, parse_number<uint32_t>(given).value_or(0));
  names.resize(f.insts.size());
  for (const Block& block : f.blocks) {
    for (const auto* list : {&block.phis, &block.body}) {
      for (const Value value : *list) {
        for (uint32_t i = 0; i < f[value].results; ++i) {
          if (names[result(value, i)].empty()) names[result(value, i)] = std::to_string(++next);
        }
      }
    }
  }
}

std::vector<std::string> function_names(const Functions& functions) {
  std::vector<std::string> names;
  std::map<std::string_view, unsigned> seen;
  for (const auto& function : functions) {
    const unsigned earlier = seen[function->name]++;
    names.push_back(earlier == 0 ? function->name : fmt::format("{}.{}", function->name, earlier));
  }
  return names;
}

std::string print(const Function& f, std::span<const std::string> functions, const ValueNames& names) {
  return Printer(f, functions, names).run(f.name);
}

std::string print(const Module& module) {
  std::string out;
  for (const Listing& kernel : module.kernels) {
    const std::vector<std::string> functions = function_names(kernel.functions);
    for (size_t i = 0; i < functions.size(); ++i) {
      out += out.empty() ? "" : "\n";
      out += i < kernel.comments.size() ? kernel.comments[i] : "";
      out += Printer(*kernel.functions[i], functions, i < kernel.names.size() ? kernel.names[i] : ValueNames())
                 .run(functions[i]);
    }
  }
  return out + (out.empty() || module.last_comment.empty() ? "" : "\n") + module.last_comment;
}

}  // namespace warpsmith::ir
