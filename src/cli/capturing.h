// What `record` and `audit` both do before they start the program.
#pragma once

#include <string>

namespace warpsmith::cli {

// Makes the folder and those in it, and gives its absolute path. Throws an Error if it holds anything already.
std::string make_recording_folder(const std::string& path);

// XLA would build CUDA graphs instead of launching. A later flag of the user's own overrides this.
void ask_xla_for_plain_launches();

}  // namespace warpsmith::cli
