// The files that ptxas's --options-file names.
#pragma once

#include <string>
#include <vector>

namespace warpsmith::compiler::ptxas {

// Blanks and line ends part the words, except between double quotes or after a backslash.
std::vector<std::string> read_options_file(const std::string& path);

}  // namespace warpsmith::compiler::ptxas
