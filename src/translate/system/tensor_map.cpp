// Changing, publishing and prefetching the 128 bytes that describe a tensor.
#include "translate/system/system.h"

namespace warpsmith::translate {
namespace {

using ir::Space;
using ptx::Modifier;

class TensorMap {
 public:
  TensorMap(Translator& translator, Space space, Value address) : t(translator), space_(space), address_(address) {}

  // Replaces `width` bits, `first` bits into the map. They never cross a word.
  void set(uint32_t first, uint32_t width, Value bits) {
    const Value at = t.offset(address_, first / 32 * 4);
    if (width < 32) {
      const uint32_t mask = ((1U << width) - 1) << first % 32;
      const Value kept = t.binary(Op::And, t.load(plain_access(space_, 4), at), ~mask);
      bits = t.binary(Op::Or, kept, t.binary(Op::And, t.binary(Op::Shl, bits, first % 32), mask));
    }
    t.store(plain_access(space_, 4), at, std::span(&bits, 1));
  }

  Value is_set(uint32_t bit) {
    const Value word = t.load(plain_access(space_, 4), t.offset(address_, bit / 32 * 4));
    return t.compare(ir::relation::kNotEqual, t.binary(Op::And, word, 1U << bit % 32), t.b32(0));
  }

 private:
  Translator& t;
  Space space_;
  Value address_;
};

// Where the fields start, in bits.
constexpr uint32_t kRank = 68, kElementType = 71, kInterleave = 75, kSwizzle = 77, kFill = 79, kRoundsToTf32 = 80,
                   kLargeAllocation = 85, kWideSwizzle = 86, kStrides = 96, kStrideTops = 224, kDimensions = 256,
                   kElementStrides = 416, kBox = 440;

void replace(Translator& t, const Statement& s) {
  const Space space = space_of(s.spelling.space());
  TensorMap map(t, space, t.read_address(s[0], space));
  const bool large = s.has(Modifier::AllocLarge);
  if (large || s.has(Modifier::AllocSmall)) map.set(kLargeAllocation, 1, t.b32(large ? 1 : 0));
  if (s.operands.size() == 1) return;
  const Value value = t.read(s.operands.back());
  const auto ordinal = static_cast<uint32_t>(s[1].value);
  if (s.has(Modifier::GlobalAddress)) {
    map.set(0, 32, t.low(value));
    map.set(32, 32, t.high(value));
  } else if (s.has(Modifier::GlobalStride)) {
    const Value units = t.binary(Op::ShrU, value, 4);
    map.set(kStrides + 32 * ordinal, 32, t.low(units));
    map.set(kStrideTops + 4 * ordinal, 4, t.high(units));
  } else if (s.has(Modifier::Rank)) {
    map.set(kRank, 3, value);
  } else if (s.has(Modifier::BoxDim)) {
    map.set(kBox + 8 * ordinal, 8, t.offset(value, -1));
  } else if (s.has(Modifier::GlobalDim)) {
    map.set(kDimensions + 32 * ordinal, 32, t.offset(value, -1));
  } else if (s.has(Modifier::ElementStride)) {
    map.set(kElementStrides + 3 * ordinal, 3, t.offset(value, -1));
  } else if (s.has(Modifier::Elemtype)) {
    // The two tf32 types are the two f32 ones, with rounding.
    const bool is_tf32 = s[1].value > 10;
    if (is_tf32) map.set(kRoundsToTf32, 1, t.b32(1));
    map.set(kElementType, 4, is_tf32 ? t.offset(value, -4) : value);
  } else if (s.has(Modifier::InterleaveLayout)) {
    map.set(kInterleave, 2, value);
  } else if (s.has(Modifier::SwizzleMode)) {
    map.set(kSwizzle, 2, value);
    map.set(kWideSwizzle, 1, t.b32(0));
  } else {
    map.set(kFill, 1, value);
  }
}

// Each thread of the warp exchanges a word.
void publish(Translator& t, const Statement& s) {
  const Value at = t.binary(Op::Shl, read_lane(t), 2);
  const Value word = t.load(plain_access(Space::Shared, 4), t.add(read_shared_address(t, s[1]), at));
  const Value base = t.read_address(s[0], Space::Global);
  t.emit(Op::TensorMapPublish, {.scope = scope_of(s.spelling)}, {t.add(base, t.widen(at, false)), word}, {Type::B32});
}

}  // namespace

void translate_tensor_map(Translator& t, const Statement& s) {
  if (s.opcode() == ptx::Opcode::TensormapReplace) return replace(t, s);
  if (s.opcode() == ptx::Opcode::TensormapCpFenceproxy) return publish(t, s);
  if (s.operands.empty()) return t.emit_statement(s, Op::TensorMapRelease, {.scope = scope_of(s.spelling)});
  const Space space = space_of(s.spelling.space());
  if (s.opcode() == ptx::Opcode::TensormapQuery) {
    return t.write(s[0], TensorMap(t, space, t.read_address(s[1], space)).is_set(kLargeAllocation));
  }
  const Value address = generic_address(t, t.read_address(s[0], space), space);
  issue_uniformly(t, s.opcode() == ptx::Opcode::Prefetch ? Op::TensorMapPrefetch : Op::TensorMapAcquire, {},
                  Op::PickAlike, std::array{Values{t.low(address), t.high(address)}});
}

}  // namespace warpsmith::translate
