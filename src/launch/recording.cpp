#include "launch/recording.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "launch/element.h"
#include "support/error.h"
#include "support/file.h"
#include "support/text.h"

namespace warpsmith::launch {
namespace {

using Json = nlohmann::json;

constexpr uint32_t kVersion = 1;
constexpr uint64_t kMaxBufferBytes = uint64_t{1} << 36;
constexpr size_t kMaxNameBytes = 1000;
constexpr std::string_view kChecks[] = {"exact", "nan-f4", "nan-f8", "close", "none"};

const Json& field(const Json& object, const char* key) {
  if (!object.contains(key)) fail("the field '{}' is missing", key);
  return object[key];
}

bool has(const Json& object, const char* key) { return object.contains(key) && !object[key].is_null(); }

// JSON's own conversions would wrap a negative or large number, and cut a fraction.
template <typename T>
T whole(const Json& value, const char* key, T limit = std::numeric_limits<T>::max()) {
  const bool fits = value.is_number_unsigned() ? value.get<uint64_t>() <= static_cast<uint64_t>(limit)
                                               : value.is_number_integer() && std::is_signed_v<T>;
  if (!fits) fail("'{}' needs a whole number up to {}", key, limit);
  return value.get<T>();
}

template <typename T>
T number(const Json& object, const char* key, T limit = std::numeric_limits<T>::max()) {
  return whole<T>(field(object, key), key, limit);
}

std::string text(const Json& value, const char* key) {
  if (!value.is_string()) fail("'{}' needs text", key);
  return value.get<std::string>();
}

std::string string(const Json& object, const char* key) { return text(field(object, key), key); }

const Json& list(const Json& object, const char* key) {
  if (!field(object, key).is_array()) fail("'{}' needs a list", key);
  return object[key];
}

Dim3 dimensions(const Json& object, const char* key) {
  const Json& sizes = list(object, key);
  if (sizes.size() != 3) fail("'{}' needs three sizes", key);
  return {whole<uint32_t>(sizes[0], key), whole<uint32_t>(sizes[1], key), whole<uint32_t>(sizes[2], key)};
}

std::string path(const Json& object, const char* key, const std::string& folder) {
  const std::string relative = string(object, key);
  if (relative.starts_with('/') || ("/" + relative + "/").find("/../") != std::string::npos) {
    fail("'{}' leads out of the recording: {}", key, relative);
  }
  return folder + "/" + relative;
}

Check check_of(const Json& buffer) {
  if (!has(buffer, "check")) return Check::Exact;
  const auto* found = std::find(std::begin(kChecks), std::end(kChecks), string(buffer, "check"));
  if (found == std::end(kChecks)) fail("'check' is not exact, nan-f4, nan-f8, close or none");
  return static_cast<Check>(found - kChecks);
}

Launch parse_launch(const Json& object) {
  Launch launch{string(object, "kernel"), dimensions(object, "grid"), dimensions(object, "block")};
  if (has(object, "cluster")) launch.cluster = dimensions(object, "cluster");
  launch.dynamic_shared = number<uint32_t>(object, "dynamic_shared");
  if (!field(object, "cooperative").is_boolean()) fail("'cooperative' needs true or false");
  launch.cooperative = object["cooperative"].get<bool>();
  for (const Json& bytes : list(object, "params")) launch.parameters.push_back(parse_hex(text(bytes, "params")));
  for (const Json& pointer : list(object, "pointers")) {
    launch.pointers.push_back({number<uint32_t>(pointer, "param"), number<uint32_t>(pointer, "at"),
                               number<uint32_t>(pointer, "buffer"), number<int64_t>(pointer, "offset")});
  }
  return launch;
}

Case parse_case(const Json& object, const std::string& folder) {
  if (has(object, "version") && number<uint32_t>(object, "version") != kVersion) {
    fail("the case has format version {}; this Warpsmith reads {}", number<uint32_t>(object, "version"), kVersion);
  }
  Case result{string(object, "name"), path(object, "module", folder), {}, parse_launch(object)};
  if (result.name.size() > kMaxNameBytes) fail("'name' is longer than {} bytes", kMaxNameBytes);
  for (const Json& option : list(object, "options")) result.options.push_back(text(option, "options"));
  for (const Json& buffer : list(object, "buffers")) {
    result.buffers.push_back({number(buffer, "size", kMaxBufferBytes), path(buffer, "before", folder),
                              has(buffer, "after") ? path(buffer, "after", folder) : "", check_of(buffer)});
  }
  return result;
}

}  // namespace

std::string RecordedBuffer::read_tile(const std::string& path) const {
  std::string tile = read_file(path);
  if (tile.size() > size || (tile.empty() && size != 0)) {
    fail("'{}' has {} bytes, which cannot fill a buffer of {}", path, tile.size(), size);
  }
  return tile;
}

Bytes RecordedBuffer::load(const std::string& path) const {
  const std::string tile = read_tile(path);
  Bytes bytes(size);
  for (uint64_t at = 0; at < size; at += tile.size()) {
    std::copy_n(tile.begin(), std::min<uint64_t>(tile.size(), size - at), &bytes[at]);
  }
  return bytes;
}

Launch Case::load() const {
  Launch loaded = launch;
  for (const RecordedBuffer& buffer : buffers) loaded.buffers.push_back(buffer.load(buffer.before));
  return loaded;
}

std::vector<Case> parse_cases(std::string_view text, const std::string& folder) {
  std::vector<Case> cases;
  text = without_byte_order_mark(text);
  for (uint32_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    if (trimmed(line).empty()) continue;
    try {
      cases.push_back(parse_case(Json::parse(line), folder));
    } catch (const Json::parse_error& error) {
      fail(Location{number, static_cast<uint32_t>(error.byte)}, "this is not JSON");
    } catch (const std::exception& error) {
      fail(Location{number}, "{}", error.what());
    }
  }
  return cases;
}

std::string format_case(const Case& recorded, const std::string& folder) {
  const auto relative = [&folder](const std::string& path) { return path.substr(folder.size() + 1); };
  const Launch& launch = recorded.launch;
  Json parameters = Json::array(), pointers = Json::array(), buffers = Json::array();
  for (const Bytes& bytes : launch.parameters) {
    std::string digits;
    for (const uint8_t byte : bytes) digits += fmt::format("{:02x}", byte);
    parameters.push_back(digits);
  }
  for (const Pointer& p : launch.pointers) {
    pointers.push_back({{"param", p.parameter}, {"at", p.at}, {"buffer", p.buffer}, {"offset", p.offset}});
  }
  for (const RecordedBuffer& buffer : recorded.buffers) {
    buffers.push_back({{"size", buffer.size},
                       {"before", relative(buffer.before)},
                       {"after", buffer.after.empty() ? Json() : Json(relative(buffer.after))},
                       {"check", kChecks[static_cast<size_t>(buffer.check)]}});
  }
  const Json line{{"version", kVersion},
                  {"name", recorded.name},
                  {"module", relative(recorded.module)},
                  {"options", recorded.options},
                  {"kernel", launch.kernel},
                  {"grid", launch.grid},
                  {"block", launch.block},
                  {"cluster", launch.cluster ? Json(*launch.cluster) : Json()},
                  {"dynamic_shared", launch.dynamic_shared},
                  {"cooperative", launch.cooperative},
                  {"params", parameters},
                  {"pointers", pointers},
                  {"buffers", buffers}};
  return line.dump() + "\n";
}

}  // namespace warpsmith::launch
