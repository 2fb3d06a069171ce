// How every part reports input that it cannot accept.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>

namespace warpsmith {

// A place in a text. Both count from 1; 0 means unknown.
struct Location {
  uint32_t line = 0;
  uint32_t column = 0;
};

// Whoever opened the file catches this and adds the file's name.
class Error : public std::runtime_error {
 public:
  Error(Location at, const std::string& message) : std::runtime_error(message), location(at) {}
  Location location;
};

// Something worth saying that does not stop the work.
struct Warning {
  Location location;
  std::string message;
};

[[noreturn]] void throw_error(Location at, fmt::string_view format, fmt::format_args args);

template <typename... Args>
[[noreturn]] void fail(Location at, fmt::format_string<Args...> format, Args&&... args) {
  throw_error(at, format, fmt::make_format_args(args...));
}

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw_error({}, format, fmt::make_format_args(args...));
}

}  // namespace warpsmith
