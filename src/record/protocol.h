// What `warpsmith record` and the library that it preloads agree on.
#pragma once

namespace warpsmith::record {

constexpr const char* kFolderVariable = "WARPSMITH_RECORD_FOLDER";
constexpr const char* kLaunchesVariable = "WARPSMITH_RECORD_LAUNCHES";  // the most to keep of one kernel
constexpr const char* kBytesVariable = "WARPSMITH_RECORD_BYTES";        // the most memory that one may point to

// In the folder. Each process appends whole lines to the two files.
constexpr const char* kCaptured = "/captured.jsonl";  // cases that have yet to be replayed
constexpr const char* kMissed = "/missed";            // a kernel's name, a tab, and why

}  // namespace warpsmith::record
