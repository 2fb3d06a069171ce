// Runs a program so that whoever started us could not tell that we stand between them.
#pragma once

#include <string>
#include <vector>

namespace warpsmith::cli {

// Runs a program on our own terminal and files. Each signal that is sent to us reaches it once.
// Gives its exit status as a shell would: 128 plus the signal that ended it, and 127 or 126 if it cannot start.
int run_in_foreground(const std::vector<std::string>& command);

// If a signal ended that program, and `status` stands for it, this process dies by the same signal. A shell stops a
// loop on Ctrl-C only if its child did so.
void pass_on_death(int status);

}  // namespace warpsmith::cli
