// Intercepts a driver function whose arguments are passed on unchanged, without spelling out its parameters:
//
//   int unload(const Call& call) { forget(call.get<Handle>(0)); return call(); }
//   WATCH(cuModuleUnload, unload)
//
// Every parameter of these functions is an integer or a pointer, so each has a register or stack word to itself. Words
// past the last are read from the caller's frame, and mean nothing.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <tuple>

#include "hook/intercept.h"

namespace warpsmith::live {

using Word = uintptr_t;

struct Call {
  using Real = int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

  Real real;
  std::array<Word, 10> words;

  int operator()() const { return std::apply(real, words); }

  template <typename T>
  T get(size_t index) const {
    T value;
    std::memcpy(&value, &words[index], sizeof(T));
    return value;
  }
};

// `id` gives each function an instance, and so wrappers, of its own.
template <int (*handler)(const Call&), int id>
int watch(Call::Real real, Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j) {
  return handler({real, {a, b, c, d, e, f, g, h, i, j}});
}

}  // namespace warpsmith::live

#define WATCH_AS(name, handler, id)                                                                            \
  INTERCEPT(kDriver, name, (&live::watch<handler, id>),                                                        \
            (live::Word a, live::Word b, live::Word c, live::Word d, live::Word e, live::Word f, live::Word g, \
             live::Word h, live::Word i, live::Word j),                                                        \
            (a, b, c, d, e, f, g, h, i, j))
#define WATCH(name, handler) WATCH_AS(name, handler, __COUNTER__)
// cuGetProcAddress takes a function's plain name, and the linker its name with a version or a kind of default stream.
#define WATCH_WITH(name, suffix, handler) WATCH(name, handler) WATCH(name##suffix, handler)
