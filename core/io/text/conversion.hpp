// From digits to the bits of a format, rounded once to nearest even whatever the locale and the
// rounding mode.
#pragma once

#include <fast_float/fast_float.h>

#include <algorithm>
#include <iterator>
#include <string_view>

#include "io/text/cells.hpp"
#include "io/text/words.hpp"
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

/// A shortcut for unsigned decimals with up to 7 digits before the mark, up to 12 after it and no
/// exponent, which most tables hold. If the digits are exact in a double, as the power of ten is,
/// one division rounds rightly if `rounds_to_nearest` (Clinger, "How to read floating point numbers
/// accurately", 1990). Returns null for anything else, and close to `end`.
[[gnu::always_inline]] inline const char* read_short_decimal(const char* at, const char* end,
                                                             char mark, dtype type,
                                                             std::uint64_t& bits) {
  static constexpr std::int64_t tens[] = {1,
                                          10,
                                          100,
                                          1'000,
                                          10'000,
                                          100'000,
                                          1'000'000,
                                          10'000'000,
                                          100'000'000,
                                          1'000'000'000,
                                          10'000'000'000,
                                          100'000'000'000,
                                          1'000'000'000'000};
  if (end - at < std::ptrdiff_t{3} * word::size) return nullptr;
  const word whole(at);
  const int whole_digits = whole.leading_digits();
  if (whole_digits == 0 || whole_digits == word::size) return nullptr;
  const char* stop = at + whole_digits;
  std::uint64_t digits = whole.number(whole_digits);
  int decimals = 0;
  if (*stop == mark) {
    // The fraction's first seven digits, and what follows them.
    constexpr int most = word::size - 1;
    const word first(stop + 1);
    decimals = std::min(first.leading_digits(), most);
    digits = digits * tens[decimals] + first.number(decimals);
    if (decimals == most) {
      const word second(stop + 1 + most);
      const int more = second.leading_digits();
      decimals += more;
      if (decimals >= std::ssize(tens)) return nullptr;
      digits = digits * tens[more] + second.number(more);
      if (digits >> 53 != 0) return nullptr;
    }
    stop += 1 + decimals;
  }
  if (lower_case(*stop) == 'e') return nullptr;
  auto value = static_cast<double>(static_cast<std::int64_t>(digits));
  if (decimals != 0) value /= static_cast<double>(tens[decimals]);
  if (type == dtype::f32) {
    // Rounding twice can only go wrong where the double is a tie between two floats.
    if (bits_of(value) << 35 == std::uint64_t{1} << 63) return nullptr;
    bits = bits_of(static_cast<float>(value));
  } else {
    bits = type == dtype::f64 ? bits_of(value) : narrow_decimal(between(at, stop), value, type);
  }
  return stop;
}

}  // namespace sumscope::io::text
