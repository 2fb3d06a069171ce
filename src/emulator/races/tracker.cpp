#include "emulator/races/tracker.h"

#include <algorithm>

#include "emulator/races/pieces.h"

namespace warpsmith::emulator::races {
namespace {

using Kind = Role::Kind;

// Unordered reads that a byte keeps. A write is by one warp, so two by different warps would find most races.
constexpr uint32_t kMostReaders = 3;

// The part of two records that is in a race.
struct Clash {
  ByteMask bytes = 0;
  Mask earlier_lanes = kAllLanes;
  Mask later_lanes = kAllLanes;
  Flaw flaw = Flaw::Unordered;
};

// One sector's part of an access.
struct Visit {
  Space space;
  uint64_t address;
  Record record;
};

ByteMask nonzero_bytes(const SectorBytes& bytes) {
  ByteMask mask = 0;
  for (uint32_t i = 0; i < kSectorBytes; ++i) mask |= ByteMask{bytes[i] != 0} << i;
  return mask;
}

class Tracker final : public Observer {
 public:
  explicit Tracker(Tracking& tracking)
      : tracking_(tracking), roles_(tracking.roles), order_(tracking.flags), global_(tracking.shadow) {}

  void start(Cluster& cluster) override {
    order_.start(cluster);
    cluster_ = low_word(cluster.index);
    warps_ = cluster.warps.size();
    block_warps_ = cluster.device->block_warps();
    shared_.start(cluster.blocks.size(), cluster.device->shared_bytes());
    completed_ = nullptr;
    stacks_written_.resize(warps_);
    for (std::vector<ByteMask>& written : stacks_written_) written.clear();
    flags_seen_.clear();
  }

  void execute(Warp& warp, uint32_t pc, Mask lanes, const Handler& run) override {
    Order::WarpState& state = order_.state(warp);
    order_.resume(warp, state, roles_[pc]);
    if (lanes == 0) return;
    role_ = roles_[pc];
    if (role_.kind == Kind::None) return run(warp, lanes);
    warp_ = &warp;
    state_ = &state;
    pc_ = pc;
    track(lanes, run);
  }

  uint8_t* access(Warp& /*warp*/, const Access& access) override {
    if (role_.kind == Kind::None) return access.bytes;
    const bool stores = access.use == Use::Write && role_.queue == Queue::None;
    access.space == Space::Local ? access_stack(access) : pieces_of(access.use).add(access, stores, role_.is_atomic());
    return access.bytes;
  }

  void load(Warp& /*warp*/, const Loads& loads) override {
    if (role_.kind != Kind::None) pieces_of(Use::Read).add(loads);
  }

  void arrive(Warp& warp, const void* barrier) override { order_.arrive(warp, barrier); }
  void complete(const void* barrier, const void* exits) override {
    order_.complete(barrier, exits);
    if (exits != nullptr) completed_ = barrier;
  }
  void wait(Warp& warp, const void* barrier) override { order_.wait(warp, barrier); }
  std::function<void()> will_signal(Warp& warp, const void* barrier, uint32_t address) override {
    return order_.will_signal(warp, barrier, address, role_);
  }

  // The allocator orders these bytes' new owner after the last.
  void allocate(uint64_t address, uint64_t size) override {
    tracking_.communicated = true;
    for_each_sector(address, size, [&](uint64_t sector_address, uint32_t first, uint32_t count) {
      GlobalShadow::Page& page = global_.page_at(sector_address);
      const std::lock_guard lock(page.mutex);
      const ByteMask bytes = byte_range(first, count);
      page.sectors[index_in_page(sector_address)].update(bytes, [bytes](Record& record) { record.bytes &= ~bytes; });
    });
  }

 private:
  static uint32_t index_in_page(uint64_t address) { return address / kSectorBytes % GlobalShadow::kPageSectors; }

