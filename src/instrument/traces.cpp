// Traces. Reading the clock is nearly free, but even one thread's store on each iteration slows a loop that is bound by
// its loads by 5%. So in a loop each lane of a warp keeps one span in registers, and they write theirs together when
// none has room for another, and when they leave.
//
// One thread, the leader, finds the room. It takes a chunk with an atomic, and uses that for several writes. Where
// the function starts with a region, it asks for the first chunk there, so that the region's work hides the wait.
//
// All of this works on whichever threads are here, and no branch diverges, so nothing has to reconverge.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "instrument/events.h"
#include "ir/ssa.h"

namespace warpsmith::instrument {
namespace {

using ir::kNoBlock;
using ir::Special;

constexpr uint32_t kChunkStart = sizeof(Event) + sizeof(Anchor);
// A thread's cursor has its next span's place in the low bits, counted in spans, and how many more fit above them.
constexpr uint32_t kOneFits = kMaxBufferBytes / sizeof(Span);
constexpr uint32_t kMostSpans = UINT32_MAX / kOneFits;
constexpr uint32_t kFull = 1;  // the cursor, once no chunk can be had

class Expander {
 public:
  explicit Expander(Writer& writer) : w_(writer), f_(writer.f), variables_(writer) {}

  void run() {
    w_.block = 0;
    cursor_ = variables_.add();
    variables_.write(cursor_, w_.b32(0));
    survey();
    plan_batches();
    w_.rewrite([this] { leave_loops(); }, [this](Value value) { visit(value); }, [] {});
    variables_.build_ssa();
  }

 private:
  struct Region {
    ir::VariableId start, open;
  };
  // A chunk that was asked for ahead. If the thread leaves the region it stays zero, and the reader skips it.
  struct Order {
    uint32_t site;
    Value placed, reserved;
  };
  // The span that a thread keeps. It has none while the two are equal.
  struct Batch {
    uint32_t site;
    ir::VariableId start, stop;
  };

  Value read(ir::VariableId variable) { return variables_.read(variable, Type::B32); }
  bool repeats(BlockId block) const { return f_.blocks[block].loop != kNoBlock || f_.irreducible; }

  void survey() {
    for (const ir::Block& block : f_.blocks) {
      for (const Value value : block.body) {
        if (!w_.is_probe(value, Kind::Trace)) continue;
        if (const auto [region, added] = regions_.try_emplace(w_.point_of(value).site); added) {
          region->second = {variables_.add(), variables_.add()};
          close(region->second);
        }
        if (w_.point_of(value).starts) continue;
        if (block.loop != kNoBlock) stops_.emplace(block.loop, value);
        chunk_spans_ = repeats(f_[value].block) ? kMostSpans : std::min(chunk_spans_ + 1, kMostSpans);
      }
    }
  }

  // A loop around another that is traced has none, since its registers would be held all through that one.
  void plan_batches() {
    for (const auto& [loop, stop] : stops_) {
      const auto next = stops_.upper_bound(loop);
      if (next != stops_.end() && f_.in_loop(next->first, loop)) continue;
      empty(batches_[stop] = {w_.point_of(stop).site, variables_.add(), variables_.add()});
      for (BlockId id = loop; id < f_.blocks[loop].loop_end; ++id) {
        for (const BlockId to : f_.blocks[id].successors) {
          if (!f_.in_loop(to, loop) && !f_.blocks[to].doomed) exits_[to].insert(stop);
        }
      }
    }
  }

  void close(Region region) {
    variables_.write(region.start, f_.undefined(Type::B32));
    variables_.write(region.open, w_.truth(false));
  }

  // Another might take a chunk first, and leave the one that was ordered unused.
  bool is_only_trace() const { return std::ranges::count(w_.plan.requests, Kind::Trace, &Request::kind) == 1; }
  uint32_t chunk_bytes() const { return kChunkStart + chunk_spans_ * sizeof(Span); }

  void order_chunk(const Point& point) {
    const Value leader = w_.elect();
    const Value placed = w_.both(leader, is_chosen(w_, point));
    order_ = {point.site, placed, reserve(w_, chunk_bytes(), placed)};
  }

  void visit(Value value) {
    if (!w_.is_probe(value, Kind::Trace)) return w_.keep(value);
    const Point& point = w_.point_of(value);
    const Region region = regions_[point.site];
    if (point.starts) {
      if (w_.original == 0 && !order_ && is_only_trace()) order_chunk(point);
      variables_.write(region.start, w_.sample(Special::Clock, Type::B32));
      return variables_.write(region.open, w_.truth(true));
    }
    const Value start = read(region.start);
    const Value wanted = w_.both(variables_.read(region.open, Type::Pred), is_chosen(w_, point));
    if (const auto batch = batches_.find(value); batch != batches_.end()) {
      add_to_batch(batch->second, start, wanted);
    } else {
      const Value stop = w_.sample(Special::Clock, Type::B32);
      // An order is used once, so not by a stop that can run again.
      const bool ordered = order_ && order_->site == point.site && !repeats(w_.original);
      write_spans(point.site, start, stop, w_.one_of(wanted), ordered ? std::exchange(order_, {}) : std::nullopt);
    }
    close(region);
  }

