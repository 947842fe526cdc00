#include "io/text/conversion.hpp"

#include <algorithm>

#include "base/rational.hpp"

namespace sumscope::io::text {
namespace {

/// Compares the magnitude of a decimal with `tie`, which is within an ulp of it.
std::strong_ordering compare_decimal(std::string_view text, double tie) {
  // A tie between 16-bit values has under 100 significant digits, so later ones only break it.
  constexpr std::size_t enough = 128;
  typed_number number = *typed_number::parse(text, text.find(',') == npos ? '.' : ',');
  const std::size_t more = number.digits.size() - std::min(number.digits.size(), enough);
  number.digits.resize(number.digits.size() - more);
  const auto tens = static_cast<int>(number.tens + static_cast<std::int64_t>(more));
  const auto order = rational::of_digits(number.digits, 0, tens) <=> rational::of(tie).abs();
  return order == 0 && more != 0 ? std::strong_ordering::greater : order;
}

}  // namespace

std::uint64_t narrow_decimal(std::string_view text, double nearest, dtype type) {
  constexpr format wide = format_of(dtype::f64);
  const format narrow = format_of(type);
  const std::uint64_t bits = bits_of(nearest);
  const std::uint64_t rounded = convert_bits(bits, wide, narrow);
  // Rounding twice can only go wrong where the double is a tie, which has at most 12 bits.
  if (bits << 23 != 0 || bits << 1 == 0 || !is_finite(bits, wide)) return rounded;
  const std::uint64_t inward = convert_bits(bits - 1, wide, narrow);
  const std::uint64_t outward = convert_bits(bits + 1, wide, narrow);
  const bool exact = text.size() <= 15 && text.find_first_of(".,eE") == std::string_view::npos;
  if (inward == outward || exact) return rounded;
  const std::strong_ordering order = compare_decimal(text, nearest);
  return order < 0 ? inward : order > 0 ? outward : rounded;
}

bool rounds_to_nearest() {
  // On x86 fegetround reads only the x87 unit, whose mode can differ from that of SSE.
  const volatile double tiny = 0x1p-60;
  return 1 + tiny == 1 - tiny;
}

std::uint64_t hex_bits(std::string_view body, bool negative, dtype type) {
  const std::size_t letter = std::min(body.find('p'), body.size());
  std::int64_t twos = letter == body.size() ? 0 : exponent_of(body.substr(letter + 1));
  std::uint64_t significand = 0;
  bool fraction = false;
  bool sticky = false;
  for (const char c : body.substr(0, letter)) {
    if (c == '.') {
      fraction = true;
      continue;
    }
    if (fraction) twos -= 4;
    if (significand >> 60 == 0) {
      significand = significand << 4 | digit_value(c);
    } else {
      twos += 4;
      sticky = sticky || c != '0';
    }
  }
  const auto exponent = static_cast<int>(std::clamp<std::int64_t>(twos, -5000, 5000));
  return encode({negative, significand, exponent}, format_of(type), sticky);
}

bool spells_zero(std::string_view text, char letter) {
  for (const char c : text) {
    if (lower_case(c) == letter) break;
    if ((is_digit(c) && c != '0') || is_letter(c)) return false;
  }
  return true;
}

std::int64_t exponent_of(std::string_view text) {
  constexpr std::int64_t far = 1'000'000'000'000;
  std::int64_t magnitude = 0;
  for (const char c : text) {
    if (is_digit(c)) magnitude = std::min(far, magnitude * 10 + (c - '0'));
  }
  return text.starts_with('-') ? -magnitude : magnitude;
}

}  // namespace sumscope::io::text