  void track(Mask lanes, const Handler& run) {
    std::unique_lock lock(tracking_.flags.mutex, std::defer_lock);
    if (roles_.has_fences && role_.strong && role_.may_be_global) lock.lock();
    order_.begin(*warp_, lanes, role_);
    for (Pieces& pieces : pieces_) pieces.clear();
    run(*warp_, lanes);
    if (!role_.is_atomic() && role_.queue == Queue::None) pieces_of(Use::Write).merge_equal_stores();
    for (const Use use : {Use::Read, Use::Write, Use::Mbarrier}) check(use);
    page_lock_ = {};
    if (roles_.has_fences && role_.strong_in_shared && role_.queue == Queue::None) pass_flags(lanes);
    order_.end(*warp_, lanes, role_);
    if (completed_ != nullptr) pass_barrier(std::exchange(completed_, nullptr));
  }

  // No record of shared memory can be in a race once every lane is after it. That does not hold in a kernel with
  // asynchronous accesses: they outlast a barrier, and some need a proxy fence after a store as well.
  void pass_barrier(const void* barrier) {
    if (!roles_.has_queues && order_.orders_everything(barrier)) shared_.forget_records();
  }

  Pieces& pieces_of(Use use) { return pieces_[static_cast<size_t>(use)]; }

  // What all of the instruction's records of this kind have in common.
  Record record_of(Use use, Space space) const {
    const bool mbarrier = use == Use::Mbarrier;
    const bool initialises = role_.kind == Kind::MbarrierInit;
    const bool strong = space == Space::Global ? role_.strong : role_.strong_in_shared;
    const bool is_source = role_.is_atomic() && use == Use::Read;  // of a bulk reduction
    return {.cluster = cluster_,
            .time = state_->time,
            .pc = pc_,
            .agent = static_cast<uint16_t>(order_.agent(*warp_, mbarrier ? Role{} : role_)),
            .sharers = 1,
            .writes = use == Use::Write || initialises,
            .strong = mbarrier ? !initialises : strong && !is_source,
            .device_scope = role_.device_scope || space != Space::Global,
            .mbarrier = mbarrier};
  }

  void check(Use use) {
    Visit visit{.space = Space::Generic};
    Record& record = visit.record;
    for (const Piece& piece : pieces_of(use).all()) {
      if (std::exchange(visit.space, piece.space) != piece.space) {
        record = record_of(use, piece.space);
        if (piece.space == Space::Global && record.strong && !tracking_.communicated) tracking_.communicated = true;
      }
      visit.address = piece.address;
      record.bytes = record.touched = piece.bytes;
      record.first_lane = piece.first_lane;
      record.size_log2 = std::bit_width(piece.lane_bytes - 1U);
      record.sharers = piece.broadcast ? piece.lanes : 1;
      piece.space == Space::Global ? visit_global(visit, piece) : visit_shared(visit, piece);
    }
  }

  void visit_global(const Visit& visit, const Piece& piece) {
    GlobalShadow::Page& page = global_.page_at(visit.address);
    if (page_lock_.mutex() != &page.mutex) {
      page_lock_ = {};
      page_lock_ = std::unique_lock(page.mutex);
    }
    if (visit.record.writes && !page.flips) page.flips = std::make_unique<decltype(page.flips)::element_type>();
    const uint32_t index = index_in_page(visit.address);
    visit_sector(visit, piece, page.sectors[index], page.flips ? &(*page.flips)[index] : nullptr);
  }

  void visit_shared(const Visit& visit, const Piece& piece) {
    SharedShadow::Entry& entry = shared_.at(visit.address);
    const Record& record = visit.record;
    const ByteMask unwritten = record.bytes & ~entry.written;
    if (unwritten != 0 && (!record.writes || role_.is_atomic())) suspect_unwritten(visit, unwritten);
    if (record.writes) entry.written |= record.bytes;
    visit_sector(visit, piece, entry.sector, &entry.flips);
  }

