// The points at which each physical register is taken. Private to this folder.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace warpsmith::codegen {

class RegisterMap {
 public:
  RegisterMap() = default;
  // With room for ranges that linger a little past the last point.
  RegisterMap(uint32_t points, uint32_t registers)
      : registers_(registers), words_(size_t{points / 64 + 3} * registers) {}

  uint32_t registers() const { return registers_; }

  // At least `end` if there is none before it.
  uint32_t first_taken(uint32_t reg, uint32_t start, uint32_t end) const {
    for (uint32_t word = start / 64; word * 64 < end; ++word) {
      const uint64_t taken = words_[size_t{word} * registers_ + reg] & bits(word, start, end);
      if (taken != 0) return word * 64 + std::countr_zero(taken);
    }
    return end;
  }
  bool is_free(uint32_t reg, uint32_t start, uint32_t end) const { return first_taken(reg, start, end) >= end; }

  // The first register from `reg` that is free at the beginning of a range. One row holds all that this looks at.
  uint32_t next_candidate(uint32_t reg, uint32_t stride, uint32_t start, uint32_t end) const {
    const uint64_t* row = &words_[size_t{start / 64} * registers_];
    const uint64_t wanted = bits(start / 64, start, end);
    while (reg < registers_ && (row[reg] & wanted) != 0) reg += stride;
    return reg;
  }

  void take(uint32_t reg, uint32_t start, uint32_t end) {
    for (uint32_t word = start / 64; word * 64 < end; ++word)
      words_[size_t{word} * registers_ + reg] |= bits(word, start, end);
  }

 private:
  static uint64_t bits(uint32_t word, uint32_t start, uint32_t end) {
    const uint64_t from = start > word * 64 ? ~uint64_t{0} << start % 64 : ~uint64_t{0};
    return end < (word + 1) * 64 ? from & ~(~uint64_t{0} << end % 64) : from;
  }

  uint32_t registers_ = 0;
  std::vector<uint64_t> words_;  // 64 points of every register, then the next 64
};

}  // namespace warpsmith::codegen
