// One probe, as the user asks for it. docs/guide/probes.md gives the syntax.
#pragma once

#include "instrument/table.h"

namespace warpsmith::instrument {

struct Range {
  uint32_t first = 0, last = UINT32_MAX;

  bool contains(uint32_t number) const { return first <= number && number <= last; }
  bool is_all() const { return first == 0 && last == UINT32_MAX; }
};

struct Request {
  std::string text;
  Kind kind = Kind::Nan;
  bool infinities = false;
  std::string kernel;  // a part of its name

  std::string file;  // the end of a source's path; empty for lines of the PTX
  Range lines;
  std::string tag;
  std::vector<Field> registers;  // a type of None is for us to work out
  Range blocks, threads;         // counted with x fastest
  uint32_t buffer_bytes = 64 << 20;

  // Throws an Error that says what is wrong with it.
  static Request parse(std::string_view text);
};

constexpr size_t kMaxLoggedRegisters = 32;
constexpr uint32_t kMaxBufferBytes = 512 << 20;

}  // namespace warpsmith::instrument
