// Finds the compiler's best choices for one kernel, by timing them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tune/arena.h"
#include "tune/statistics.h"

namespace warpsmith::tune {

struct Search {
  double seconds = 2;
  uint32_t multiprocessors = 0;
  std::vector<codegen::Tuning> banned;  // no candidate that makes all the choices of one of these may run
  std::optional<codegen::Tuning> hint;  // choices that won before, to try first
  std::function<Bytes()> rival;         // makes another compiler's cubin, on another thread, to race the winner
  bool in_program = false;              // whose data may never leave L2
};

// A candidate's race against the best so far.
struct Trial {
  codegen::Tuning tuning, against;
  uint32_t registers = 0;
  double predicted = 0;  // its speed-up by the cost model; 0 if the model cannot say
  double measured = 0;   // 0 if it was not timed
  size_t launches = 0;
  Cost terms{};  // the ratios that the prediction is made of
};

struct Finding {
  codegen::Tuning tuning;  // the default, unless another is confirmed
  std::vector<std::string> expectations;
  std::string code;  // its digest
  uint32_t registers = 0, usual_registers = 0;
  double microseconds = 0;  // without tuning
  Speedup cold, warm;
  std::vector<Trial> trials;
  double seconds = 0;
  std::vector<std::string> wrong;  // choices that failed `verify` or changed a result: each is a bug in the compiler
  double rival_ratio = 0;          // the rival's speed-up over the result; 0 if it did not run
  bool prefers_rival = false;

  bool gains() const { return tuning != codegen::Tuning{}; }
};

Finding find_best(Arena& arena, const Subject& subject, const Search& search);

// The speed-up of code that won on another launch. Nothing if it is slower on this one, or cannot make it.
std::optional<double> measure_elsewhere(Arena& arena, const Subject& subject, const Finding& found);

}  // namespace warpsmith::tune
