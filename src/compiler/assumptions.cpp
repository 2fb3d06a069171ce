#include "compiler/assumptions.h"

#include <algorithm>
#include <cstring>

#include "launch/values.h"
#include "support/error.h"
#include "support/text.h"

namespace warpsmith::compiler {
namespace {

std::pair<uint32_t, Bytes> parse_assumption(std::string_view text, const cubin::Function& kernel,
                                            const target::DriverBank& at) {
  const std::string_view name = take_until(text, '=');
  if (name == "block" || name == "grid") {
    const cubin::Dim3 size = launch::parse_dimensions(text);
    if (launch::volume(size) == 0) fail("a size cannot be 0");
    if (name == "block" && size != kernel.required_threads.value_or(size)) fail("the kernel's .reqntid is another");
    Bytes bytes(sizeof size);
    std::memcpy(bytes.data(), size.data(), sizeof size);
    return {name == "block" ? at.block_shape : at.grid_shape, bytes};
  }
  const size_t number = name.starts_with("arg") ? parse_number<size_t>(name.substr(3)).value_or(0) : 0;
  if (number == 0) fail("give arg1=VALUE, arg2=VALUE and so on, block=X,Y,Z or grid=X,Y,Z");
  if (number > kernel.parameters.size()) fail("'{}' takes {} arguments", kernel.name, kernel.parameters.size());
  const cubin::Parameter& parameter = kernel.parameters[number - 1];
  Bytes bytes = launch::parse_scalar(text, parameter.size);
  if (bytes.size() != parameter.size) fail("the parameter takes {} bytes, not {}", parameter.size, bytes.size());
  return {at.parameters + parameter.offset, bytes};
}

}  // namespace

std::vector<opt::KnownByte> known_bytes(std::span<const std::string> assumptions, const cubin::Function& kernel,
                                        const target::Target& target) {
  std::vector<opt::KnownByte> known;
  for (const std::string& assumption : assumptions) {
    try {
      auto [offset, bytes] = parse_assumption(assumption, kernel, target.bank0);
      if (std::ranges::find(known, offset, &opt::KnownByte::offset) != known.end()) fail("it has a value already");
      for (const uint8_t byte : bytes) known.push_back({offset++, byte});
    } catch (const Error& error) {
      fail("cannot assume '{}': {}", assumption, error.what());
    }
  }
  return known;
}

}  // namespace warpsmith::compiler
