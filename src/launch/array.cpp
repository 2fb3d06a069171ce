#include "launch/array.h"

#include <algorithm>
#include <cstring>

#include "support/error.h"
#include "support/text.h"

namespace warpsmith::launch {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// The header is a Python dictionary with three keys. Gives what follows one of them.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t start = header.find_first_not_of("'\": ", std::min(header.find(key), header.size()) + key.size());
  if (start == std::string_view::npos) fail("the .npy header lacks '{}'", key);
  return header.substr(start);
}

const Element* read_element(std::string_view text) {
  const std::string_view code = text.substr(0, text.find_first_of("'\""));
  const Element* element =
      code.starts_with('<') || code.starts_with('|') ? Element::from_numpy(code.substr(1)) : nullptr;
  if (element == nullptr) fail("the array's type is not a little-endian number; convert it with astype() or view()");
  return element;
}

std::vector<uint64_t> read_shape(std::string_view text) {
  std::vector<uint64_t> shape;
  for (const std::string_view word : split(take_until(text, ')'), "(, ")) {
    const auto size = parse_number<uint64_t>(word);
    if (!size) fail("the .npy header's shape is not a list of sizes");
    shape.push_back(*size);
  }
  return shape;
}

}  // namespace

std::string Array::describe() const {
  constexpr size_t kHead = 8;
  constexpr size_t kTail = 4;
  std::string sizes;
  for (const uint64_t size : shape) add_to_list(sizes, std::to_string(size), ",");
  std::string values;
  const size_t count = bytes.size() / element->bytes;
  for (size_t i = 0; i < count; ++i) {
    if (i == kHead && count > 2 * kHead) {
      values += ", ...";
      i = count - kTail;
    }
    add_to_list(values, element->format(&bytes[i * element->bytes]));
  }
  return fmt::format("{}[{}] = [{}]", element->name, sizes, values);
}

Array read_npy(std::string_view file) {
  if (!file.starts_with(kMagic) || file.size() < 12) fail("not a .npy file");
  if (file[6] < 1 || file[6] > 3) fail("the .npy format's version {} is not supported", int{file[6]});
  const size_t length_bytes = file[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &file[8], length_bytes);
  file.remove_prefix(8 + length_bytes);
  if (length > file.size()) fail("the .npy header is cut off");
  const std::string_view header = file.substr(0, length);
  const ByteView data = bytes_of(file.substr(length));

  Array array{read_element(value_of(header, "descr")), read_shape(value_of(header, "shape"))};
  // With one long axis the two orders are the same.
  if (value_of(header, "fortran_order").starts_with("True") &&
      std::ranges::count_if(array.shape, [](uint64_t size) { return size > 1; }) > 1) {
    fail(
        "the array is in Fortran order (column by column), so a kernel that indexes by rows would see it transposed. "
        "Save np.ascontiguousarray(x), or x.T if the kernel wants columns");
  }
  uint64_t expected = array.element->bytes;
  for (const uint64_t size : array.shape) {
    if (__builtin_mul_overflow(expected, size, &expected)) fail("the array's shape is too large");
  }
  if (expected != data.size()) fail("the array's shape needs {} bytes, and the file holds {}", expected, data.size());
  array.bytes.assign(data.begin(), data.end());
  return array;
}

std::string write_npy(const Array& array) {
  std::string shape;
  for (const uint64_t size : array.shape) shape += fmt::format("{}, ", size);
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}", array.element->numpy, shape);
  constexpr size_t kPreamble = 12;  // of version 2, whose header may have any length
  header.resize(align_up(kPreamble + header.size() + 1, 64) - kPreamble, ' ');
  header.back() = '\n';

  std::string file = std::string(kMagic) + '\2' + '\0';
  for (int shift = 0; shift < 32; shift += 8) file += static_cast<char>(header.size() >> shift);
  return file.append(header).append(text_of(array.bytes));
}

}  // namespace warpsmith::launch
