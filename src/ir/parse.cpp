// Reads IR text a line at a time. A value or a block may be used above the line that defines it, so names are resolved
// at the end of their function, and functions at the end of their kernel.
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "ir/attribute_text.h"
#include "ir/builder.h"
#include "ir/cfg.h"
#include "ir/ssa.h"
#include "ir/text.h"
#include "ir/validate.h"
#include "support/hash_map.h"
#include "support/text.h"

namespace warpsmith::ir {
namespace {

// Enough of a word to find it by.
std::string quoted(std::string_view word) {
  constexpr size_t kLongest = 40;
  std::string shown = printable(word.substr(0, kLongest));
  std::ranges::replace_if(
      shown, [](char c) { return static_cast<unsigned char>(c) >= 0x80; }, '?');
  return '\'' + shown + (word.size() > kLongest ? "...'" : "'");
}

class Line {
 public:
  Line(std::string_view text, uint32_t number)
      : start_(text.data()), rest_(text.substr(0, text.find("//"))), number_(number) {
    skip_space();
  }

  Location here() const { return {number_, static_cast<uint32_t>(rest_.data() - start_ + 1)}; }
  Location place_of(std::string_view word) const { return {number_, static_cast<uint32_t>(word.data() - start_ + 1)}; }
  bool done() const { return rest_.empty(); }
  bool at(char c) const { return rest_.starts_with(c); }
  bool is_label() const { return trimmed(rest_).ends_with(':'); }

  bool accept(char c) { return at(c) && !take(1).empty(); }
  bool accept(std::string_view keyword) { return peek() == keyword && !word("").empty(); }
  void expect(char c) {
    if (!accept(c)) unexpected(quoted({&c, 1}));
  }
  void expect_end() const {
    if (!done()) unexpected("the end of the line");
  }
  std::string_view word(std::string_view what) {
    if (peek().empty()) unexpected(what);
    return take(peek().size());
  }
  // The words in angle brackets, if there are any.
  std::vector<std::string_view> attributes() {
    constexpr size_t kMost = 64;
    std::vector<std::string_view> words;
    if (!accept('<')) return words;
    do {
      if (words.size() == kMost) fail(here(), "there are more than {} attributes", kMost);
      const size_t length = std::min(rest_.find_first_of(" \t,>"), rest_.size());
      if (length == 0) unexpected("an attribute");
      words.push_back(take(length));
    } while (accept(','));
    expect('>');
    return words;
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    fail(here(), "expected {}, but found {}", wanted,
         done() ? "the end of the line" : quoted(peek().empty() ? rest_.substr(0, 1) : peek()));
  }

 private:
  static bool is_word_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view("_.$%@+-").find(c) != std::string_view::npos;
  }
  std::string_view peek() const {
    return rest_.substr(0, std::ranges::find_if_not(rest_, is_word_character) - rest_.begin());
  }
  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size())); }
  std::string_view take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(length);
    skip_space();
    return taken;
  }

  const char* start_;
  std::string_view rest_;
  uint32_t number_;
};

// Reads the attributes at the front of a line, and gives `use` a codec for them.
template <typename Use>
void read_attributes(Line& line, const Op* op, std::string_view owner, Use use) {
  AttributeReader reader(op, line.attributes());
  use(reader);
  if (!reader.left.empty())
    fail(line.place_of(reader.left[0]), "{} cannot have the attribute {}", owner, quoted(reader.left[0]));
}

std::optional<Op> find_op(std::string_view name) {
  static const auto kByName = [] {
    HashMap<std::string_view, Op> ops;
    for (size_t i = 0; i < kOpCount; ++i) ops[name_of(static_cast<Op>(i))] = static_cast<Op>(i);
    return ops;
  }();
  const auto found = kByName.find(name);
  if (found == kByName.end() || is_leaf(found->second) || found->second == Op::Result || found->second == Op::Read)
    return std::nullopt;
  return found->second;
}

