// Finds the compiler's best choices for one kernel, by timing them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tune/bench.h"
#include "tune/candidate.h"
#include "tune/statistics.h"

namespace warpsmith::tune {

struct Search {
  double seconds = 2;
  std::vector<codegen::Tuning> banned;  // no candidate that makes all the choices of one of these may run
  // Called with a candidate's choices whenever it is about to run, so that a fault can be blamed on it.
  std::function<void(const codegen::Tuning&)> running;
};

// A candidate's race against the best so far.
struct Trial {
  codegen::Tuning tuning, against;
  uint32_t registers = 0;
  double predicted = 0;  // its speed-up by the cycle model; 0 if the model cannot say
  double measured = 0;   // 0 if it was not timed
  size_t launches = 0;
};

struct Finding {
  codegen::Tuning tuning;   // the default, unless another is confirmed
  std::string code;         // its digest
  double microseconds = 0;  // without tuning
  Speedup cold, warm;
  std::vector<Trial> trials;
  double seconds = 0;
  std::vector<std::string> wrong;  // choices that failed `verify` or changed a result: each is a bug in the compiler
};

Finding find_best(const Rig& rig, const Subject& subject, const Search& search);

}  // namespace warpsmith::tune
