#include "ptx/samples.h"

#include <algorithm>
#include <bit>
#include <random>
#include <set>

#include "ptx/classify.h"
#include "ptx/parse.h"
#include "ptx/signature.h"

namespace warpsmith::ptx {
namespace {

std::string random_spelling(const Form& form, Opcode opcode, std::mt19937& random) {
  std::string text(name_of(opcode));
  size_t start = 0;
  for (uint64_t ends = form.last; ends != 0; ends &= ends - 1) {
    const auto last = static_cast<size_t>(std::countr_zero(ends));
    const Modifier word = form.words[start + random() % (last - start + 1)];
    start = last + 1;
    if ((form.optional >> last & 1) != 0 && random() % 2 == 0) continue;
    if (word != Modifier::Shape) {
      text += fmt::format(".{}", name_of(word));
      continue;
    }
    const Shape shape = form.shapes[random() % form.shapes.size()];
    text += fmt::format(".m{}n{}", shape.m, shape.n != 0 ? shape.n : 8 * (1 + random() % 32));
    if (shape.k != 0) text += fmt::format("k{}", shape.k);
  }
  return text;
}

class OperandWriter {
 public:
  explicit OperandWriter(const Spelling& spelling) : spelling_(spelling) {}

  std::string write(const OperandRule& rule) {
    switch (rule.kind) {
      case OperandForm::Kind::Value:
        return value(rule) + (rule.has(OperandForm::kPairOnly) ? "|" + fresh(Type::Pred) : "");
      case OperandForm::Kind::Address:
        return "[" + fresh(rule.space == Space::Generic || rule.space == Space::Global ? Type::B64 : Type::B32) + "]";
      case OperandForm::Kind::Indexed: {
        const std::string handle = fresh(Type::B64);
        return "[" + handle + (rule.count != 0 ? ", " + vector(rule, has_layer(spelling_)) : "") + "]";
      }
      case OperandForm::Kind::Label: return "label";
      case OperandForm::Kind::Targets: return "targets";
    }
    return {};
  }

 private:
  std::string fresh(Type type) {
    const bool is_untyped = type == Type::U16x2 || type == Type::S16x2 || bits_of(type) == 8 ||
                            (is_float(type) && type != Type::F32 && type != Type::F64);
    return fmt::format("%{}_{}", is_untyped ? fmt::format("b{}", bits_of(type)) : name_of(type), place_++);
  }

  std::string vector(const OperandRule& rule, bool starts_with_layer) {
    std::string text = "{" + fresh(starts_with_layer ? Type::U32 : rule.type);
    for (int i = 1; i < rule.count; ++i) text += ", " + fresh(rule.type);
    return text + "}";
  }

  std::string value(const OperandRule& rule) {
    if (rule.has(OperandForm::kSinkOnly)) return "_";
    if (rule.has(OperandForm::kImmediateOnly))
      return std::to_string(rule.step != 0 ? std::min<int>(rule.most, 256) : 4);
    if (rule.count > 1 || (rule.count == 1 && rule.length != OperandForm::Length::Vector)) return vector(rule, false);
    const bool has_mask = rule.has(OperandForm::kSelector) && rule.has(OperandForm::kWritten);
    return fresh(rule.type) + (!has_mask ? "" : name_of(spelling_.opcode).ends_with('4') ? ".b10" : ".h1");
  }

  const Spelling& spelling_;
  int place_ = 0;
};

void add_samples(const std::string& text, Level level, std::vector<std::string>& lines) {
  const Spelling spelling = classify(text, {});
  Signatures signatures;
  try {
    signatures.add(spelling, {level}, {});
  } catch (const Error&) {
    return;  // a combination that constraints.cpp rules out, or one that is too new
  }
  for (const Range signature : signatures.of(0)) {
    OperandWriter writer(spelling);
    std::string line = text;
    for (const OperandRule& rule : signatures.rules(signature))
      line += (line == text ? " " : ", ") + writer.write(rule);
    lines.push_back(line + ";");
  }
}

}  // namespace

std::vector<std::string> sample_instructions(size_t per_form, Level level) {
  std::mt19937 random(per_form);
  std::set<std::string> spellings;
  for (const Form& form : all_forms()) {
    for (const Opcode opcode : form.opcodes) {
      for (size_t i = 0; i < per_form && opcode != Opcode::Call; ++i) {
        spellings.insert(random_spelling(form, opcode, random));
      }
    }
  }
  std::vector<std::string> lines;
  for (const std::string& text : spellings) add_samples(text, level, lines);
  return lines;
}

std::string sample_module(const std::vector<std::string>& instructions) {
  std::string text = fmt::format(".version {}.{}\n.target sm_90a\n.address_size 64\n.entry k() {{\n",
                                 kNewestVersion / 10, kNewestVersion % 10);
  for (const char* type :
       {"pred", "b8", "b16", "b32", "b64", "b128", "u16", "u32", "u64", "s16", "s32", "s64", "f32", "f64"}) {
    text += fmt::format(".reg .{0} %{0}_<256>;\n", type);
  }
  text += "targets: .branchtargets label;\n";
  for (const std::string& instruction : instructions) text += instruction + "\n";
  return text + "label: ret;\n}\n";
}

}  // namespace warpsmith::ptx
