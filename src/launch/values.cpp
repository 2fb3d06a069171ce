#include "launch/values.h"

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace warpsmith::launch {

std::vector<uint64_t> parse_sizes(std::string_view text) {
  std::vector<uint64_t> sizes;
  do {
    const std::string_view word = take_until(text, ',');
    const std::optional<uint64_t> size = parse_integer(word);
    if (!size || *size > UINT32_MAX) fail("'{}' is not a number that fits u32", word);
    sizes.push_back(*size);
  } while (!text.empty());
  return sizes;
}

const Element& element_named(std::string_view name) {
  const Element* element = Element::named(name);
  if (element == nullptr) fail("'{}' is not a type such as i32, u8 or f32", name);
  return *element;
}

Bytes parse_scalar(std::string_view text, uint32_t bytes) {
  if (text.find(':') != std::string_view::npos) {
    const std::string_view type = take_until(text, ':');
    return type == "hex" ? parse_hex(text) : element_named(type).parse(text);
  }
  const bool integer = text.find("0x") <= 1 || text.find_first_not_of("-0123456789") == std::string_view::npos;
  if (!integer && bytes == 2) fail("say which 16-bit float it is: f16:{0} or bf16:{0}", text);
  const char kind = !integer ? 'f' : text.starts_with('-') ? 'i' : 'u';
  const Element* element = Element::named(fmt::format("{}{}", kind, 8 * bytes));
  if (element == nullptr) fail("the parameter takes {} bytes; give them as hex:DIGITS", bytes);
  return element->parse(text);
}

Dim3 parse_dimensions(std::string_view text) {
  const std::vector<uint64_t> sizes = parse_sizes(text);
  Dim3 dimensions{1, 1, 1};
  if (sizes.size() > dimensions.size()) fail("'{}' has more than three sizes", text);
  std::copy(sizes.begin(), sizes.end(), dimensions.begin());
  return dimensions;
}

}  // namespace warpsmith::launch
