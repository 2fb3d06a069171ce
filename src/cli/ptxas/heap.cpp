// operator new for a process that lives a millisecond, where first touching memory costs more than using it: a fault
// on a 4 KiB page takes 1.5 us, and one on a 2 MiB page 40 us. Each thread keeps its small blocks by size, and all
// share the pool of large ones.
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

constinit thread_local Cache cache{};
constinit Pool pool;
constinit std::mutex pool_mutex;

[[gnu::noinline]] Header* take_large(size_t size) {
  const std::lock_guard lock(pool_mutex);
  return pool.take(align_up(std::min<size_t>(size, PTRDIFF_MAX) + sizeof(Header), sizeof(Header)));
}

[[gnu::noinline]] void give_back_large(Header* block) {
  const std::lock_guard lock(pool_mutex);
  pool.give_back(block);
}

Header* take(size_t size) {
  if (size > kLeastPooled - 2 * sizeof(Header)) return take_large(size);
  const size_t bytes = align_up(std::max(size + sizeof(Header), sizeof(Small)), sizeof(Header));
  Small*& free = cache.free[bytes / sizeof(Header)];
  if (free != nullptr) return std::exchange(free, free->next);
  if (static_cast<size_t>(cache.end - cache.next) < bytes) {
    cache.next = reinterpret_cast<char*>(take_large(kRefillBytes) + 1);
    cache.end = cache.next + kRefillBytes;
  }
  return new (std::exchange(cache.next, cache.next + bytes)) Header{bytes};
}

void give_back(Header* block) {
  if (block->bytes >= kLeastPooled) return give_back_large(block);
  auto* small = static_cast<Small*>(block);
  small->next = std::exchange(cache.free[block->bytes / sizeof(Header)], small);
}

}  // namespace
}  // namespace warpsmith::heap

// The array and nothrow forms call these.
void* operator new(size_t size) { return warpsmith::heap::take(size) + 1; }

void operator delete(void* pointer) noexcept {
  if (pointer != nullptr) warpsmith::heap::give_back(static_cast<warpsmith::heap::Header*>(pointer) - 1);
}

void operator delete(void* pointer, size_t) noexcept { operator delete(pointer); }
