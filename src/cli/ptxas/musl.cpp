// What a C++ runtime that was built for glibc needs, and musl lacks.
#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <cstring>
#include <span>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

char __libc_single_threaded = 0;

void* __memcpy_chk(void* to, const void* from, size_t bytes, size_t room) noexcept {
  if (bytes > room) std::abort();
  return std::memmove(to, from, bytes);
}

// The unwinder asks for the tables of the object that holds an address, and a static program is the only object.
int _dl_find_object(void* /*address*/, dl_find_object* found) noexcept {
  const auto find_tables = [](dl_phdr_info* program, size_t /*size*/, void* result) {
    for (const auto& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
      if (segment.p_type != PT_GNU_EH_FRAME) continue;
      static_cast<dl_find_object*>(result)->dlfo_eh_frame = reinterpret_cast<void*>(segment.p_vaddr);
      return 1;
    }
    return 0;
  };
  return dl_iterate_phdr(find_tables, found) == 1 ? 0 : -1;
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
