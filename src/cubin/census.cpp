#include "cubin/census.h"

#include "cubin/stream.h"

namespace warpsmith::cubin {
namespace {

// The low nine bits, which all of an operation's forms share.
enum Major : uint32_t {
  Nop = 0x118,
  CallAbsolute = 0x143,
  CallRelative = 0x144,
  Bssy = 0x145,
  Exit = 0x14d,
  Ldc = 0x182,
  Usetmaxreg = 0x1c8,
  Hgmma = 0x1f0,
  Igmma,
  Bgmma,
  Qgmma,
};

constexpr uint64_t kAddressBank = 4;

uint32_t major_of(const isa::Word& word) { return word.low & 0x1ff; }

constexpr isa::Word kSelfBranch{0xfffffffc00fc7947, 0x000fc0000383ffff};
constexpr isa::Word kNop{0x0000000000007918, 0x000fc00000000000};

}  // namespace

Census::Census(std::span<const isa::Word> code) {
  uint32_t offset = 0;
  for (const isa::Word& word : code) {
    switch (major_of(word)) {
      case Exit: exits.push_back(offset); break;
      case CallAbsolute: absolute_calls.push_back(offset); [[fallthrough]];
      case CallRelative:
      case Bssy: nests = true; break;
      case Ldc:
        if ((word.low >> 54 & 31) != kAddressBank) break;
        address_slots.push_back(word.low >> 38 & 0xffff);
        indexes_addresses |= (word.low >> 24 & 0xff) != isa::kRZ;
        break;
      case Usetmaxreg: sets_register_limit = true; break;
      case Hgmma:
      case Igmma:
      case Bgmma:
      case Qgmma: uses_warpgroup_mma = true; break;
      default: break;
    }
    offset += isa::kInstructionBytes;
  }
}

Bytes trailer(std::span<const isa::Word> code) {
  Bytes out;
  if (!code.empty() && code.size_bytes() % kCodeAlignment == 0 && major_of(code.back()) == Nop) return out;
  const size_t end = align_up(code.size_bytes() + sizeof kSelfBranch, kCodeAlignment) + kCodeAlignment;
  out.reserve(end - code.size_bytes());
  put<isa::Word>(out, kSelfBranch);
  while (code.size_bytes() + out.size() < end) put<isa::Word>(out, kNop);
  return out;
}

}  // namespace warpsmith::cubin