Type read_type(Line& line) {
  line.expect(':');
  for (const Type type : {Type::Pred, Type::B32, Type::B64}) {
    if (line.accept(name_of(type))) return type;
  }
  line.unexpected("pred, b32 or b64");
}

template <typename Float, typename Bits>
std::optional<uint64_t> float_bits(std::string_view digits) {
  const auto number = parse_number<Float>(digits);
  return number && std::isfinite(*number) ? std::optional<uint64_t>(std::bit_cast<Bits>(*number)) : std::nullopt;
}

// None if the word is no number, or too large for its type.
Value constant_of(Function& f, std::string_view word) {
  const std::string_view digits = word.substr(0, word.size() - 1);
  if (!word.starts_with("0x") && (word.ends_with('f') || word.ends_with('d'))) {
    const auto bits = word.ends_with('f') ? float_bits<float, uint32_t>(digits) : float_bits<double, uint64_t>(digits);
    return bits ? f.constant(word.ends_with('f') ? Type::B32 : Type::B64, *bits) : Value::None;
  }
  const Type type = word.ends_with('L') ? Type::B64 : Type::B32;
  const bool negative = word.starts_with('-');
  const auto size = parse_integer((type == Type::B64 ? digits : word).substr(negative ? 1 : 0));
  if (!size || *size > (negative ? mask_of(type) / 2 + 1 : mask_of(type))) return Value::None;
  return f.constant(type, negative ? -*size : *size);
}

uint16_t read_subscript(Line& line, uint64_t most, uint64_t step) {
  line.expect('[');
  const Location at = line.here();
  const auto number = parse_integer(line.word("a number"));
  if (!number || *number > most || *number % step != 0) fail(at, "expected a multiple of {} up to {:#x}", step, most);
  line.expect(']');
  return static_cast<uint16_t>(*number);
}

struct CallSite {
  Function* caller;
  Value call;
  std::string_view callee;
  Location location;
};

class FunctionParser : Builder {
 public:
  FunctionParser(Function& function, ValueNames& names, std::vector<CallSite>& calls)
      : Builder(function), names_(names), calls_(calls) {
    block = kNoBlock;
  }

  void read(Line& line) {
    origin = line.here().line;
    if (line.is_label()) return start_block(line);
    if (block == kNoBlock)
      fail(line.here(), "an instruction must follow a label, and come before the end of its block");
    if (line.accept("jump")) {
      end_block({read_label(line)}, line.here());
    } else if (line.accept("branch")) {
      read_branch(line);
    } else {
      read_instruction(line);
    }
    line.expect_end();
  }

  void finish(Location end) {
    if (f.blocks.empty()) fail(end, "a function needs a block");
    require_ended(end);
    for (const Mention& label : labels_) {
      if (!label.defined) fail(label.location, "there is no block {}", quoted(label.name));
    }
    for (const PendingPhi& phi : phis_) order_inputs(phi);
    resolve_values();
    try {
      const std::vector<BlockId> number = order_blocks(f);
      if (const auto lost = std::ranges::find(number, kNoBlock); lost != number.end()) {
        const Mention& label = labels_[lost - number.begin()];
        fail(label.location, "nothing leads to block {}", quoted(label.name));
      }
      validate(f);
    } catch (const Invalid& invalid) {
      fail({invalid.origin}, "{}", invalid.what());
    } catch (const Error& error) {
      fail(error.location.line != 0 ? error.location : end, "{}", error.what());
    }
  }

 private:
  struct Mention {
    std::string_view name;
    Location location;
    bool defined = false;
  };
  struct PendingPhi {
    Value phi;
    std::vector<BlockId> from;
    Location location;
  };
  struct Definition {
    std::string_view name;
    Location location;
  };

  void require_ended(Location at) const {
    if (block != kNoBlock) fail(at, "block {} needs a jump, branch, return, exit or trap", quoted(labels_[block].name));
  }

