#include "emulator/races/pieces.h"

namespace warpsmith::emulator::races {
namespace {

// Calls `function` with the offset of each part of `bytes`, and a zero of a type that has the part's size.
template <typename Function>
void for_each_part(ByteMask bytes, Function function) {
  constexpr ByteMask kWordStarts = 0x11111111;
  if (bytes == ~ByteMask{0}) {
    for (uint32_t at = 0; at < kSectorBytes; at += sizeof(uint64_t)) function(at, uint64_t{});
  } else if ((bytes & kWordStarts) * 0xf == bytes) {
    for (const uint32_t at : LanesOf(bytes & kWordStarts)) function(at, uint32_t{});
  } else {
    for (const uint32_t at : LanesOf(bytes)) function(at, uint8_t{});
  }
}

}  // namespace

void Piece::note_flips(SectorBytes& flips) const {
  for_each_part(bytes, [&, first = std::countr_zero(bytes)](uint32_t at, auto before) {
    auto after = before;
    std::memcpy(&before, &old[at], sizeof before);
    std::memcpy(&after, memory + (at - first), sizeof after);
    after ^= before;
    std::memcpy(&flips[at], &after, sizeof after);
  });
}

void Piece::note_all_flipped(SectorBytes& flips) const {
  for_each_part(bytes, [&](uint32_t at, auto part) { std::memset(&flips[at], 0xff, sizeof part); });
}

void Pieces::add_by_sector(const Access& access, bool stores, bool atomic) {
  for_each_sector(access.address, access.size, [&](uint64_t sector, uint32_t first, uint32_t count) {
    const uint64_t address = sector + first;
    add({address, access.bytes + (address - access.address), count, access.lane, access.space, access.use}, stores,
        atomic);
  });
}

// No lane's part crosses a sector, since it is aligned.
void Pieces::add(const Loads& loads) {
  const ByteMask lowest = byte_range(0, loads.size);
  Piece* piece = nullptr;
  for (const uint32_t lane : LanesOf(loads.lanes)) {
    const uint32_t first = loads.addresses[lane] % kSectorBytes;
    const uint64_t sector = loads.addresses[lane] - first;
    const bool follows = piece != nullptr && piece->address == sector && piece->first_lane + piece->lanes == lane;
    if (!follows || !piece->extend(lowest << first, true)) {
      piece = &append(sector, lowest << first, loads.space, lane, loads.size);
    }
  }
}

// Lanes store in turn, so one whose old value is the final one has stored the same as the lane before it.
void Pieces::merge_equal_stores() {
  if (count_ == 0) return;
  Piece* last = pieces_.data();
  for (const Piece& piece : all().subspan(1)) {
    if (piece.lanes == 1 && piece.address == last->address && piece.bytes == last->bytes &&
        piece.first_lane == last->first_lane + last->lanes && piece.space == last->space &&
        std::memcmp(&piece.old[std::countr_zero(piece.bytes)], piece.memory, piece.lane_bytes) == 0) {
      last->broadcast = true;
      ++last->lanes;
    } else if (++last != &piece) {
      *last = piece;
    }
  }
  count_ = last + 1 - pieces_.data();
}

}  // namespace warpsmith::emulator::races
