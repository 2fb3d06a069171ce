// Small pieces of reading and writing text.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

// The pieces of `text` between any of the `separators`, without the empty ones.
inline std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (size_t start; (start = text.find_first_not_of(separators)) != std::string_view::npos;) {
    pieces.push_back(text.substr(start, text.find_first_of(separators, start) - start));
    text.remove_prefix(start + pieces.back().size());
  }
  return pieces;
}

// Gives the text before the first separator, and leaves what follows it.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

// Gives the first line without its LF or CRLF, and leaves the rest.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = take_until(text, '\n');
  return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
}

inline std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (text = without_byte_order_mark(text); !text.empty();) lines.push_back(take_line(text));
  return lines;
}

inline std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// Nothing unless all of the text is a number that fits. An integer may be given a base.
template <typename T, typename... Base>
std::optional<T> parse_number(std::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

// Decimal, or hexadecimal after 0x.
inline std::optional<uint64_t> parse_integer(std::string_view text) {
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  return parse_number<uint64_t>(text.substr(hex ? 2 : 0), hex ? 16 : 10);
}

inline void add_to_list(std::string& list, std::string_view item, std::string_view separator = ", ") {
  list.append(list.empty() ? "" : separator).append(item);
}

// As in "1 kernel" and "2 kernels".
inline std::string count_of(uint64_t count, std::string_view noun) {
  return (std::to_string(count) + ' ').append(noun).append(count == 1 ? "" : "s");
}

// Without the bytes that would steer a terminal.
inline std::string printable(std::string_view text) {
  std::string shown(text);
  for (char& c : shown) c = c == '\t' ? ' ' : static_cast<unsigned char>(c) < ' ' || c == 0x7f ? '?' : c;
  return shown;
}

}  // namespace warpsmith