  BlockId read_label(Line& line) {
    const Location at = line.here();
    const std::string_view name = line.word("a block");
    const auto [entry, added] = blocks_.try_emplace(name, f.blocks.size());
    if (added) {
      f.add_block();
      labels_.push_back({name, at});
    }
    return entry->second;
  }

  void start_block(Line& line) {
    const Location at = line.here();
    require_ended(at);
    block = read_label(line);
    if (std::exchange(labels_[block].defined, true)) fail(at, "block {} is defined twice", quoted(labels_[block].name));
    labels_[block].location = at;
    read_attributes(line, nullptr, "a block", [this](AttributeCodec& codec) { transcribe(codec, f.blocks[block]); });
    line.expect(':');
    line.expect_end();
  }

  void end_block(std::initializer_list<BlockId> successors, Location at) {
    f.blocks[block].origin = origin;
    for (const BlockId next : successors) {
      if (next == 0) fail(at, "nothing may lead to the first block");
      f.add_edge(block, next);
    }
    block = kNoBlock;
  }

  void read_branch(Line& line) {
    const Value condition = read_value(line);
    f.blocks[block].condition = condition;
    line.expect(',');
    const Location at = line.here();
    const BlockId yes = read_label(line);
    line.expect(',');
    const BlockId no = read_label(line);
    if (yes == no) fail(at, "a branch needs two different blocks");
    end_block({yes, no}, at);
  }

  // A name that is not yet defined gets a stand-in, whose operand will be the real value.
  Value named_value(std::string_view name, Location at) {
    const auto [entry, added] = values_.try_emplace(name, Value{f.insts.size()});
    if (added) early_uses_.emplace_back(f.insts.add({.op = Op::Read}), Definition{name, at});
    return entry->second;
  }

  Value read_value(Line& line) {
    const Location at = line.here();
    const std::string_view word = line.word("an operand");
    if (word.starts_with('%')) return named_value(word, at);
    if (word == "true" || word == "false") return truth(word == "true");
    if (word == "undef") return f.undefined(read_type(line));
    if (word == "c") {
      const uint16_t bank = read_subscript(line, 17, 1);
      return f.bank({read_subscript(line, 0xfffc, 4), bank});
    }
    const Value constant = constant_of(f, word);
    if (constant == Value::None) fail(at, "{} is no value, and no number that fits its type", quoted(word));
    return constant;
  }

  void define(const Definition& definition, Value value) {
    const auto entry = values_.try_emplace(definition.name, value).first;
    if (entry->second != value) {
      if (f[entry->second].op != Op::Read) fail(definition.location, "{} is defined twice", quoted(definition.name));
      f[entry->second].args[0] = value;
      entry.value() = value;
    }
    names_.resize(f.insts.size());
    names_[value] = definition.name.substr(1);
  }

  Value read_phi(Line& line, Type type) {
    PendingPhi pending{.location = line.here()};
    if (!f.blocks[block].body.empty()) fail(line.here(), "phis must come first in their block");
    std::vector<Value> inputs;
    do {
      line.expect('[');
      inputs.push_back(read_value(line));
      line.expect(',');
      pending.from.push_back(read_label(line));
      line.expect(']');
    } while (line.accept(','));
    pending.phi = f.add_phi(block, type, inputs);
    f[pending.phi].origin = origin;
    return phis_.emplace_back(std::move(pending)).phi;
  }

  static bool operands_end(Line line) { return line.done() || line.accept("if"); }

  void read_list(Line& line, std::vector<Value>& operands) {
    do operands.push_back(read_value(line));
    while (line.accept(','));
  }

