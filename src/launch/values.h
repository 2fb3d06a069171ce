// A launch's sizes and scalar arguments, as people type them.
#pragma once

#include <string_view>
#include <vector>

#include "launch/element.h"
#include "launch/launch.h"

namespace warpsmith::launch {

// Each throws an Error that says what is wrong with the text.
const Element& element_named(std::string_view name);
// "4,256"
std::vector<uint64_t> parse_sizes(std::string_view text);
// "4", "4,2" or "4,2,1".
Dim3 parse_dimensions(std::string_view text);
// "7" or "2.5" take the width of `bytes`. "f16:2" and "hex:01000000" have their own.
Bytes parse_scalar(std::string_view text, uint32_t bytes);

}  // namespace warpsmith::launch
