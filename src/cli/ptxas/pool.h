// Large blocks of memory, cut from huge pages where the system grants them. A freed block joins its free neighbours,
// so that any size can reuse it: clearing fresh pages costs more than most passes do.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace warpsmith::heap {

// Comes before each block, since the standard library does not always tell operator delete a size.
struct alignas(std::max_align_t) Header {
  size_t bytes;        // with the header
  size_t before : 62;  // the bytes of the block that ends here; 0 if none does
  size_t is_free : 1;
  size_t is_last : 1;  // of its mapping
};

constexpr size_t kLeastPooled = 1024;

// Not for two threads at once.
class Pool {
 public:
  // At least kLeastPooled, and a multiple of the header's size. Null if there is no more.
  Header* take(size_t bytes);
  void give_back(Header* block);

 private:
  struct Free : Header {
    Free *next, *previous;
  };

  Free* map(size_t bytes);
  void list(Header* block);
  void unlist(Header* block);

  std::array<Free*, 64> bins_{};
  uint64_t filled_ = 0;  // a bit for each bin
  size_t mapped_ = 0;
};

}  // namespace warpsmith::heap
