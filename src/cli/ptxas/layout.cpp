// A run touches code all over the compiler, and mapping it in small pieces is a sixth of a typical one. Linux reads a
// file back in one piece only if it is told before the first touch.
#include <sys/mman.h>

extern "C" char compiler_start[], compiler_end[];  // from layout.ld

namespace {

[[gnu::constructor(101)]] void ask_for_huge_page() {
  madvise(compiler_start, compiler_end - compiler_start, MADV_HUGEPAGE);
}

}  // namespace
