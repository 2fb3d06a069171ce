#include "ir/validate.h"

#include <algorithm>
#include <numeric>

#include "ir/attribute_text.h"
#include "ir/cfg.h"

namespace warpsmith::ir {
namespace {

constexpr uint32_t kWarpBits = 32 * 32;  // in one word of each thread

// The rules for one instruction on its own.
class InstructionCheck {
 public:
  InstructionCheck(const Function& function, Value value)
      : f_(function), value_(value), inst_(f_[value]), operands_(f_.operands(inst_)) {}

  void run() const {
    check_results();
    check_operands();
    check_guard();
    if (has_attributes(inst_.op)) return check_sizes(f_.operation(inst_));
    AttributeWriter writer(&inst_.op);
    transcribe(writer, inst_.op, inst_.attribute);
    check_declared(writer);
    if (kind_of(inst_.op) == Kind::Float) check_float(inst_.as<FloatMode>());
    if (kind_of(inst_.op) == Kind::Query) {
      require((inst_.as<SpecialId>().varies() == Varies::Time) == (inst_.op == Op::Sample),
              "cannot read that register");
    }
  }

  // Once for each record is enough.
  void check_record() const {
    require(f_.operation(inst_).op == inst_.op, "has another operation's attributes");
    AttributeWriter writer(&inst_.op);
    transcribe(writer, f_.operation(inst_));
    check_declared(writer);
  }

  void require(bool holds, std::string_view rule) const {
    if (!holds) throw Invalid(fmt::format("'{}' {}", name_of(inst_.op), rule), value_, inst_.origin);
  }

 private:
  void check_declared(const AttributeWriter& writer) const {
    if (!writer.stray.empty()) require(false, fmt::format("cannot have the attribute '{}'", writer.stray));
  }

  bool fits(Slot::Accepts accepts, Value value) const {
    const Type type = f_[value].type;
    switch (accepts) {
      case Slot::Pred: return type == Type::Pred;
      case Slot::B32:
      case Slot::Shared: return type == Type::B32;
      case Slot::B64:
      case Slot::Global: return type == Type::B64;
      case Slot::Int: return type == Type::B32 || type == Type::B64;
      case Slot::T: return type == inst_.type;
      case Slot::Same: return type == f_[operands_[0]].type;
      case Slot::Imm: return type == Type::B32 && f_.is_constant(value);
      case Slot::Addr: return type == address_type(f_.operation(inst_).space);
      default: return type != Type::Void;
    }
  }

  void check_results() const {
    uint32_t next = 0;
    for (const Slot& slot : result_slots(inst_.op)) {
      const uint32_t first = next;
      while (next < inst_.results && next - first < slot.most && fits(slot.accepts, result(value_, next))) ++next;
      require(next - first >= slot.least, "has too few results, or one of the wrong type");
    }
    require(next == inst_.results, "has too many results, or one of the wrong type");
  }

  // In a core operation only the last group can vary, so it takes what is left.
  void check_operands() const {
    const std::span<const Slot> slots = operand_slots(inst_.op);
    std::span<const Value> rest = operands_;
    for (size_t i = 0; i < slots.size(); ++i) {
      const size_t most = slots[i].most == kLongestGroup ? rest.size() : slots[i].most;
      const size_t size = has_attributes(inst_.op) ? f_.operation(inst_).groups[i] : std::min(most, rest.size());
      require(slots[i].least <= size && size <= most && size <= rest.size(), "has the wrong number of operands");
      for (const Value operand : rest.first(size))
        require(fits(slots[i].accepts, operand), "has an operand of the wrong type");
      rest = rest.subspan(size);
    }
    require(rest.empty(), "has too many operands");
  }

  void check_guard() const {
    if (inst_.guard == Value::None) return;
    require(f_[inst_.guard].type == Type::Pred, "has a guard that is no predicate");
    const Effects effects = f_.effects(inst_);
    const bool has_effects = inst_.op == Op::Load || !effects.pure();
    require(has_effects && !effects.has(Effects::kConvergent) && !is_kind<Kind::Call, Kind::Terminator>(inst_.op),
            "cannot have a guard");
  }

  void check_float(FloatMode mode) const {
    const bool is_half = mode.format == Format::F16 || mode.format == Format::Bf16;
    const bool is_pair = mode.format == Format::F16x2 || mode.format == Format::Bf16x2;
    require(is_f32_or_f64(mode.format) || is_half || (is_pair && inst_.op != Op::FCompare), "cannot have that format");
    require(holds(operands_[0], mode.format), "has operands that do not fit its format");
  }

