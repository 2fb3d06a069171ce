#include "cli/ptxas/heap.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <span>
#include <thread>
#include <vector>

#include "cli/ptxas/pool.h"

namespace warpsmith::heap {
namespace {

struct Filled {
  std::span<unsigned char> bytes;
  unsigned char mark;
};

void check_and_release(const Filled& block) {
  EXPECT_EQ(std::ranges::count(block.bytes, block.mark), block.bytes.size());
  release(block.bytes.data());
}

// Gives the blocks that it has not released.
std::vector<Filled> churn(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Filled> held;
  for (int step = 0; step < 3000; ++step) {
    if (!held.empty() && random() % 5 < 2) {
      std::swap(held[random() % held.size()], held.back());
      check_and_release(held.back());
      held.pop_back();
      continue;
    }
    const size_t size = random() % (size_t{2} << random() % 14);
    void* pointer = allocate(size);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(pointer) % alignof(std::max_align_t), 0);
    EXPECT_GE(capacity(pointer), size);
    held.push_back({{static_cast<unsigned char*>(pointer), size}, static_cast<unsigned char>(random())});
    std::memset(pointer, held.back().mark, size);
  }
  return held;
}

TEST(Heap, BlocksKeepTheirContentsAcrossThreads) {
  std::vector<std::vector<Filled>> left(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(left.size());
    for (unsigned i = 0; i < left.size(); ++i) threads.emplace_back([&left, i] { left[i] = churn(i); });
  }
  for (const std::vector<Filled>& blocks : left) std::ranges::for_each(blocks, check_and_release);
}

TEST(Heap, RefusesWhatCannotBeHad) { EXPECT_EQ(allocate(SIZE_MAX), nullptr); }

TEST(Pool, JoinsNeighboursInWhateverOrderTheyAreFreed) {
  std::array order{0, 1, 2};
  do {
    Pool pool;
    const std::array blocks{pool.take(4096), pool.take(4096), pool.take(4096)};
    pool.take(4096);
    for (const int i : order) pool.give_back(blocks[i]);
    EXPECT_EQ(pool.take(3 * size_t{4096}), blocks[0]);
  } while (std::next_permutation(order.begin(), order.end()));
}

}  // namespace
}  // namespace warpsmith::heap
