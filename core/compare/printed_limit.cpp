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

/// From 2001 to 2096, in seconds, milliseconds, microseconds or nanoseconds.
bool are_unix_times(double least, double most) {
  return std::ranges::any_of(std::array{1e9, 1e12, 1e15, 1e18},
                             [&](double start) { return least >= start && most < 4 * start; });
}

bool is_count(double value) { return value == std::trunc(value) && std::abs(value) < 0x1p64; }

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

bool may_be_clock_or_count(double a, double b) {
  if (a == b || std::isunordered(a, b)) return false;
  const bool near = std::abs(a - b) <= limit_slack * f32_limit * std::max(std::abs(a), std::abs(b));
  return are_unix_times(std::min(a, b), std::max(a, b)) || (near && is_count(a) && is_count(b));
}

}  // namespace sumscope::compare
