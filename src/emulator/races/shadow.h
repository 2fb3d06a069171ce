// The accesses to each byte of memory that a later one may race with: its last writes, and a few of its reads.
//
// They are kept for each sector of 32 bytes, as records with a mask of bytes. So a warp's coalesced access makes a few
// records, and not one for each lane.
#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>
#include <span>
#include <utility>

#include "emulator/device.h"
#include "emulator/lanes.h"
#include "emulator/races/clock.h"
#include "support/hash_map.h"

namespace warpsmith::emulator::races {

constexpr uint32_t kSectorBytes = 32;

using ByteMask = uint32_t;  // one bit for each byte of a sector
using SectorBytes = std::array<uint8_t, kSectorBytes>;

constexpr ByteMask byte_range(uint32_t first, uint32_t count) { return field(~0U, 0, count) << first; }

// What consecutive lanes of one instruction did to a sector: each at a higher address than the last, or all at one.
struct Record {
  ByteMask bytes;    // those for which it is still kept
  ByteMask touched;  // all that it had
  uint32_t cluster;
  Time time;
  uint32_t pc : 27;
  uint32_t first_lane : 5;
  uint16_t agent;
  uint8_t sharers : 6;  // lanes at each address
  bool writes : 1;
  bool strong : 1;
  uint8_t size_log2 : 3;  // of each lane's part
  bool device_scope : 1;
  bool mbarrier : 1;
  bool observed : 1;  // a strong write that a strong read has seen

  Mask lanes_at(uint32_t byte) const {
    return byte_range((first_lane + (std::popcount(field(touched, 0, byte)) >> size_log2)) % kLanes, sharers);
  }
  // Whether each byte is one lane's, and the same lane's in both.
  bool has_lanes_of(const Record& other) const {
    return touched == other.touched && first_lane == other.first_lane && size_log2 == other.size_log2 && sharers == 1 &&
           other.sharers == 1;
  }
};
static_assert(sizeof(Record) == 24);

// Most sectors of global memory only ever get one record, which needs no allocation.
//
// Records stay in the order in which they came. One that has lost all its bytes stays too, until its room is needed.
class Sector {
 public:
  void add(const Record& record) {
    if (count_ == capacity_) make_room();
    data()[count_++] = record;
    held_ |= record.bytes;
  }
  // Calls `update` on each record that has some of `bytes`, from the oldest. It may take bytes away.
  template <typename Update>
  [[gnu::always_inline]] void update(ByteMask bytes, Update update) {
    if ((held_ & bytes) == 0) return;
    Record* const records = data();
    for (uint32_t first = 0; first < count_; first += kLanes) {
      for (const uint32_t i : LanesOf(overlapping(records + first, std::min(count_ - first, kLanes), bytes))) {
        update(records[first + i]);
      }
    }
    while (count_ != 0 && records[count_ - 1].bytes == 0) --count_;
  }
  void clear() { count_ = held_ = 0; }

 private:
  // A branch on each record would often be mispredicted where accesses are scattered.
  static uint32_t overlapping(const Record* records, uint32_t count, ByteMask bytes) {
    uint32_t found = 0;
    for (uint32_t i = count; i-- != 0;) found = 2 * found + uint32_t{(records[i].bytes & bytes) != 0};
    return found;
  }

  Record* data() { return more_ ? more_.get() : &first_; }
  void make_room();

  ByteMask held_ = 0;  // no record has a byte outside these
  uint16_t count_ = 0;
  uint16_t capacity_ = 1;
  std::unique_ptr<Record[]> more_;
  Record first_;
};

// The shadow of a cluster's shared memory.
class SharedShadow {
 public:
  struct Entry {
    Sector sector;
    ByteMask written;
    uint32_t generation;
    SectorBytes flips;  // the bits that the last write flipped
  };

  void start(uint32_t blocks, uint32_t block_bytes);
  // Drops every record, though not the knowledge of which bytes were written. Each sector does so at its next visit.
  void forget_records() { ++generation_; }

  Entry& at(uint64_t address) {
    Entry& entry = entries_[address / kWindowBytes * block_sectors_ + address % kWindowBytes / kSectorBytes];
    if (std::exchange(entry.generation, generation_) != generation_) entry.sector.clear();
    return entry;
  }

 private:
  std::vector<Entry> entries_;
  uint32_t block_sectors_ = 0;
  uint32_t generation_ = 0;
};

// The shadow of global memory, which all host threads share. It has pages only where the launch has been.
class GlobalShadow {
 public:
  static constexpr uint32_t kPageSectors = 32;
  static constexpr uint64_t kPageBytes = uint64_t{kPageSectors} * kSectorBytes;

  struct Page {
    std::mutex mutex;
    std::array<Sector, kPageSectors> sectors;
    // The bits that the last write flipped. Made at the first write.
    std::unique_ptr<std::array<SectorBytes, kPageSectors>> flips;
  };

  // One host thread's way in.
  class Cursor {
   public:
    explicit Cursor(GlobalShadow& shadow) : shadow_(shadow) {}
    Page& page_at(uint64_t address);

   private:
    static constexpr uint32_t kRemembered = 64;

    GlobalShadow& shadow_;
    std::array<std::pair<uint64_t, std::atomic<Page*>*>, kRemembered> tables_{};
  };

 private:
  static constexpr uint32_t kTablePages = 512;

  struct Table {
    std::array<std::atomic<Page*>, kTablePages> pages{};
    ~Table();
  };

  std::mutex mutex_;
  HashMap<uint64_t, std::unique_ptr<Table>> tables_;
};

}  // namespace warpsmith::emulator::races
