// Whole files in and out. A failure to read or write one is an Error that names the path and the cause.
#pragma once

#include <string>
#include <string_view>

#include "support/bytes.h"

namespace warpsmith {

constexpr size_t kMaxFileBytes = size_t{1} << 31;

// The path "-" is the standard input.
std::string read_file(const std::string& path);

// Leaves either the old file or all of the new one. The path "-" is the standard output. A device, a pipe or an open
// stream such as /dev/stdout or /dev/fd/3 is written through, at its position.
void write_file(const std::string& path, std::string_view contents);
inline void write_file(const std::string& path, ByteView contents) { write_file(path, text_of(contents)); }

// Adds to a file that exists, in one write, so that several processes can share it. Says whether it could.
bool append_line(const std::string& path, std::string_view line);

// Whether writing to `output` would change the plain file `input`. Either may be "-".
bool same_file(const std::string& output, const std::string& input);

// `extension` is in lower case, as in ".ptx", and the path's may be in either.
bool has_extension(std::string_view path, std::string_view extension);

}  // namespace warpsmith
