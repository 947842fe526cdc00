#include "operation/truth.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/number_text.hpp"
#include "sum/exact.hpp"

namespace sumscope {

exact_number true_result(const long_accumulator& total, ending end) {
  constexpr format f = format_of(dtype::f64);
  if (end == ending::mean && total.count() == 0) return {std::nullopt, from_bits<double>(f.nan())};
  if ((total.flags() & seen::not_finite) != 0) {
    return {std::nullopt, from_bits<double>(non_finite_sum(total.flags(), f))};
  }
  const auto [negative, digits] = total.finite_total();
  rational sum;
  for (int i = 0; i < long_accumulator::limb_count; ++i) {
    if (digits[i] == 0) continue;
    sum = sum + rational::of_integer(digits[i], long_accumulator::base_exponent + i * digit_bits);
  }
  return {sum_or_mean(negative ? -sum : sum, total.count(), end)};
}

exact_number true_result(values x, ending end) {
  long_accumulator total;
  exact_add(total, x);
  return true_result(total, end);
}

rational sum_or_mean(const rational& sum, std::uint64_t count, ending end) {
  return end == ending::mean && count != 0 ? sum / rational::of_integer(count) : sum;
}

int spacing_exponent(int exponent, dtype type) {
  const format f = format_of(type);
  return std::max(std::min(exponent, f.max_exponent()) - f.fraction_bits(), f.quantum_exponent());
}

deviation deviation_of(double value, const exact_number& truth, dtype type) {
  deviation found;
  found.correctly_rounded = same_number(value, truth.round_to(type));
  if (!truth.finite || !std::isfinite(value)) {
    if (truth.finite || !found.correctly_rounded) {
      found.absolute = exact_number::of(value - truth.special);
    }
    if (!found.correctly_rounded) found.rank.kind = severity::grade::not_finite;
    return found;
  }
  const rational gap = rational::of(value) - *truth.finite;
  found.absolute = {gap};
  if (truth.is_zero()) {
    if (value != 0) found.rank = {severity::grade::missed_zero, std::abs(value)};
    return found;
  }
  constexpr double most = std::numeric_limits<double>::max();
  const int spacing = spacing_exponent(truth.finite->binary_exponent(), type);
  found.ulps =
      std::clamp((gap * rational::of_integer(1, -spacing)).round_to(dtype::f64), -most, most);
  found.rank.size = std::abs(*found.ulps);
  return found;
}

}  // namespace sumscope
