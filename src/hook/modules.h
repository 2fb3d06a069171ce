// Whose code each loaded module is, and which kernels the program takes from it.
#pragma once

#include <memory>
#include <string>

#include "support/bytes.h"

namespace warpsmith::hook {

// `handle` is a CUmodule or a CUlibrary. An image that is `preserved` stays readable until it is unloaded.
// So does whatever `kept` owns.
void note_loaded(const void* handle, ByteView image, bool preserved = false, std::shared_ptr<const void> kept = {});

// The digest of the cubin, which names its files in Settings::sources. Empty if the code is not ours.
std::string digest_of_module(const void* handle);

// The same, for a CUfunction or a CUkernel that the program looked up by its name.
std::string digest_of_kernel(const void* handle);

}  // namespace warpsmith::hook