  [[gnu::always_inline]] void visit_sector(const Visit& visit, const Piece& piece, Sector& sector, SectorBytes* flips) {
    if (visit.record.writes) {
      // An asynchronous write has no value yet, so it is taken to change every bit. So is mbarrier.init.
      role_.queue == Queue::None && !visit.record.mbarrier ? piece.note_flips(*flips) : piece.note_all_flipped(*flips);
      visit_to_write(visit, sector, *flips);
    } else {
      visit_to_read(visit, sector, flips);
    }
    sector.add(visit.record);
  }

  void visit_to_write(const Visit& visit, Sector& sector, const SectorBytes& flips) {
    const Record& record = visit.record;
    sector.update(record.bytes, [&](Record& earlier) {
      compare(earlier, visit, flips);
      // Strong writes do not race with each other, so the next one must still be held against what was there.
      if (!record.strong || (earlier.writes && earlier.strong)) earlier.bytes &= ~record.bytes;
    });
  }

  void visit_to_read(const Visit& visit, Sector& sector, const SectorBytes* flips) {
    uint32_t readers = 0;
    sector.update(visit.record.bytes, [&](Record& earlier) {
      if (earlier.writes) {
        compare(earlier, visit, *flips);
      } else if (readers + 1 == kMostReaders || supersedes(visit.record, earlier, readers != 0)) {
        earlier.bytes &= ~visit.record.bytes;
      } else {
        ++readers;
      }
    });
  }

  // Whether a read makes it needless to keep an earlier one. Readers in other warps are worth more than its own.
  bool supersedes(const Record& read, const Record& earlier, bool has_other_reader) const {
    if (earlier.cluster != cluster_ || earlier.agent != read.agent) return knows(state_->knowledge.ordered, earlier);
    return has_other_reader || roles_.lockstep || role_.queue != Queue::None ||
           earlier.time <= state_->all_synchronised || earlier.has_lanes_of(read);
  }

  bool knows(const Clock& clock, const Record& record) const {
    return record.time <=
           (record.cluster == cluster_ ? clock.local[record.agent] : clock.remote.at(record.cluster, record.agent));
  }

  uint32_t warp_of(const Record& record) const { return record.agent % warps_; }

  Distance distance(const Record& earlier, const Record& later) const {
    if (earlier.cluster != cluster_) return Distance::Grid;
    if (warp_of(earlier) / block_warps_ != warp_of(later) / block_warps_) return Distance::Cluster;
    return warp_of(earlier) != warp_of(later) ? Distance::Block : Distance::Warp;
  }

  // One of the two writes. `flips` are those of the later write.
  void compare(Record& earlier, const Visit& visit, const SectorBytes& flips) {
    const Record& later = visit.record;
    const bool both_strong = earlier.strong && later.strong;
    if (!both_strong && is_plainly_ordered(earlier, later)) return;
    compare_closely(earlier, visit, flips, both_strong);
  }

  // The common cases: a barrier came between, or each lane is after its own access.
  bool is_plainly_ordered(const Record& earlier, const Record& later) const {
    if (earlier.cluster != cluster_ || role_.queue != Queue::None) return false;
    return earlier.agent == later.agent ? earlier.time <= state_->all_synchronised || earlier.has_lanes_of(later)
                                        : earlier.time <= state_->knowledge.ordered.local[earlier.agent];
  }

  [[gnu::noinline]] void compare_closely(Record& earlier, const Visit& visit, const SectorBytes& flips,
                                         bool both_strong) {
    const Record& later = visit.record;
    if (both_strong && ((earlier.device_scope && later.device_scope) || distance(earlier, later) <= Distance::Block)) {
      return observe(earlier, later);
    }
    // Whoever has seen a strong write comes after it, and who that was is not kept.
    if (earlier.observed) return;
    Clash clash = find_clash(earlier, visit);
    if (clash.bytes == 0) return;
    clash.bytes &= nonzero_bytes(flips);
    if (both_strong && clash.flaw == Flaw::Unordered) clash.flaw = Flaw::NarrowScope;
    if (clash.bytes != 0) suspect_race(earlier, visit, clash, flips);
  }

