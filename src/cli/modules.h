// The modules in a binary input file, and the kernels in them that a user names.
#pragma once

#include <functional>
#include <set>

#include "cli/source.h"
#include "cubin/module.h"
#include "inspect/binaries.h"

namespace warpsmith::cli {

inline constexpr const char* kBinaryHelp = "A cubin, an executable, an object, a library or a fat binary";

// Picks kernels from several modules at once, so that a name misses only if none has it.
class KernelChoice {
 public:
  // Each module's kernels. Throws an Error that lists the candidates if a name fits none.
  KernelChoice(const std::vector<std::vector<std::string>>& symbols, const std::vector<std::string>& names);

  // With no names, everything is chosen.
  bool has(const std::string& symbol) const { return everything_ || chosen_.contains(symbol); }

 private:
  bool everything_;
  std::set<std::string> chosen_;
};

// What an entry unpacks to, under a name that says where it is.
Source unpack(const Source& file, const inspect::EmbeddedModule& module, const jit::FatEntry& entry);

cubin::Module read_cubin(const Source& cubin);

// Calls `visit` on each cubin in the file that has code or data, one at a time. With `kernels`, the others are left
// out. Says on the standard error what it passes over, and throws a Diagnostic if that is everything.
void for_each_cubin(const Source& file, const std::vector<std::string>& kernels,
                    const std::function<void(const Source& cubin, const cubin::Module& module)>& visit);

}  // namespace warpsmith::cli
