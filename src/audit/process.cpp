#include "audit/process.h"

#include <cstdlib>

#include "support/file.h"

namespace warpsmith::audit {

// Never freed: programs launch kernels after our destructors would have run.
const Options& options() {
  static const auto* const only = [] {
    const char* text = std::getenv(kOptionsVariable);
    return new Options(text != nullptr ? decode_options(text) : Options());
  }();
  return *only;
}

void append(const Entry& entry) { append_line(options().journal, encode(entry)); }

}  // namespace warpsmith::audit
