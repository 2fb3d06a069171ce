// Gathers the accesses of one instruction into a few pieces, each of which becomes one Record.
#pragma once

#include <cstring>

#include "emulator/observer.h"
#include "emulator/races/shadow.h"

namespace warpsmith::emulator::races {

// Consecutive lanes in one sector: each at a higher address than the last, or all at one.
struct Piece {
  uint64_t address;  // of the sector
  ByteMask bytes;
  Space space;
  uint8_t first_lane;
  uint8_t lanes;
  uint8_t lane_bytes;
  bool broadcast;
  const uint8_t* memory;  // for a store: where the first of `bytes` is
  SectorBytes old;        // for a store

  // Takes in the next lane's bytes of the same sector, if they continue the pattern.
  bool extend(ByteMask more, bool may_share) {
    const bool ascends = !broadcast && bytes < (more & -more);
    if (!ascends && !(may_share && bytes == more)) return false;
    broadcast = !ascends;
    bytes |= more;
    ++lanes;
    return true;
  }

  // Each sets the part of `flips` that is in `bytes`: to the bits that the store has changed, or to all ones.
  void note_flips(SectorBytes& flips) const;
  void note_all_flipped(SectorBytes& flips) const;
};

template <typename Function>
void for_each_sector(uint64_t address, uint64_t size, Function function) {
  for (const uint64_t end = address + size; address < end;) {
    const uint32_t first = address % kSectorBytes;
    const auto count = static_cast<uint32_t>(std::min<uint64_t>(kSectorBytes - first, end - address));
    function(address - first, first, count);
    address += count;
  }
}

// Those of one Use.
class Pieces {
 public:
  void clear() { count_ = 0; }
  std::span<const Piece> all() const { return {pieces_.data(), count_}; }

  // `stores`: the instruction itself is about to change the bytes. Unless `atomic`, lanes that store to one address
  // stay apart until merge_equal_stores().
  void add(const Access& access, bool stores, bool atomic) {
    const uint32_t first = access.address % kSectorBytes;
    if (access.size == 0 || access.size > kSectorBytes - first) return add_by_sector(access, stores, atomic);
    const uint64_t sector = access.address - first;
    const ByteMask bytes = byte_range(first, access.size);
    Piece* piece = count_ != 0 ? &pieces_[count_ - 1] : nullptr;
    const bool follows = piece != nullptr && piece->address == sector && piece->space == access.space &&
                         piece->lane_bytes == access.size && piece->first_lane + piece->lanes == access.lane;
    if (!follows || !piece->extend(bytes, !stores || atomic)) {
      piece = &append(sector, bytes, access.space, access.lane, access.size);
      piece->memory = access.bytes;
    }
    if (stores && !piece->broadcast) copy(&piece->old[first], access.bytes, access.size);
  }
  void add(const Loads& loads);

  // After the instruction has run.
  void merge_equal_stores();

 private:
  void add_by_sector(const Access& access, bool stores, bool atomic);

  // It sets each field in place. A copy of a whole Piece would stall on the narrow stores that had just made it.
  Piece& append(uint64_t sector, ByteMask bytes, Space space, uint8_t lane, uint8_t lane_bytes) {
    if (count_ == pieces_.size()) pieces_.emplace_back();
    Piece& piece = pieces_[count_++];
    piece.address = sector;
    piece.bytes = bytes;
    piece.space = space;
    piece.first_lane = lane;
    piece.lanes = 1;
    piece.lane_bytes = lane_bytes;
    piece.broadcast = false;
    return piece;
  }
  static void copy(uint8_t* to, const uint8_t* from, uint32_t count) {
    count == 4 ? std::memcpy(to, from, 4) : std::memcpy(to, from, count);  // a constant size is one move
  }

  std::vector<Piece> pieces_;
  size_t count_ = 0;
};

}  // namespace warpsmith::emulator::races
