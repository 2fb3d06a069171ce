// Asynchronous copies. Addresses are checked at once, but no byte moves until something waits for the copy.
#include <cstring>

#include "emulator/mbarrier.h"
#include "emulator/tensor_map.h"

namespace warpsmith::emulator {
namespace {

constexpr uint32_t kBulkUnit = 16;
constexpr uint32_t kBoxAlignment = 128;

struct Move {
  uint8_t* to;
  const uint8_t* from;
  uint32_t bytes;
};

void reduce(const Reduction& reduction, const Move& move) {
  Bytes operand(move.from, move.from + move.bytes);
  reduction.apply(move.to, operand.data(), operand.size());
}

Handler ldgsts(Decoder& d) {
  ignore_cache_modifiers(d);
  d.ignore({"BYPASS"});
  const uint32_t bytes = take_size(d).bytes;
  const uint32_t zeros_mask = d.take("ZFILL") ? bytes - 1 : 0;
  const Address to(d, Space::Shared);
  const Address from(d, Space::Global);
  return [=, wanted = d.optional_predicate(kTrue)](Warp& warp, Mask lanes) {
    const auto destinations = to.all(warp), sources = from.all(warp);
    if (warp.observer != nullptr) warp.observer->copy_from(sources);
    std::vector<Move> moves;
    moves.reserve(std::popcount(lanes));
    for (const uint32_t lane : LanesOf(lanes)) {
      const uint32_t zeros = contains(wanted.mask(warp), lane) ? sources[lane] & zeros_mask : bytes;
      moves.push_back({locate(warp, lane, Space::Shared, destinations[lane], bytes, bytes, Use::Write),
                       zeros == bytes
                           ? nullptr
                           : locate(warp, lane, Space::Global, sources[lane] - zeros, bytes - zeros, bytes, Use::Read),
                       bytes - zeros});
    }
    warp.copies.push([bytes, moves = std::move(moves)] {
      for (const Move& move : moves) std::fill(std::copy_n(move.from, move.bytes, move.to), move.to + bytes, 0);
    });
  };
}

template <Deferred Warp::*Queue>
Handler commit(Decoder& d) {
  return [control = d.instruction.control](Warp& warp, Mask) {
    warp.commit(control.write_scoreboard, warp.*Queue);
    if (control.read_scoreboard != control.write_scoreboard) warp.commit(control.read_scoreboard, warp.*Queue);
  };
}

Handler depbar(Decoder& d) {
  const bool counts = d.take("LE");
  const uint32_t scoreboard = counts ? d.operand(isa::Kind::Scoreboard).value : isa::kScoreboards;
  const uint32_t left = counts ? d.immediate() : 0;
  return [=, drained = d.optional_immediate(0)](Warp& warp, Mask) {
    if (scoreboard < isa::kScoreboards) warp.wait_for_commits(scoreboard, left);
    for (const uint32_t each : LanesOf(drained & warp.counting)) warp.wait_for_commits(each, 0);
  };
}

Handler arrives(Decoder& d) {
  d.ignore({"LDGSTSBAR", "64"});
  const bool plain = !d.device.target.features.transactions;
  const bool transaction = !plain && d.require({"ARVCNT", "TRANSCNT"}) == 1;
  return [=, address = Address(d, Space::Shared)](Warp& warp, Mask lanes) {
    const auto addresses = address.all(warp);
    for (const uint32_t lane : LanesOf(lanes)) {
      const Mbarrier barrier(warp, lane, addresses[lane], Space::Shared);
      barrier.defer([=, &warp, end = warp.copies.issued()] {
        warp.copies.finish(end);
        plain ? void(barrier.arrive_plainly()) : barrier.update(transaction ? 0 : 1, transaction ? ~0U : 0);
      });
    }
  };
}

// STAS and REDAS. The address's second register names the mbarrier.
Handler store_async(Decoder& d) {
  d.ignore({"32"});
  const Reduction reduction = take_reduction(d);
  const Address address(d, Space::Cluster);
  return [=, data = d.input(reduction.bytes / 4)](Warp& warp, Mask lanes) {
    const auto addresses = address.all(warp);
    const uint32_t bytes = reduction.bytes;
    const uint32_t offset = address.offset();
    for (const uint32_t lane : LanesOf(lanes)) {
      const uint64_t registers = addresses[lane] - address.offset();
      uint8_t* to = locate(warp, lane, Space::Cluster, low_word(registers) + offset, bytes, bytes, Use::Write);
      Mbarrier(warp, lane, high_word(registers))
          .defer(bytes, [=, value = value_of(warp, lane, data, bytes / 4)]() mutable {
            reduction.apply(to, value.data(), bytes);
          });
    }
  };
}

void ignore_policy(Decoder& d) {
  if (!d.done()) d.operand(isa::Kind::Mem);
}

// Calls deliver(address, mbarrier's address) for each block that a copy goes to.
template <typename Deliver>
void for_each_receiver(uint32_t address, uint32_t barrier, std::optional<uint32_t> blocks, Deliver deliver) {
  if (!blocks) return deliver(address, barrier);
  for (const uint32_t rank : LanesOf(*blocks)) {
    deliver(rank * kWindowBytes + address % kWindowBytes, rank * kWindowBytes + barrier % kWindowBytes);
  }
}

// UBLKCP and UBLKRED. The last register holds a mask of blocks above the size.
Handler bulk_copy(Decoder& d) {
  const bool to_global = d.require({"S", "G"}) == 1;
  const bool from_global = d.require({"S", "G"}) == 1;
  const bool multicast = d.take("MULTICAST");
  const Reduction reduction = take_reduction(d);
  d.ignore({"STRONG", "SM", "GPU", "SYS"});
  const Input to = take_uniform_block(d, 2), from = take_uniform_block(d, from_global ? 2 : 1), size = d.input();
  ignore_policy(d);
  return [=](Warp& warp, Mask lanes) {
    const uint32_t lane = first_lane(lanes);
    const uint32_t bytes = field(size.uniform(warp), 0, 16) * kBulkUnit;
    if (bytes == 0) return;
    const uint8_t* source =
        from_global ? locate(warp, lane, Space::Global, from.uniform_pair(warp), bytes, kBulkUnit, Use::Read)
                    : locate(warp, lane, Space::Shared, from.uniform(warp), bytes, kBulkUnit, Use::Read);
    const auto effect = [&](Space space, uint64_t address) {
      const Move move{locate(warp, lane, space, address, bytes, kBulkUnit, Use::Write), source, bytes};
      return [=] {
        if (reduction.operation != Reduction::Operation::Exchange) return reduce(reduction, move);
        std::memmove(move.to, move.from, move.bytes);
      };
    };
    if (to_global) return warp.bulk_stores.push(effect(Space::Global, to.uniform_pair(warp)));
    const std::optional<uint32_t> blocks = multicast ? std::optional(size.uniform(warp) >> 16) : std::nullopt;
    for_each_receiver(to.uniform(warp), to.uniform(warp, 1), blocks, [&](uint32_t address, uint32_t barrier) {
      Mbarrier(warp, lane, barrier).defer(bytes, effect(Space::Cluster, address));
    });
  };
}

// The operands of a tensor copy: a block of a shared address, maybe an mbarrier's, and coordinates; then the map.
struct Tile {
  uint32_t dimensions;
  bool im2col;
  uint32_t addresses;
  Input block;
  Input map_address;

