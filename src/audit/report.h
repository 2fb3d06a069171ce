// The outcome of an audit, for people and for programs.
#pragma once

#include <string>
#include <vector>

#include "audit/journal.h"

namespace warpsmith::audit {

std::string_view name_of(Verdict verdict);

// One kernel, over all the processes.
struct Row {
  std::string kernel;
  std::string module;
  Verdict verdict = Verdict::Skipped;
  std::string detail;
  uint64_t launches = 0;
  double microseconds = 0;  // of them all, estimated
  double share = 0;         // of the time of all kernels
  // The means over the launches that were timed; 0 if none was.
  double nvidia_microseconds = 0, our_microseconds = 0;
  std::vector<Finding> findings;

  double speedup() const { return our_microseconds > 0 ? nvidia_microseconds / our_microseconds : 0; }
};

struct Report {
  explicit Report(const std::vector<Entry>& journal);

  size_t count(Verdict verdict) const;
  bool found_wrong_code() const { return count(Verdict::Different) + count(Verdict::Fault) != 0; }

  std::string table() const;
  // `status` is the program's own.
  std::string json(int status) const;

  std::vector<Row> rows;  // by falling share
};

}  // namespace warpsmith::audit
