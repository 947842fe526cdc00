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

/// Whether this thread's floating-point arithmetic rounds to nearest.
bool rounds_to_nearest();

/// A shortcut for unsigned decimals with up to 7 digits on each side of the mark and no exponent,
/// which most tables hold. The digits and the power of ten are exact in the type, so one division
/// rounds rightly if `rounds_to_nearest` (Clinger, "How to read floating point numbers accurately",
/// 1990). Returns null for anything else. A character that is no digit must stand at `end`.
inline const char* read_short_decimal(const char* at, const char* end, char mark, dtype type,
                                      std::uint64_t& bits) {
  static constexpr double tens[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
  std::uint64_t digits = 0;
  const char* stop = at;
  for (; is_digit(*stop); ++stop) digits = digits * 10 + digit_value(*stop);
  if (stop == at || stop - at > 7) return nullptr;
  std::ptrdiff_t decimals = 0;
  if (*stop == mark) {
    const char* const fraction = ++stop;
    // Turns long fractions away before they are scanned. Digits share their upper four bits.
    std::uint64_t eight = 0;
    if (end - fraction < 8) return nullptr;
    std::memcpy(&eight, fraction, 8);
    if ((eight & 0xf0f0f0f0f0f0f0f0) == 0x3030303030303030) return nullptr;
    for (; is_digit(*stop); ++stop) digits = digits * 10 + digit_value(*stop);
    decimals = stop - fraction;
  }
  if (lower_case(*stop) == 'e') return nullptr;
  const auto whole = static_cast<std::int64_t>(digits);
  if (type == dtype::f32) {
    if (digits >> 24 != 0) return nullptr;
    bits = bits_of(static_cast<float>(whole) / static_cast<float>(tens[decimals]));
  } else {
    const double value = static_cast<double>(whole) / tens[decimals];
    bits = type == dtype::f64 ? bits_of(value) : narrow_decimal(between(at, stop), value, type);
  }
  return stop;
}

}  // namespace sumscope::io::text