  Tile(Decoder& d, uint32_t addresses)
      : dimensions(1 + d.require({"1D", "2D", "3D", "4D", "5D"})),
        im2col(d.take("IM2COL")),
        addresses(addresses),
        block(take_uniform_block(d, addresses + dimensions)),
        map_address(take_uniform_block(d, 2)) {}

  TensorMap map(Warp& warp, uint32_t lane) const {
    const TensorMap map(
        locate_unobserved(warp, lane, Space::Global, map_address.uniform_pair(warp), TensorMap::kBytes, 64, Use::Read));
    if (map.dimensions() != dimensions) fault("the tensor map has {} dimensions", map.dimensions());
    return map;
  }

  std::vector<TensorMap::Piece> pieces(Warp& warp, uint32_t lane, const TensorMap& map, uint32_t shared,
                                       uint32_t offsets) const {
    if (shared % kBoxAlignment != 0) misaligned(warp, lane, Space::Cluster, shared, kBoxAlignment);
    TensorMap::Point start{};
    for (uint32_t i = 0; i < dimensions; ++i) start[i] = static_cast<int32_t>(block.uniform(warp, addresses + i));
    return map.pieces(shared, start, im2col ? std::optional(offsets) : std::nullopt);
  }
};

// The last register holds a mask of blocks above im2col's offsets.
Handler tensor_load(Decoder& d) {
  const bool multicast = d.take("MULTICAST");
  const Tile tile(d, 2);
  const Input extra = d.next_is(isa::Kind::UR) ? d.input() : Input{};
  ignore_policy(d);
  return [=](Warp& warp, Mask lanes) {
    const uint32_t lane = first_lane(lanes);
    const TensorMap map = tile.map(warp, lane);
    const std::optional<uint32_t> blocks = multicast ? std::optional(extra.uniform(warp) >> 16) : std::nullopt;
    for_each_receiver(
        tile.block.uniform(warp), tile.block.uniform(warp, 1), blocks, [&](uint32_t address, uint32_t barrier) {
          std::vector<Move> moves;
          for (const auto& [shared, inside, global] :
               tile.pieces(warp, lane, map, address, field(extra.uniform(warp), 0, 16))) {
            moves.push_back(
                {locate(warp, lane, Space::Cluster, shared, kBulkUnit, kBulkUnit, Use::Write),
                 inside != 0 ? locate(warp, lane, Space::Global, global, inside, kBulkUnit, Use::Read) : nullptr,
                 inside});
          }
          const uint32_t bytes = kBulkUnit * moves.size();
          Mbarrier(warp, lane, barrier).defer(bytes, [map, moves = std::move(moves)] {
            for (const Move& move : moves) map.load(move.to, move.from, move.bytes);
          });
        });
  };
}

// Like the GPU, this writes all 16 bytes of a piece that starts inside a row and ends outside.
Handler tensor_store(Decoder& d) {
  const Reduction::Operation operation = take_operation(d);
  const Tile tile(d, 1);
  ignore_policy(d);
  return [=](Warp& warp, Mask lanes) {
    const uint32_t lane = first_lane(lanes);
    const TensorMap map = tile.map(warp, lane);
    std::vector<Move> moves;
    for (const auto& [shared, inside, global] : tile.pieces(warp, lane, map, tile.block.uniform(warp), 0)) {
      if (inside == 0) continue;
      moves.push_back({locate(warp, lane, Space::Global, global, kBulkUnit, kBulkUnit, Use::Write),
                       locate(warp, lane, Space::Shared, shared, kBulkUnit, kBulkUnit, Use::Read), kBulkUnit});
    }
    warp.bulk_stores.push([reduction = map.reduction(operation), moves = std::move(moves)] {
      for (const Move& move : moves) reduce(reduction, move);
    });
  };
}

constexpr auto kSemantics = std::to_array<Semantics>({
    {"LDGSTS", ldgsts},
    {"LDGDEPBAR", commit<&Warp::copies>},
    {"UTMACMDFLUSH", commit<&Warp::bulk_stores>},
    {"DEPBAR", depbar},
    {"ARRIVES", arrives},
    {"STAS REDAS", store_async},
    {"UBLKCP UBLKRED", bulk_copy},
    {"UTMALDG", tensor_load},
    {"UTMASTG UTMAREDG", tensor_store},
});

}  // namespace

std::span<const Semantics> copy_semantics() { return kSemantics; }

}  // namespace warpsmith::emulator
