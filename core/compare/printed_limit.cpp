#include "compare/printed_limit.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "number/rounding.hpp"

namespace sumscope::compare {
namespace {

/// The weight of the last digit of the shortest decimal that reads as `value`.
double last_digit_of(double value) {
  std::array<char, 32> buffer{};
  const char* const end =
      std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::scientific).ptr;
  const char* const letter = std::find(buffer.cbegin(), end, 'e');
  int exponent = 0;
  std::from_chars(letter + (letter[1] == '+' ? 2 : 1), end, exponent);
  return std::pow(
      10.0, exponent + 1 - static_cast<int>(std::count_if(buffer.cbegin(), letter, is_digit)));
}

}  // namespace

double printed_limit(double a, double b) {
  double limit = f32_limit;
  for (const double value : {a, b}) {
    if (value == 0 || !std::isfinite(value)) continue;
    const double unit = last_digit_of(value);
    if (std::abs(value - round_to(value, dtype::f32)) <= 0.501 * unit) continue;
    limit = std::clamp(2 * unit / std::abs(value), f64_limit, limit);
  }
  return limit;
}

}  // namespace sumscope::compare
