// A recording that a command has opened, and its modules compiled.
#pragma once

#include <string>
#include <vector>

#include "cli/process.h"
#include "cli/workers.h"
#include "launch/recording.h"

namespace warpsmith::cli {

// The cubin that a compiler made for one case, or else its complaint.
struct Compiled {
  std::string path;
  std::string complaint;
  double seconds = 0;
};

class Recorded {
 public:
  // `path` is a folder or a tar archive of one. Keeps the cases in whose names the regular expression `only` is found,
  // or else those of the kernel that it names.
  Recorded(const std::string& path, const std::string& only);

  const std::vector<launch::Case>& cases() const { return cases_; }

  // Runs `command`, which takes ptxas's flags, once for each module, and gives a result for each case.
  // Where it refuses a module, each case's kernel is tried alone.
  std::vector<Compiled> compile(const std::string& command, const std::vector<std::string>& extra_flags,
                                const Workers& workers);

 private:
  std::vector<Compiled> compile_each(const std::string& command, const std::vector<std::vector<std::string>>& lines,
                                     const Workers& workers);

  TemporaryFolder scratch_;
  std::vector<launch::Case> cases_;
  size_t cubins_made_ = 0;
};

}  // namespace warpsmith::cli
