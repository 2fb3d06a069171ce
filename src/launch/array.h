// Typed arrays, and NumPy's .npy files of them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "launch/element.h"

namespace warpsmith::launch {

struct Array {
  const Element* element = nullptr;
  std::vector<uint64_t> shape;
  Bytes bytes;  // row by row

  // As in "f32[2,3] = [1, 2.5, 3, 4, 5, 6]", with the middle of a long array left out.
  std::string describe() const;
};

// Throws an Error on a damaged file, on a type that is big-endian or not a plain number, and on Fortran order.
Array read_npy(std::string_view file);
std::string write_npy(const Array& array);

}  // namespace warpsmith::launch
