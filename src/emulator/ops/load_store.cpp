// Loads and stores in every space, and the fences and cache hints around them.
#include <atomic>
#include <cstring>

#include "emulator/memory.h"

namespace warpsmith::emulator {
namespace {

// The letter after LD or ST.
Space space_in_name(const Decoder& d) {
  const char letter = d.name().size() > 2 ? d.name()[2] : ' ';
  return letter == 'G' ? Space::Global : letter == 'S' ? Space::Shared : letter == 'L' ? Space::Local : Space::Generic;
}

// Calls make with the size as a constant, so that copying it is one move.
template <typename Make>
Handler for_size(uint32_t bytes, Make make) {
  switch (bytes) {
    case 1: return make(std::integral_constant<uint32_t, 1>());
    case 2: return make(std::integral_constant<uint32_t, 2>());
    case 4: return make(std::integral_constant<uint32_t, 4>());
    case 8: return make(std::integral_constant<uint32_t, 8>());
    default: return make(std::integral_constant<uint32_t, 16>());
  }
}

// Loads each lane's value from source(lane), which may be null for zeros.
template <uint32_t Size, typename Source>
void gather(Warp& warp, Mask lanes, Output out, bool is_signed, Source source) {
  constexpr uint32_t kWords = (Size + 3) / 4;
  std::array<Row, kWords> rows{};
  for (const uint32_t lane : LanesOf(lanes)) {
    Words<kWords> value{};
    if (const uint8_t* bytes = source(lane)) std::memcpy(value.data(), bytes, Size);
    if (Size < 4) value[0] = extend(value[0], 8 * Size, is_signed);
    for (uint32_t i = 0; i < kWords; ++i) rows[i][lane] = value[i];
  }
  for (uint32_t i = 0; i < kWords; ++i) out.word(i).write(warp, lanes, rows[i]);
}

Handler load(Decoder& d) {
  ignore_cache_modifiers(d);
  const Space space = space_in_name(d);
  const DataSize size = take_size(d);
  const Output out = d.output(size.words());
  const Address address(d, space);
  const Predicate wanted = d.optional_predicate(kTrue);
  return for_size(size.bytes, [&](auto bytes) -> Handler {
    return [=](Warp& warp, Mask lanes) {
      const auto addresses = address.all(warp);
      const Mask reading = wanted.mask(warp);
      if (warp.observer != nullptr && (space == Space::Global || space == Space::Shared)) {
        const auto sources = locate_loads(warp, lanes & reading, space, addresses, bytes);
        return gather<bytes>(warp, lanes, out, size.is_signed, [&](uint32_t lane) { return sources[lane]; });
      }
      gather<bytes>(warp, lanes, out, size.is_signed, [&](uint32_t lane) {
        return contains(reading, lane) ? locate(warp, lane, space, addresses[lane], bytes, bytes, Use::Read) : nullptr;
      });
    };
  });
}

Handler store(Decoder& d) {
  ignore_cache_modifiers(d);
  const Space space = space_in_name(d);
  const DataSize size = take_size(d);
  const Address address(d, space);
  const Input data = d.input(size.words());
  return for_size(size.bytes, [&](auto bytes) -> Handler {
    return [=](Warp& warp, Mask lanes) {
      const auto addresses = address.all(warp);
      for (const uint32_t lane : LanesOf(lanes)) {
        Words<(bytes + 3) / 4> value;
        for (uint32_t i = 0; i < value.size(); ++i) value[i] = data.row(warp, i)[lane];
        std::memcpy(locate(warp, lane, space, addresses[lane], bytes, bytes, Use::Write), value.data(), bytes);
      }
    };
  });
}

Handler load_constant(Decoder& d) {
  const DataSize size = take_size(d);
  const Output out = d.output(size.words());
  const isa::Operand place = d.operand(isa::Kind::Const);
  const Input index =
      place.ureg != isa::kAbsent ? d.registers(isa::Kind::UR, place.ureg, 1) : d.registers(isa::Kind::R, place.reg, 1);
  const ByteView bank = d.device.bank(place.bank);
  return for_size(size.bytes, [&](auto bytes) -> Handler {
    return [=](Warp& warp, Mask lanes) {
      const auto source = [&](uint32_t lane) {
        const uint32_t offset = index.row(warp)[lane] + place.value;
        if (offset % bytes != 0)
          fault(lane, "misaligned: c[{}][{:#x}] is not a multiple of {}", place.bank, offset, +bytes);
        if (uint64_t{offset} + bytes > bank.size()) {
          fault(lane, "out of bounds: c[{}][{:#x}] is past the {} bytes of the bank", place.bank, offset, bank.size());
        }
        return &bank[offset];
      };
      if (index.stride != 0) return gather<bytes>(warp, lanes, out, size.is_signed, source);
      Words<4> value{};
      std::memcpy(value.data(), source(first_lane(lanes)), bytes);
      if (bytes < 4) value[0] = extend(value[0], 8 * bytes, size.is_signed);
      for (uint32_t i = 0; i < size.words(); ++i) out.word(i).write(warp, lanes, broadcast(value[i]));
    };
  });
}

// An 8x8 matrix of halves: lane 4r + c holds words c of row r.
Row transposed(const Row& matrix) {
  const auto element = [&](uint32_t row, uint32_t column) {
    return field(matrix[4 * row + column / 2], column % 2 * 16, 16);
  };
  Row result;
  for (uint32_t lane = 0; lane < kLanes; ++lane) {
    result[lane] = element(lane % 4 * 2, lane / 4) | element(lane % 4 * 2 + 1, lane / 4) << 16;
  }
  return result;
}

constexpr uint32_t kMatrixRowBytes = 16;

struct Matrices {
  bool transpose;
  uint32_t count;
};

Matrices take_matrices(Decoder& d) {
  d.require({"16"});
  return {d.require({"M88", "MT88"}) == 1, 1U << d.choose({"1", "2", "4"}, 0)};
}

// Lane 8m + r gives the address of row r of matrix m.
Handler ldsm(Decoder& d) {
  const Matrices matrices = take_matrices(d);
  const Output out = d.output(matrices.count);
  const Address address(d, Space::Shared);
  return [=](Warp& warp, Mask lanes) {
    if (!warp.converged(lanes)) return;
    const auto addresses = address.all(warp);
    for (uint32_t m = 0; m < matrices.count; ++m) {
      Row matrix;
      for (uint32_t lane = 8 * m; lane < 8 * m + 8; ++lane) {
        const uint8_t* row =
            locate(warp, lane, Space::Shared, addresses[lane], kMatrixRowBytes, kMatrixRowBytes, Use::Read);
        std::memcpy(&matrix[size_t{lane} % 8 * 4], row, kMatrixRowBytes);
      }
      out.word(m).write(warp, lanes, matrices.transpose ? transposed(matrix) : matrix);
    }
  };
}

Handler stsm(Decoder& d) {
  const Matrices matrices = take_matrices(d);
  const Address address(d, Space::Shared);
  const Input data = d.input(matrices.count);
  return [=](Warp& warp, Mask lanes) {
    if (!warp.converged(lanes)) return;
    const auto addresses = address.all(warp);
    for (uint32_t m = 0; m < matrices.count; ++m) {
      const Row matrix = matrices.transpose ? transposed(data.row(warp, m)) : data.row(warp, m);
      for (uint32_t lane = 8 * m; lane < 8 * m + 8; ++lane) {
        uint8_t* row = locate(warp, lane, Space::Shared, addresses[lane], kMatrixRowBytes, kMatrixRowBytes, Use::Write);
        std::memcpy(row, &matrix[size_t{lane} % 8 * 4], kMatrixRowBytes);
      }
    }
  };
}

Handler movm(Decoder& d) {
  d.require({"16"});
  d.require({"MT88"});
  const Output out = d.output();
  return [out, matrix = d.input()](Warp& warp, Mask lanes) {
    if (warp.converged(lanes)) out.write(warp, lanes, transposed(matrix.row(warp)));
  };
}

Handler qspc(Decoder& d) {
  d.require({"E"});
  const Space asked =
      std::array{Space::Global, Space::Local, Space::Shared, Space::Cluster}[d.require({"G", "L", "S", "D"})];
  const Output out = d.predicate_output();
  if (d.output().used()) d.refuse_operand();
  return [=, address = Address(d, Space::Generic)](Warp& warp, Mask lanes) {
    const auto addresses = address.all(warp);
    Mask inside = 0;
    for (const uint32_t lane : LanesOf(lanes)) {
      const Space space = space_of(warp, addresses[lane]);
      if (space == asked || (space == Space::Shared && asked == Space::Cluster)) inside |= lane_bit(lane);
    }
    out.write_predicate(warp, lanes, inside);
  };
}

Handler membar(Decoder& d) {
  d.ignore({"SC", "ALL", "CTA", "SM", "GPU", "SYS", "VC"});
  return [](Warp&, Mask) { std::atomic_thread_fence(std::memory_order_seq_cst); };
}

constexpr auto kSemantics = std::to_array<Semantics>({
    {"LD LDG LDS LDL", load},
    {"ST STG STS STL", store},
    {"LDC ULDC", load_constant},
    {"LDSM", ldsm},
    {"STSM", stsm},
    {"MOVM", movm},
    {"QSPC", qspc},
    {"MEMBAR", membar},
    {"CCTL CCTLL ERRBAR CGAERRBAR FENCE UTMACCTL UTMAPF UBLKPF", no_effect},
});

}  // namespace

std::span<const Semantics> memory_semantics() { return kSemantics; }

}  // namespace warpsmith::emulator
