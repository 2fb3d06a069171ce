// The parts of translate_system(). Private to this folder.
#pragma once

#include <functional>

#include "translate/families.h"
#include "translate/system/steps.h"

namespace warpsmith::translate {

using Values = std::vector<Value>;

// An intrinsic whose operands are not those that PTX wrote.
class Operation {
 public:
  Operation(Translator& translator, const ptx::Spelling& spelling)
      : t_(translator), operation_{&spelling, effects_of(spelling)} {}

  // Each adds a group of inputs. None makes an empty one.
  Operation& input(Value value) { return input(std::span(&value, value == Value::None ? 0 : 1)); }
  Operation& input(std::span<const Value> values);
  Operation& address(Value value);
  Operation& output(Type type, size_t count = 1);
  ir::Operation* operator->() { return &operation_; }

  Value append(Value guard = Value::None);

 private:
  Translator& t_;
  ir::Operation operation_;
  Values inputs_;
  std::vector<Type> results_;
};

// An access that PTX did not write.
ir::Operation plain_access(ir::Space space, unsigned bytes, bool is_store);

// An operand's elements as memory would hold them, and back.
Values read_words(Translator& t, const ptx::Operand& operand);
void write_words(Translator& t, const ptx::Operand& operand, std::span<const Value> words);
Values results_of(Value first, size_t count);
// The last operand if the statement has a cache hint, else None.
Value read_policy(Translator& t, const Statement& s);
// The shared address that an operand names, in whichever space it is written.
inline Value read_shared_address(Translator& t, const ptx::Operand& operand) {
  return t.read_address(operand, ir::Space::Shared);
}
Value read_generic_address(Translator& t, const ptx::Operand& operand);  // of a variable in any space, too
Value read_lane(Translator& t);
Value bank_pair(Translator& t, uint16_t offset);  // in bank 0
// The bit in the high word of an opaque handle that says its type.
constexpr uint32_t handle_tag(ptx::Type type) {
  return type == ptx::Type::Texref ? 1U << 29 : type == ptx::Type::Samplerref ? 1U << 30 : 1U << 31;
}

// Runs `body` until it has served each thread whose guard holds; `how` is step::kServeOne or step::kServeAlike. The
// body is given who is served, and `words` as they have them. Gives what the body gave each thread.
using Turn = std::function<Values(Value served, const Values& words)>;
Values take_turns(Translator& t, const ptx::Spelling& how, const Values& words, const Turn& body);

// The same for an instruction of the uniform datapath. Selection gets (the guard, then each of `runs`).
void issue_in_turns(Translator& t, const Statement& s, const ptx::Spelling& how, std::span<const Values> runs);

void translate_address(Translator& t, const Statement& s);  // cvta, isspacep, mapa, getctarank, istypep
void translate_policy(Translator& t, const Statement& s);
void translate_atomic(Translator& t, const Statement& s);
void translate_bulk_copy(Translator& t, const Statement& s);
void translate_tensor_copy(Translator& t, const Statement& s);
void translate_tensor_map(Translator& t, const Statement& s);  // whatever changes, fences or prefetches one
bool translate_mbarrier(Translator& t, const Statement& s);
void translate_cluster_barrier(Translator& t, const Statement& s);
void translate_nibble_tiles(Translator& t, const Statement& s);
void translate_fragment_access(Translator& t, const Statement& s);  // wmma.load, wmma.store
inline uint32_t texel_words(const ptx::Spelling& spelling) {
  return spelling.type() == ptx::Type::F16 || spelling.type() == ptx::Type::F16x2 ? 2 : 4;
}
void translate_texture(Translator& t, const Statement& s);
void translate_gradient_call(Translator& t, const Statement& s, const DriverCall& function);
void translate_image_query(Translator& t, const Statement& s);
Value read_image_table(Translator& t, const Statement& s);  // for a query of anything but a size
void translate_surface(Translator& t, const Statement& s);

}  // namespace warpsmith::translate