  GroupSizes read_groups(Line& line, Op op, std::vector<Value>& operands) {
    GroupSizes sizes{};
    for (size_t i = 0; i == 0 ? !operands_end(line) : line.accept(','); ++i) {
      const Location at = line.here();
      if (i == operand_slots(op).size()) fail(at, "'{}' takes {}", name_of(op), count_of(i, "operand"));
      const size_t before = operands.size();
      if (!line.accept('(')) {
        operands.push_back(read_value(line));
      } else if (!line.accept(')')) {
        read_list(line, operands);
        line.expect(')');
      }
      if (operands.size() - before > kLongestGroup) fail(at, "a list has at most {} operands", kLongestGroup);
      sizes[i] = static_cast<uint8_t>(operands.size() - before);
    }
    return sizes;
  }

  static uint32_t read_special(Line& line, uint32_t attribute) {
    for (SpecialId id : all_specials()) {
      id.passive = std::bit_cast<SpecialId>(attribute).passive;
      if (line.accept(name_of(id))) return to_attribute(id);
    }
    line.unexpected("a special register");
  }

  Value read_operation(Line& line, Op op, std::span<const Type> types) {
    Attributes attributes;
    uint32_t attribute = 0;
    read_attributes(line, &op, quoted(name_of(op)), [&](AttributeCodec& codec) {
      has_attributes(op) ? void(attributes = transcribe(codec, attributes))
                         : void(attribute = transcribe(codec, op, 0));
    });
    std::vector<Value> operands;
    const bool names_callee = op == Op::Call && !std::bit_cast<Callee>(attribute).external;
    const Location at = line.here();
    const std::string_view callee = names_callee ? line.word("a function") : "";
    if (has_attributes(op)) {
      attribute = f.intern(op, attributes, read_groups(line, op, operands));
    } else if (kind_of(op) == Kind::Query) {
      attribute = read_special(line, attribute);
    } else if (names_callee ? line.accept(',') : !operands_end(line)) {
      read_list(line, operands);
    }
    const Value guard = line.accept("if") ? read_value(line) : Value::None;
    const Value value = append(op, attribute, operands, types, guard);
    if (names_callee) calls_.push_back({&f, value, callee, at});
    f.marks_pointers |= op == Op::Pointer;
    f.probed |= op == Op::Probe;
    return value;
  }

  void read_instruction(Line& line) {
    std::vector<Definition> results;
    std::vector<Type> types;
    while (results.empty() ? line.at('%') : line.accept(',')) {
      const Location at = line.here();
      results.push_back({line.word("a result"), at});
      if (!results.back().name.starts_with('%') || results.back().name.size() == 1)
        fail(at, "a result is a name after %");
      if (results.size() > kLongestGroup) fail(at, "an instruction has at most {} results", kLongestGroup);
      types.push_back(read_type(line));
    }
    if (!results.empty()) line.expect('=');
    const Location at = line.here();
    const std::string_view name = line.word("an operation");
    const std::optional<Op> op = find_op(name);
    if (!op) fail(at, "there is no operation {}", quoted(name));
    if (op == Op::Phi && types.size() != 1) fail(at, "a phi has one result");
    const Value value = op == Op::Phi ? read_phi(line, types[0]) : read_operation(line, *op, types);
    for (uint32_t i = 0; i < results.size(); ++i) define(results[i], result(value, i));
    if (kind_of(*op) == Kind::Terminator) end_block({}, at);
  }

  void order_inputs(const PendingPhi& pending) {
    Inst& phi = f[pending.phi];
    std::map<BlockId, Value> given;
    for (size_t i = 0; i < pending.from.size(); ++i) given[pending.from[i]] = f.operands(phi)[i];
    const std::vector<BlockId>& predecessors = f.blocks[phi.block].predecessors;
    if (pending.from.size() != predecessors.size() ||
        !std::ranges::all_of(predecessors, [&](BlockId from) { return given.contains(from); })) {
      fail(pending.location, "a phi needs one input for each block that leads to it");
    }
    for (size_t i = 0; i < predecessors.size(); ++i) f.operands(phi)[i] = given[predecessors[i]];
  }

  void resolve_values() {
    for (const auto& [stand_in, use] : early_uses_) {
      if (f[stand_in].args[0] == Value::None) fail(use.location, "{} is never defined", quoted(use.name));
    }
    replace_reads(f);
  }