  bool holds(Value value, Format format) const { return (f_[value].type == Type::B64) == (bits_of(format) == 64); }

  size_t words_in(size_t group) const {
    const auto add = [this](size_t words, Value value) { return words + (f_[value].type == Type::B64 ? 2 : 1); };
    const std::span<const Value> values = f_.group(inst_, group);
    return std::accumulate(values.begin(), values.end(), size_t{0}, add);
  }
  size_t result_words() const {
    size_t words = 0;
    for (uint32_t i = 0; i < inst_.results; ++i) words += bits_of(f_[result(value_, i)].type) / 32;
    return words;
  }

  void check_bytes(const Operation& access, unsigned least, std::initializer_list<size_t> counts) const {
    require(std::has_single_bit(access.bytes) && access.bytes >= least, "needs bytes= with a size that it can move");
    for (const size_t words : counts)
      require(words == (access.bytes + 3U) / 4, "has more or fewer words than its bytes");
  }

  // A wmma's fragments of halves repeat themselves, and the oldest shape gives each pair of quads a whole matrix.
  void check_mma(const Operation& mma) const {
    const auto [m, n, k] = mma.shape;
    const bool is_wmma = mma.op == Op::Wmma;
    const bool is_shape = (m == 8 && n == 8) || (is_wmma ? m * n == 256 && m >= 8 && n >= 8 : m == 16 && n == 8);
    require(is_shape && std::has_single_bit(k) && mma.groups[3] == mma.groups[4], "cannot have that shape");
    const size_t copies = !is_wmma && k == 4 && mma.a == Format::F16 ? 4 : 1;
    const auto words = [&](size_t elements, Format format) { return copies * elements * bits_of(format) / kWarpBits; };
    const auto fills = [&](size_t have, size_t need) {
      return need != 0 && have == (is_wmma && mma.a == Format::F16 ? 8 : need);
    };
    require(fills(words_in(0), words(size_t{m} * k, mma.a) >> mma.groups[3]) &&
                fills(words_in(1), words(size_t{n} * k, mma.b)) && words_in(2) == words(size_t{m} * n, mma.c) &&
                result_words() == words(size_t{m} * n, mma.type) && holds(value_, mma.type),
            "has fragments that do not fit its shape and formats");
  }

  void check_wgmma(const Operation& mma) const {
    const auto [m, n, k] = mma.shape;
    require(m == 64 && n % 8 == 0 && n <= 256 && size_t{k} * bits_of(mma.a) == 256U << mma.groups[4] &&
                mma.groups[4] == mma.groups[5],
            "cannot have that shape");
    const size_t words = size_t{m} * n * bits_of(mma.type) / (4 * size_t{kWarpBits});
    require(words_in(0) == words && result_words() == words && words_in(1) == (mma.groups[1] == 1 ? 2 : 4),
            "has fragments that do not fit its shape and formats");
  }

  // What the groups of ops.def cannot say.
  void check_sizes(const Operation& operation) const {
    switch (inst_.op) {
      case Op::Load:
      case Op::MultimemLoad:
      case Op::SurfaceLoad: return check_bytes(operation, 1, {result_words()});
      case Op::Store:
        require(!is_constant_bank(operation.space), "cannot write to that space");
        return check_bytes(operation, 1, {words_in(1)});
      case Op::Atomic: return check_bytes(operation, 4, {words_in(1), result_words()});
      case Op::AtomicReduce:
      case Op::MultimemReduce: return check_bytes(operation, 4, {words_in(1)});
      case Op::CompareSwap:
        require((result_words() == 0) == (inst_.type == Type::Pred && operation.space == Space::Shared) &&
                    inst_.results == std::max<size_t>(1, result_words()),
                "gives words or, in shared memory, a predicate");
        return check_bytes(operation, 4,
                           {words_in(1), words_in(2), result_words() == 0 ? words_in(1) : result_words()});
      case Op::SurfaceStore:
      case Op::SurfaceReduce: return check_bytes(operation, 1, {words_in(2)});
      case Op::AsyncCopy: return check_bytes(operation, 4, {});
      case Op::FConvert:
      case Op::FToInt:
      case Op::IntToF:
        require(operation.from != Format::None && holds(operands_[0], operation.from),
                "has an operand that does not fit from=");
        [[fallthrough]];
      case Op::FRound:
      case Op::Rcp:
      case Op::Rsqrt:
        return require(operation.type != Format::None && holds(value_, operation.type),
                       "has a result that does not fit its format");
      case Op::PickOne:
      case Op::PickAlike: return require(result_words() == words_in(2), "gives as many words as it takes");
      case Op::TextureSample:
      case Op::TextureFetch:
      case Op::TextureGather:
      case Op::TextureGradient: return require(result_words() == 2 || result_words() == 4, "gives two or four words");
      case Op::Mma:
      case Op::Wmma: return check_mma(operation);
      case Op::Wgmma: return check_wgmma(operation);
      default: return;
    }
  }