  void observe(Record& earlier, const Record& later) {
    if (!earlier.writes || (later.writes && role_.kind != Kind::Atomic)) return;
    earlier.observed = true;
    if (earlier.cluster != cluster_ || earlier.agent != later.agent) flags_seen_[side_of(earlier)] = earlier.pc;
  }

  // A warp of this cluster, or the whole of another.
  uint64_t side_of(const Record& record) const {
    return join(record.cluster == cluster_ ? warp_of(record) : 0, record.cluster);
  }

  Clash find_clash(const Record& earlier, const Visit& visit) const {
    const Record& later = visit.record;
    const Knowledge& known = state_->knowledge;
    const ByteMask overlap = earlier.bytes & later.bytes;
    const bool local = earlier.cluster == cluster_;
    const bool asynchronous = later.agent >= warps_;
    if (local && earlier.agent == later.agent) return asynchronous ? Clash{} : find_clash_in_warp(earlier, later);
    const bool issued_after = local && asynchronous && earlier.agent == warp_of(later);
    if (!issued_after && !knows(known.ordered, earlier)) return {overlap};
    if (later.writes) return {};

    if (asynchronous && role_.needs_proxy_fence()) {
      const bool generic = earlier.agent < warps_;
      return generic && !knows(known.proxy_fenced, earlier) ? Clash{.bytes = overlap, .flaw = Flaw::NoProxyFence}
                                                            : Clash{};
    }
    const bool may_be_stale = !local && !asynchronous && !later.device_scope &&
                              known.acquired.at(earlier.cluster, earlier.agent) < earlier.time;
    return may_be_stale ? Clash{.bytes = overlap, .flaw = Flaw::NotAcquired} : Clash{};
  }

  Clash find_clash_in_warp(const Record& earlier, const Record& later) const {
    if (earlier.time <= state_->all_synchronised || earlier.mbarrier || later.mbarrier) return {};
    if (earlier.time != later.time && roles_.lockstep) return {};
    Clash clash{0, 0, 0};
    const uint32_t step = 1U << std::min(earlier.size_log2, later.size_log2);
    for (ByteMask rest = earlier.bytes & later.bytes; rest != 0;) {
      const uint32_t byte = std::countr_zero(rest);
      const ByteMask piece = rest & byte_range(byte / step * step, step);
      rest &= ~piece;
      Mask before = earlier.lanes_at(byte);
      Mask after = later.lanes_at(byte);
      // A lane comes after a write that it took part in. Of those that read and then write, one is surely first.
      earlier.writes ? after &= ~before : before &= ~lane_bit(first_lane(after));
      for (const uint32_t lane : LanesOf(after)) {
        if (state_->synchronised[lane] >= earlier.time) after &= ~lane_bit(lane);
      }
      if (before == 0 || after == 0) continue;
      clash.bytes |= piece;
      clash.earlier_lanes |= before;
      clash.later_lanes |= after;
    }
    return clash;
  }

  void pass_flags(Mask lanes) {
    const auto acquire = [&](uint64_t address, bool global) { order_.acquire(*warp_, lanes, address, global); };
    for_each_word(Use::Read, acquire);
    if (role_.kind == Kind::Atomic) for_each_word(Use::Write, acquire);
    for_each_word(Use::Write, [&](uint64_t address, bool global) { order_.release(*warp_, address, global); });
  }

  template <typename Function>
  void for_each_word(Use use, Function function) {
    for (const Piece& piece : pieces_of(use).all()) {
      for (uint32_t at = 0; at < kSectorBytes; at += 4) {
        if (field(piece.bytes, at, 4) != 0) function(piece.address + at, piece.space == Space::Global);
      }
    }
  }

  // Only its own thread reaches a stack, so nothing races there.
  void access_stack(const Access& access) {
    std::vector<ByteMask>& written = stacks_written_[warp_->index_in_cluster()];
    if (written.empty()) written.resize(warp_->stacks.size() / kSectorBytes);
    const size_t at = access.bytes - warp_->stacks.data();
    ByteMask& sector = written[at / kSectorBytes];
    const ByteMask bytes = byte_range(at % kSectorBytes, access.size);
    if (access.use == Use::Write) sector |= bytes;
    if (covers(sector, bytes)) return;
    const uint32_t first = access.address % kSectorBytes;
    Visit visit{
        .space = Space::Local, .address = access.address - first, .record = record_of(access.use, access.space)};
    visit.record.first_lane = access.lane;
    suspect_unwritten(visit, (bytes & ~sector) >> at % kSectorBytes << first);
  }

