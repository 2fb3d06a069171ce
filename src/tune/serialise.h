// The results that a worker process sends back: a Comparison, a Finding, or a std::vector<launch::Check>.
#pragma once

#include <string>
#include <string_view>

namespace warpsmith::tune {

template <typename Result>
std::string serialise(const Result& result);

template <typename Result>
Result deserialise(std::string_view bytes);

}  // namespace warpsmith::tune
