// Whether a launch left the right contents in a buffer.
#pragma once

#include <string>

#include "support/bytes.h"

namespace warpsmith::launch {

// How well a buffer repeated on the GPU where it was recorded, which is the most that can be asked of it.
enum class Check : uint8_t { Exact, NanF32, NanF64, Close, None };

// From best to worst.
enum class Agreement : uint8_t { Same, Rounding, Different };

// A recording has no types, so Rounding means that one float type, any, explains every difference, and that they
// are not all between small integers.
// NaNs of the type that `check` names are all the same; with Check::None everything is.
Agreement compare(ByteView got, ByteView wanted, Check check);

// The largest difference, as a multiple of what rounding allows, in the float type that explains them best. So it is 0
// for the same bits and at most 1 for Rounding. It is infinite if no float type explains them at all.
double rounding_error(ByteView got, ByteView wanted, Check check = Check::Exact);

size_t count_differing_words(ByteView got, ByteView wanted);  // of equal sizes

// Says how many words differ, and shows the first.
std::string describe_difference(ByteView got, ByteView wanted);

}  // namespace warpsmith::launch
