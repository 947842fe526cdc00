#include "study/truth.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/number_text.hpp"
#include "sum/exact.hpp"

namespace sumscope::study {

exact_number exact_number::of(double value) {
  if (std::isfinite(value)) return {rational::of(value)};
  return {std::nullopt, value};
}

std::string exact_number::text(int digits) const {
  return finite ? finite->decimal(digits) : shortest_text(special, dtype::f64);
}

exact_number true_result(const long_accumulator& total, operation op) {
  constexpr format f = format_of(dtype::f64);
  if (op == operation::mean && total.count() == 0)
    return {std::nullopt, from_bits<double>(f.nan())};
  if ((total.flags() & seen::not_finite) != 0) {
    return {std::nullopt, from_bits<double>(non_finite_sum(total.flags(), f))};
  }
  const auto [negative, digits] = total.finite_total();
  rational sum;
  for (int i = 0; i < long_accumulator::limb_count; ++i) {
    if (digits[i] == 0) continue;
    sum = sum + rational::of_integer(digits[i], long_accumulator::base_exponent + i * digit_bits);
  }
  return {sum_or_mean(negative ? -sum : sum, total.count(), op)};
}

exact_number true_result(values x, operation op) {
  long_accumulator total;
  exact_add(total, x);
  return true_result(total, op);
}

rational sum_or_mean(const rational& sum, std::uint64_t count, operation op) {
  return op == operation::mean && count != 0 ? sum / rational::of_integer(count) : sum;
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

}  // namespace sumscope::study