  ValueNames& names_;
  std::vector<CallSite>& calls_;
  HashMap<std::string_view, Value> values_;
  HashMap<std::string_view, BlockId> blocks_;
  std::vector<Mention> labels_;  // by block
  std::vector<std::pair<Value, Definition>> early_uses_;
  std::vector<PendingPhi> phis_;
};

class ModuleParser {
 public:
  explicit ModuleParser(std::string_view text) : rest_(without_byte_order_mark(text)) {}

  Module run() {
    while (!rest_.empty()) {
      const std::string_view text = take_line(rest_);
      Line line(text, ++number_);
      if (!line.done()) {
        read_function(line);
      } else if (!trimmed(text).empty()) {
        module_.last_comment.append(trimmed(text)).push_back('\n');
      }
    }
    resolve_calls();
    return std::move(module_);
  }

 private:
  std::unique_ptr<Function> read_heading(Line& line) {
    auto f = std::make_unique<Function>();
    const Location start = line.here();
    f->is_kernel = line.accept("kernel");
    f->exported = !f->is_kernel && line.accept("export");
    if (f->is_kernel || f->exported) {
      resolve_calls();
      module_.kernels.emplace_back();
    } else if (!line.accept("function")) {
      line.unexpected("kernel, export or function");
    } else if (module_.kernels.empty()) {
      fail(start, "a function must follow the kernel or export that calls it");
    }
    read_attributes(line, nullptr, "a function", [&f](AttributeCodec& codec) { transcribe(codec, *f); });
    if (!std::has_single_bit(f->stack_alignment)) fail(start, "stack_alignment is 8 or 16");
    const Location at = line.here();
    const std::string_view name = line.word("a name after @");
    if (!name.starts_with('@') || name.size() == 1) fail(at, "expected a name after @, but found {}", quoted(name));
    if (!functions_.try_emplace(name, functions_.size()).second) fail(at, "{} is defined twice", quoted(name));
    f->name = name.substr(1);
    line.expect('{');
    line.expect_end();
    return f;
  }

  void read_function(Line& heading) {
    std::unique_ptr<Function> f = read_heading(heading);
    Listing& kernel = module_.kernels.back();
    kernel.comments.push_back(std::exchange(module_.last_comment, {}));
    FunctionParser parser(*kernel.functions.emplace_back(std::move(f)), kernel.names.emplace_back(1), calls_);
    while (!rest_.empty()) {
      Line line(take_line(rest_), ++number_);
      if (const Location at = line.here(); line.accept('}')) {
        line.expect_end();
        return parser.finish(at);
      }
      if (!line.done()) parser.read(line);
    }
    fail({number_}, "the text ends inside {}", quoted(kernel.functions.back()->name));
  }

  void resolve_calls() {
    for (const CallSite& site : std::exchange(calls_, {})) {
      const auto callee = functions_.find(site.callee);
      if (callee == functions_.end() || callee->second == 0)
        fail(site.location, "this kernel has no function {}", quoted(site.callee));
      Inst& call = (*site.caller)[site.call];
      auto target = call.as<Callee>();
      target.index = callee->second;
      call.attribute = to_attribute(target);
    }
    functions_.clear();
  }

  std::string_view rest_;
  uint32_t number_ = 0;
  Module module_;
  std::map<std::string_view, uint32_t> functions_;  // of the latest kernel
  std::vector<CallSite> calls_;
};

}  // namespace

Module parse(std::string_view text) { return ModuleParser(text).run(); }

// Whatever is no comment starts with a dot or a # in PTX, and with a letter in IR.
bool looks_like_ir(std::string_view text) {
  for (text = without_byte_order_mark(text); !text.empty();) {
    const Line line(take_line(text), 0);
    if (!line.done()) return !line.at('.') && !line.at('#') && !line.at('/');
  }
  return true;
}

}  // namespace warpsmith::ir