  // ---- Suspects ----

  static Party party(const Record& record, ByteMask bytes, Mask lanes) {
    return {record, first_lane(record.lanes_at(std::countr_zero(bytes)) & lanes) % kLanes};
  }

  Variation vary(const Record& record, const Visit& visit, Variation::Kind kind, ByteMask bytes, Mask lanes) const {
    Mask own = 0;
    for (const uint32_t byte : LanesOf(bytes)) own |= record.lanes_at(byte);
    const Mask chosen = record.agent < warps_ ? own & lanes : kAllLanes;
    return {record.cluster, warp_of(record), record.time, visit.address, record.pc, visit.space, kind, chosen, bytes};
  }

  // Of two writes, an asynchronous one is taken to land last, as it does in the emulator.
  [[gnu::cold]] void suspect_race(const Record& earlier, const Visit& visit, Clash clash, const SectorBytes& flips) {
    const Record& later = visit.record;
    if (earlier.cluster != cluster_) tracking_.communicated = true;
    const bool varies_earlier = !earlier.writes || (later.writes && earlier.agent >= warps_ && later.agent < warps_);
    const Record& varied = varies_earlier ? earlier : later;
    // What an asynchronous operation writes is not known, nor which of the two values it has read.
    const bool asynchronous = earlier.agent >= warps_ || later.agent >= warps_;
    using enum Variation::Kind;
    Variation variation = vary(varied, visit,
                               varied.writes  ? Drop
                               : asynchronous ? Fill
                                              : Flip,
                               clash.bytes, varies_earlier ? clash.earlier_lanes : clash.later_lanes);
    variation.flips = flips;
    const auto flag = flags_seen_.find(side_of(earlier));
    tracking_.suspects.add(
        {clash.flaw, visit.space, visit.address + std::countr_zero(clash.bytes),
         party(earlier, clash.bytes, clash.earlier_lanes), party(later, clash.bytes, clash.later_lanes),
         flag != flags_seen_.end() ? std::optional(flag->second) : std::nullopt, distance(earlier, later),
         earlier.cluster != cluster_ && state_->knowledge.ordered.remote.find(earlier.cluster) != nullptr},
        variation);
  }

  [[gnu::cold]] void suspect_unwritten(const Visit& visit, ByteMask bytes) {
    tracking_.suspects.add({Flaw::Unwritten, visit.space, visit.address + std::countr_zero(bytes), std::nullopt,
                            party(visit.record, bytes, kAllLanes)},
                           vary(visit.record, visit, Variation::Kind::Fill, bytes, kAllLanes));
  }

  Tracking& tracking_;
  const Roles& roles_;
  Order order_;

  uint32_t cluster_ = 0;
  uint32_t warps_ = 0;  // agents from this number on are queues
  uint32_t block_warps_ = 0;
  GlobalShadow::Cursor global_;
  std::unique_lock<std::mutex> page_lock_;
  SharedShadow shared_;
  std::vector<std::vector<ByteMask>> stacks_written_;
  HashMap<uint64_t, uint32_t> flags_seen_;  // by side_of(), the last strong write that has been read

  // The current instruction.
  Warp* warp_ = nullptr;
  Order::WarpState* state_ = nullptr;
  uint32_t pc_ = 0;
  Role role_;
  const void* completed_ = nullptr;  // a barrier of a whole block or cluster
  std::array<Pieces, 3> pieces_;     // by Use
};

}  // namespace

std::unique_ptr<Observer> make_tracker(Tracking& tracking) { return std::make_unique<Tracker>(tracking); }

}  // namespace warpsmith::emulator::races
