// Code that tests values for NaNs or, if asked, for infinities too. Private to this folder.
#pragma once

#include "instrument/writer.h"

namespace warpsmith::instrument {

// A predicate, or for narrow types a word with the sign bit of each element that is one.
Value flags(Writer& w, Value value, ptx::Type type, Kind kind);
// Either of those as a predicate.
Value any_flag(Writer& w, Value flags);

// Tests many values at once, for less than their flags would cost.
class Sieve {
 public:
  explicit Sieve(Writer& writer) : w_(writer) {}

  void add(Value value, ptx::Type type, Kind kind);
  // None if nothing was added.
  Value any();

 private:
  Writer& w_;
  Value found_ = Value::None;
  Value narrow_ = Value::None;
  Value waiting_ = Value::None;  // an f32, for another to share its comparison
};

}  // namespace warpsmith::instrument
