// A log takes room for an event each time that a chosen thread passes.
#include "instrument/events.h"
#include "ir/cfg.h"
#include "support/bytes.h"

namespace warpsmith::instrument {
namespace {

void log(Writer& w, Value probe) {
  const Point& point = w.point_of(probe);
  const std::vector<Value> values(w.f.operands(w.f[probe]).begin(), w.f.operands(w.f[probe]).end());
  const auto write = [&] {
    std::vector<Value> words;
    for (const Value value : values) w.append_words(value, words);
    const uint32_t bytes = align_up(sizeof(Event) + 4 * words.size(), sizeof(Span));
    Room room(w, point.site, bytes, Value::None, reserve(w, bytes, Value::None));
    room.fill(words);
    count_dropped(w, w.b32(1), w.invert(room.fits));
  };
  const Value chosen = is_chosen(w, point);
  chosen == Value::None ? write() : w.rarely(chosen, write);
}

}  // namespace

void expand_logs(Writer& w) {
  w.rewrite([] {}, [&w](Value value) { w.is_probe(value, Kind::Log) ? log(w, value) : w.keep(value); }, [] {});
  ir::order_blocks(w.f);
}

}  // namespace warpsmith::instrument
