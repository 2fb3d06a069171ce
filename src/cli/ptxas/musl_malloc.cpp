// The C++ runtime calls malloc as it starts, and musl's own would first set up three mappings.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "cli/ptxas/heap.h"

namespace heap = warpsmith::heap;

extern "C" {

void* malloc(size_t size) noexcept { return heap::allocate(size); }
void free(void* ptr) noexcept { heap::release(ptr); }

void* calloc(size_t nmemb, size_t size) noexcept {
  size_t bytes = 0;
  void* block = __builtin_mul_overflow(nmemb, size, &bytes) ? nullptr : heap::allocate(bytes);
  return block == nullptr ? nullptr : std::memset(block, 0, bytes);
}

void* realloc(void* ptr, size_t size) noexcept {
  void* block = heap::allocate(size);
  if (block == nullptr || ptr == nullptr) return block;
  std::memcpy(block, ptr, std::min(size, heap::capacity(ptr)));
  heap::release(ptr);
  return block;
}

// Nothing here asks for more.
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return alignment <= alignof(std::max_align_t) ? heap::allocate(size) : nullptr;
}
}
