// Character encodings, as far as numbers and column names need them.
#pragma once

#include <string>
#include <string_view>

#include "base/utf8.hpp"

namespace sumscope::io::text {

struct encoding {
  std::size_t unit = 1;  ///< bytes: 1 for UTF-8 and the code pages, 2 for UTF-16, 4 for UTF-32
  bool big_endian = false;
  std::size_t mark_bytes = 0;
};

/// From the byte-order mark or, without one, from where the zero bytes of ASCII characters fall.
encoding detect_encoding(std::string_view start);

/// Appends the whole characters of UTF-16 or UTF-32 `bytes` to `utf8`; returns the bytes used.
std::size_t transcode(std::string_view bytes, encoding from, std::string& utf8);

/// Removes the first character of `text`, which must not be empty. A byte that is not UTF-8 is
/// taken as Windows-1252, which covers the printable characters of Latin-1.
char32_t take_character(std::string_view& text);

/// `text` as well-formed UTF-8, by the rule of `take_character`.
std::string to_utf8(std::string_view text);

}  // namespace sumscope::io::text
