#include "instrument/events.h"

namespace warpsmith::instrument {
namespace {

using ir::Special;

constexpr uint8_t kAtMost = ir::relation::kLess | ir::relation::kEqual;

Value number_of(Writer& w, Special index, uint16_t shape) {
  Value number = w.special(index, 2);
  for (const uint8_t component : {1, 0}) {
    const Value below = w.binary(Op::Mul, number, w.f.bank({static_cast<uint16_t>(shape + 4 * component), 0}));
    number = w.add(below, w.special(index, component));
  }
  return number;
}

Value is_among(Writer& w, Range range, Special index, uint16_t shape) {
  if (range.is_all()) return Value::None;
  const Value past = w.binary(Op::Sub, number_of(w, index, shape), range.first);
  return w.compare(kAtMost, past, w.b32(range.last - range.first));
}

}  // namespace

Value is_chosen(Writer& w, const Point& point) {
  const Request& request = w.plan.requests[point.request];
  const Value block = is_among(w, request.blocks, Special::Ctaid, w.f.target->bank0.grid_shape);
  return w.both(block, is_among(w, request.threads, Special::Tid, w.f.target->bank0.block_shape));
}

Value event_address(Writer& w, Value offset) {
  const Value first = w.buffer(w.plan.table.events_at());
  return w.add(first, w.widen(offset, false));
}

void count_dropped(Writer& w, Value events, Value guard) {
  const Value sm = w.binary(Op::And, w.sample(Special::Smid, Type::B32), Header{}.dropped.size() - 1);
  const Value own = w.widen(w.binary(Op::Mul, sm, sizeof(Header::Dropped)), false);
  w.count(w.add(w.buffer(offsetof(Header, dropped)), own), events, guard);
}

Value reserve(Writer& w, uint32_t bytes, Value guard) {
  return w.count(w.buffer(offsetof(Header, reserved)), w.b32(bytes), guard);
}

Room::Room(Writer& w, uint32_t site, uint32_t bytes, Value guard, Value reserved) : w_(w) {
  at = w.low(reserved);
  fits = w.both(guard, w.compare(kAtMost, w.offset(reserved, bytes), w.b64(w.plan.event_bytes)));
  const Value warp = w.binary(Op::ShrU, number_of(w, Special::Tid, w.f.target->bank0.block_shape), 5);
  const Value sm_and_warp = w.permute(w.sample(Special::Smid, Type::B32), warp, 0x5410);
  put(0, {w.b32(bytes), w.b32(site), w.f.bank({w.f.target->bank0.launch_number, 0}), sm_and_warp});
  put(offsetof(Event, who), w.who());
}

void Room::put(size_t offset, const std::vector<Value>& words) {
  w_.store_each(w_.offset(event_address(w_, at), static_cast<int64_t>(offset)), words, fits);
}

}  // namespace warpsmith::instrument
