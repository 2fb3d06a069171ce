// An input file, and messages that point into it.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "support/error.h"

namespace warpsmith::cli {

// An error that is ready to print.
class Diagnostic : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

// Throws an Error if the two are one file.
void refuse_to_replace(const std::string& input, const std::string& output);

struct Source {
  std::string path;
  std::string contents;

  static Source read(const std::string& path);

  // "path:line:column: severity: message", then the line and a caret, as far as the location is known.
  std::string describe(std::string_view severity, Location at, std::string_view message) const;
  void warn(const Warning& warning) const;

  // Calls work(contents). An Error from it becomes a Diagnostic about this file.
  template <typename Work>
  auto apply(Work&& work) const {
    try {
      return work(std::string_view(contents));
    } catch (const Error& error) {
      throw Diagnostic(describe("error", error.location, error.what()));
    }
  }
};

}  // namespace warpsmith::cli