  const Function& f_;
  Value value_;
  const Inst& inst_;
  std::span<const Value> operands_;
};

class Validator {
 public:
  explicit Validator(const Function& function)
      : f_(function), defined_(f_.insts.size(), 0), checked_(f_.operations.size()) {}

  void run() {
    for (block_ = 0; block_ < f_.blocks.size(); ++block_) check_block(f_.blocks[block_]);
    for (block_ = 0; block_ < f_.blocks.size(); ++block_) {
      for (const Value phi : f_.blocks[block_].phis) check_phi(phi);
    }
  }

 private:
  bool is_available(Value value, BlockId at) const {
    return f_.is_leaf(value) || (defined_[value] != 0 && f_.dominates(f_[value].block, at));
  }

  void define(Value value) {
    const InstructionCheck check(f_, value);
    check.require(f_[value].block == block_ && defined_[value] == 0, "is not in just the block that it names");
    if (has_attributes(f_[value].op) && !checked_[f_[value].attribute]) {
      check.check_record();
      checked_[f_[value].attribute] = true;
    }
    check.run();
    for (uint32_t i = 0; i < f_[value].results; ++i) defined_[result(value, i)] = 1;
  }

  void check_place(const Block& block, Value value) const {
    const Inst& inst = f_[value];
    const InstructionCheck check(f_, value);
    const auto available = [this](Value operand) { return is_available(operand, block_); };
    check.require(std::ranges::all_of(f_.operands(inst), available) && available(inst.guard),
                  "has an operand whose definition does not dominate it");
    const bool starts_function = block_ == 0 && value == block.body[0] && !f_.is_kernel;
    check.require(!is_kind<Kind::Leaf, Kind::Plumbing>(inst.op) || (inst.op == Op::Arguments && starts_function),
                  "cannot be here");
    check.require((kind_of(inst.op) == Kind::Terminator) == (block.successors.empty() && value == block.body.back()),
                  "cannot be here");
    check.require(inst.op != Op::Return || !f_.is_kernel, "cannot end a kernel");
  }

  void check_block(const Block& block) {
    for (const Value phi : block.phis) define(phi);
    for (const Value value : block.body) {
      check_place(block, value);
      define(value);
    }
    const auto require = [&block](bool holds, const char* rule) {
      if (!holds) throw Invalid(rule, Value::None, block.origin);
    };
    require(!block.successors.empty() || !block.body.empty(), "a block has no end");
    require(block.successors.size() == 2 ? f_[block.condition].type == Type::Pred : block.condition == Value::None,
            "a branch, and only a branch, has a predicate for its condition");
    require(is_available(block.condition, block_), "the definition of a branch's condition does not dominate it");
    for (const BlockId next : block.successors) {
      require(edge_index(f_, block_, next) < f_.blocks[next].predecessors.size(), "an edge has only one end");
    }
  }

  void check_phi(Value phi) const {
    const InstructionCheck check(f_, phi);
    const auto inputs = f_.operands(f_[phi]);
    const std::vector<BlockId>& from = f_.blocks[block_].predecessors;
    check.require(f_[phi].op == Op::Phi && inputs.size() == from.size(), "needs an input for each edge");
    for (size_t i = 0; i < inputs.size(); ++i) {
      check.require(is_available(inputs[i], from[i]), "has an input whose definition does not dominate its edge");
    }
  }

  const Function& f_;
  IdVector<Value, uint8_t> defined_;
  std::vector<bool> checked_;  // by record
  BlockId block_ = 0;
};

}  // namespace

void validate(const Function& f) { Validator(f).run(); }

}  // namespace warpsmith::ir
