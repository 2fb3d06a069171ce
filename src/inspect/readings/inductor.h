// What torch.compile's Inductor records of a kernel's origin. Private to this folder.
#pragma once

#include <map>
#include <set>
#include <string>

namespace warpsmith::inspect {

// A kernel's own file says nothing of the model. A comment does, in the file of its graph, elsewhere in the same cache.
class InductorNotes {
 public:
  // A line for the model's names and one for its ATen operations. Empty for a file that is not such a kernel's.
  std::string about(const std::string& file);

 private:
  void read(const std::string& path);

  std::set<std::string> caches_;              // that have been read
  std::map<std::string, std::string> notes_;  // by the name of the kernel's file
};

}  // namespace warpsmith::inspect
