#pragma once

#include <compare>

namespace warpsmith::jit {

// A release of CUDA, such as 12.8. It is 0.0 where it is not known.
struct Release {
  int major = 0;
  int minor = 0;

  bool known() const { return major != 0; }
  auto operator<=>(const Release&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads it
};

}  // namespace warpsmith::jit
