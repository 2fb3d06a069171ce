// What `exec` changes in a program's environment, and the folders that this points to.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "cli/process.h"

namespace warpsmith::cli {

// The folder of all our caches, which may not exist yet. Throws an Error if the environment names none.
std::filesystem::path cache_root();

// Marks one build's folder of clients' caches as used, and removes those of builds that have long not been.
void drop_unused_builds(const std::filesystem::path& in_use);
constexpr size_t kBuildNameLength = 16;

// Moves the clients' caches of compiled kernels into this folder.
void point_clients_at(const std::filesystem::path& caches);

// Has each process that we start load `library`, for as long as the result lives.
[[nodiscard]] std::unique_ptr<TemporaryFolder> preload(std::filesystem::path library);

// The ptxas that a shell or the toolkit would give, or nothing.
std::string find_nvidia_ptxas();

// The major release of CUDA that the installed driver is for.
std::optional<int> driver_release();

}  // namespace warpsmith::cli
