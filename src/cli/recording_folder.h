// The folder that `record` and `audit --save` fill.
#pragma once

#include <string>

namespace warpsmith::cli {

// Makes the folder and those in it, and gives its absolute path. Throws an Error if it holds anything already.
std::string make_recording_folder(const std::string& path);

}  // namespace warpsmith::cli
