// The PTX behind the code that the program loads.
#pragma once

#include <string>
#include <vector>

#include "support/bytes.h"

namespace warpsmith::audit {

struct Source {
  std::string ptx;
  std::vector<std::string> flags;  // ptxas's
};

// Notes that one of NVIDIA's compilers made this cubin, for any process that loads it, in this audit or a later one.
void keep_source(ByteView cubin, const Source& source);

// What a program has loaded: PTX, a cubin or a fat binary. Most are never launched from, so looking inside waits.
class Image {
 public:
  // It copies what it needs, unless the program has promised that `bytes` are `preserved`. `flags` are the load's own.
  Image(ByteView bytes, bool preserved, std::vector<std::string> flags);

  // Throws an Error that says why, if there is none that the running code was made from.
  Source find_source() const;

 private:
  ByteView preserved_;
  Bytes copy_;
  std::vector<std::string> flags_;
};

}  // namespace warpsmith::audit
