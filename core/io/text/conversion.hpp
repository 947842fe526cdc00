// From digits to the bits of a format, rounded once to nearest even whatever the locale and the
// rounding mode.
#pragma once

#include <fast_float/fast_float.h>

#include <string_view>

#include "io/text/cells.hpp"
#include "number/rounding.hpp"

namespace sumscope::io::text {

/// Rounds the decimal `text` to a 16-bit type, given the double that is nearest to it.
std::uint64_t narrow_decimal(std::string_view text, double nearest, dtype type);

/// Rounds a hex float, given in lower case without its sign and `0x`.
std::uint64_t hex_bits(std::string_view body, bool negative, dtype type);

/// Whether every digit before the exponent, which starts with `letter` in either case, is 0.
bool spells_zero(std::string_view text, char letter);

/// The exponent that follows a number's `e` or `p`, clamped far outside every format.
std::int64_t exponent_of(std::string_view text);

/// Reads the longest decimal at `at` and returns its end, which is `at` if there is none. A value
/// out of range becomes infinity or zero.
inline const char* read_decimal(const char* at, const char* end, char mark, dtype type,
                                std::uint64_t& bits) {
  const fast_float::parse_options format{fast_float::chars_format::general, mark};
  if (type == dtype::f32) {
    float value = 0;
    const char* stop = fast_float::from_chars_advanced(at, end, value, format).ptr;
    bits = bits_of(value);
    return stop;
  }
  double value = 0;
  const char* stop = fast_float::from_chars_advanced(at, end, value, format).ptr;
  bits = type == dtype::f64 ? bits_of(value) : narrow_decimal(between(at, stop), value, type);
  return stop;
}

}  // namespace sumscope::io::text
