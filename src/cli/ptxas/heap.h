// The memory of a process that lives a millisecond, where first touching it costs more than using it: a fault on a
// 4 KiB page takes 1.5 us, and one on a 2 MiB page 40 us. operator new and delete come here.
#pragma once

#include <cstddef>

namespace warpsmith::heap {

void* allocate(size_t size) noexcept;  // null if there is no more
void release(void* pointer) noexcept;
size_t capacity(void* pointer) noexcept;

}  // namespace warpsmith::heap
