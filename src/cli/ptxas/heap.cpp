// Each thread keeps its small blocks by size, and all share the pool of large ones.
#include "cli/ptxas/heap.h"

#include <algorithm>
#include <mutex>
#include <new>
#include <utility>

#include "cli/ptxas/pool.h"
#include "support/bytes.h"

namespace warpsmith::heap {
namespace {

constexpr size_t kRefillBytes = 32 << 10;

struct Small : Header {
  Small* next;  // while it is free
};

struct Cache {
  char* next;
  char* end;
  std::array<Small*, kLeastPooled / sizeof(Header)> free;
};

constinit thread_local Cache* own = nullptr;  // more than a few words here would take a mapping of their own
constinit Pool pool;
constinit std::mutex pool_mutex;

[[gnu::noinline]] void* allocate_large(size_t size) {
  const std::lock_guard lock(pool_mutex);
  Header* block = pool.take(align_up(std::min<size_t>(size, PTRDIFF_MAX) + sizeof(Header), sizeof(Header)));
  return block == nullptr ? nullptr : block + 1;
}

[[gnu::noinline]] void release_large(Header* block) {
  const std::lock_guard lock(pool_mutex);
  pool.give_back(block);
}

[[gnu::noinline]] bool make_cache() {
  void* place = allocate_large(std::max(sizeof(Cache), kLeastPooled));
  own = place == nullptr ? nullptr : new (place) Cache{};
  return own != nullptr;
}

Header* header_of(void* pointer) { return static_cast<Header*>(pointer) - 1; }

}  // namespace

void* allocate(size_t size) noexcept {
  if (size > kLeastPooled - 2 * sizeof(Header)) return allocate_large(size);
  const size_t bytes = align_up(std::max(size + sizeof(Header), sizeof(Small)), sizeof(Header));
  if (own == nullptr && !make_cache()) return nullptr;
  Cache& cache = *own;
  Small*& free = cache.free[bytes / sizeof(Header)];
  if (free != nullptr) return static_cast<Header*>(std::exchange(free, free->next)) + 1;
  if (static_cast<size_t>(cache.end - cache.next) < bytes) {
    auto* refill = static_cast<char*>(allocate_large(kRefillBytes));
    if (refill == nullptr) return nullptr;
    cache.next = refill;
    cache.end = refill + kRefillBytes;
  }
  return new (std::exchange(cache.next, cache.next + bytes)) Header{bytes} + 1;
}

void release(void* pointer) noexcept {
  if (pointer == nullptr) return;
  Header* block = header_of(pointer);
  if (block->bytes >= kLeastPooled) return release_large(block);
  if (own == nullptr && !make_cache()) return;
  auto* small = static_cast<Small*>(block);
  small->next = std::exchange(own->free[block->bytes / sizeof(Header)], small);
}

size_t capacity(void* pointer) noexcept { return header_of(pointer)->bytes - sizeof(Header); }

}  // namespace warpsmith::heap

// The array and nothrow forms call these.
[[gnu::flatten]] void* operator new(size_t size) {
  if (void* pointer = warpsmith::heap::allocate(size)) return pointer;
  throw std::bad_alloc();
}

void operator delete(void* pointer) noexcept { warpsmith::heap::release(pointer); }
void operator delete(void* pointer, size_t) noexcept { warpsmith::heap::release(pointer); }