  Value is_empty(const Batch& batch) {
    const Value start = read(batch.start);
    return w_.compare(ir::relation::kEqual, start, read(batch.stop));
  }

  void empty(const Batch& batch) {
    variables_.write(batch.start, w_.b32(0));
    variables_.write(batch.stop, w_.b32(0));
  }

  void flush(const Batch& batch) {
    const Value has = w_.invert(is_empty(batch));
    write_spans(batch.site, read(batch.start), read(batch.stop), has);
    empty(batch);
  }

  void leave_loops() {
    const auto exit = exits_.find(w_.original);
    if (exit == exits_.end()) return;
    for (const Value stop : exit->second) {
      const Batch& batch = batches_[stop];
      w_.origin = f_[stop].origin;
      w_.rarely(w_.any_thread(w_.invert(is_empty(batch))), [&] { flush(batch); });
      empty(batch);
    }
  }

  // What can be is done before the clock is read, where the region's own work hides it.
  void add_to_batch(const Batch& batch, Value start, Value wanted) {
    const auto keep = [this](Value keeper, ir::VariableId variable, Value time) {
      variables_.write(variable, w_.select(keeper, time, read(variable)));
    };
    const Value free = w_.both(wanted, is_empty(batch));
    const Value keeper = w_.one_of(free);
    const Value crowded = w_.invert(w_.any_thread(free));
    const Value detour = w_.both(w_.any_thread(wanted), crowded);
    keep(keeper, batch.start, start);
    keep(keeper, batch.stop, w_.sample(Special::Clock, Type::B32, keeper));
    w_.rarely(detour, [&] {
      const Value stop = w_.sample(Special::Clock, Type::B32);
      flush(batch);
      const Value first = w_.one_of(wanted);
      keep(first, batch.start, start);
      keep(first, batch.stop, stop);
    });
  }

  Value fit(Value spans, Value cursor) {
    const Value left = w_.binary(Op::ShrU, cursor, std::countr_zero(kOneFits));
    return w_.compare(ir::relation::kLess | ir::relation::kEqual, spans, left);
  }

  void take_chunk(Value taker, const std::optional<Order>& order) {
    Value reserved = reserve(w_, chunk_bytes(), order ? w_.both(taker, w_.invert(order->placed)) : taker);
    if (order) reserved = w_.select(order->placed, order->reserved, reserved);
    Room room(w_, kChunk, chunk_bytes(), taker, reserved);
    std::vector<Value> anchor;
    w_.append_words(w_.sample(Special::Globaltimer, Type::B64), anchor);
    w_.append_words(w_.sample(Special::Clock, Type::B64), anchor);
    room.fill(anchor);
    const Value place = w_.binary(Op::ShrU, room.at, std::countr_zero(sizeof(Span)));
    const Value fresh = w_.offset(place, kChunkStart / sizeof(Span) + chunk_spans_ * kOneFits);
    variables_.write(cursor_, w_.select(room.fits, fresh, w_.select(taker, w_.b32(kFull), read(cursor_))));
  }

  // Of each thread that `has` one.
  void write_spans(uint32_t site, Value start, Value stop, Value has, const std::optional<Order>& order = {}) {
    const Value writers = w_.ballot(has);
    const Value count = w_.count_bits(writers);
    const Value leader = w_.elect();
    const Value hopeful = w_.both(leader, w_.differs(read(cursor_), kFull));
    const Value taker = w_.both(hopeful, w_.invert(fit(count, read(cursor_))));
    w_.rarely(w_.any_thread(taker), [&] { take_chunk(taker, order); });

    const Value cursor = w_.from_thread(leader, read(cursor_));
    const Value fits = fit(count, cursor);
    const Value rank = w_.count_bits(w_.binary(Op::And, writers, w_.special(Special::LanemaskLt)));
    const Value place = w_.add(w_.binary(Op::And, cursor, kOneFits - 1), rank);
    const Value address = event_address(w_, w_.binary(Op::Mul, place, sizeof(Span)));
    w_.store(address, std::array{start, stop}, w_.both(has, fits));
    w_.store(w_.offset(address, offsetof(Span, site)), std::array{w_.b32(site + 1)}, w_.both(has, fits));
    const Value next = w_.add(cursor, w_.binary(Op::Mul, count, 1 - kOneFits));
    variables_.write(cursor_, w_.select(w_.both(leader, fits), next, read(cursor_)));
    w_.rarely(w_.any_thread(w_.invert(fits)), [&] { count_dropped(w_, count, leader); });
  }

  Writer& w_;
  ir::Function& f_;
  ir::Variables variables_;
  std::map<uint32_t, Region> regions_;        // by site
  std::multimap<BlockId, Value> stops_;       // by the innermost loop around them
  std::map<Value, Batch> batches_;            // by stop
  std::map<BlockId, std::set<Value>> exits_;  // the stops whose loops lead to a block
  std::optional<Order> order_;
  ir::VariableId cursor_ = 0;
  uint32_t chunk_spans_ = 0;
};

}  // namespace

void expand_traces(Writer& w) { Expander(w).run(); }

}  // namespace warpsmith::instrument
