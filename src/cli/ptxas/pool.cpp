#include "cli/ptxas/pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <new>

#include "support/bytes.h"

namespace warpsmith::heap {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kLeastMapping = 16 * kHugePage;
constexpr size_t kMostBytes = size_t{1} << 38;

// Two bins to each power of two.
constexpr unsigned bin_of(size_t bytes) {
  const unsigned power = std::bit_width(bytes) - 1;
  return 2 * (power - std::countr_zero(kLeastPooled)) + (bytes >> (power - 1) & 1);
}

Header* at(Header* block, ptrdiff_t offset) {
  return reinterpret_cast<Header*>(reinterpret_cast<char*>(block) + offset);
}
Header* after(Header* block) { return at(block, static_cast<ptrdiff_t>(block->bytes)); }

}  // namespace

// Each mapping is as large as all before it, so that there are few seams. Only what is touched takes memory.
Pool::Free* Pool::map(size_t bytes) {
  bytes = align_up(std::max({bytes, mapped_, kLeastMapping}), kHugePage);
  void* mapping =
      mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  madvise(mapping, bytes + kHugePage, MADV_HUGEPAGE);
  mapped_ += bytes;
  auto* block = new (static_cast<char*>(mapping) + (-reinterpret_cast<uintptr_t>(mapping) & (kHugePage - 1)))
      Free{{.bytes = bytes, .is_last = 1}};
  list(block);
  return block;
}

void Pool::list(Header* block) {
  const unsigned bin = bin_of(block->bytes);
  auto* free = static_cast<Free*>(block);
  free->is_free = 1;
  free->next = bins_[bin];
  free->previous = nullptr;
  if (free->next != nullptr) free->next->previous = free;
  bins_[bin] = free;
  filled_ |= uint64_t{1} << bin;
  if (!block->is_last) after(block)->before = block->bytes;
}

void Pool::unlist(Header* block) {
  const unsigned bin = bin_of(block->bytes);
  auto* free = static_cast<Free*>(block);
  free->is_free = 0;
  (free->previous != nullptr ? free->previous->next : bins_[bin]) = free->next;
  if (free->next != nullptr) free->next->previous = free->previous;
  if (bins_[bin] == nullptr) filled_ &= ~(uint64_t{1} << bin);
}

Header* Pool::take(size_t bytes) {
  if (bytes > kMostBytes) return nullptr;
  const unsigned bin = bin_of(bytes);
  Header* block = bins_[bin];
  if (block == nullptr || block->bytes < bytes) {
    const uint64_t larger = filled_ & ~uint64_t{1} << bin;
    block = larger != 0 ? bins_[std::countr_zero(larger)] : map(bytes);
  }
  if (block == nullptr) return nullptr;
  unlist(block);
  if (block->bytes - bytes < kLeastPooled) return block;
  list(new (at(block, static_cast<ptrdiff_t>(bytes)))
           Free{{.bytes = block->bytes - bytes, .before = bytes, .is_last = block->is_last}});
  block->bytes = bytes;
  block->is_last = 0;
  return block;
}

void Pool::give_back(Header* block) {
  const auto join = [](Header* first, const Header* second) {
    first->bytes += second->bytes;
    first->is_last = second->is_last;
  };
  if (!block->is_last && after(block)->is_free) {
    unlist(after(block));
    join(block, after(block));
  }
  if (Header* earlier = at(block, -static_cast<ptrdiff_t>(block->before)); earlier->is_free) {
    unlist(earlier);
    join(earlier, block);
    block = earlier;
  }
  list(block);
}

}  // namespace warpsmith::heap
