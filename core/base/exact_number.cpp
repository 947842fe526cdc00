#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "base/exact_number.hpp"

#include "base/number_text.hpp"

namespace sumscope {

exact_number exact_number::of(double value) {
  if (std::isfinite(value)) return {rational::of(value)};
  return {std::nullopt, value};
}

std::string exact_number::text(int digits) const {
  return finite ? finite->decimal(digits) : shortest_text(special, dtype::f64);
}

std::string figure(double value) { return figure(exact_number::of(value)); }

std::string figure(const exact_number& value) {
  const double nearest = value.round_to(dtype::f64);
  const bool whole = std::abs(nearest) >= 10 && std::abs(nearest) < 1e6;
  return whole ? fmt::format("{:.0f}", nearest) : value.text(2);
}

std::string bound_figure(double bound) {
  if (bound == 0) return "0";
  const rational exact = rational::of(bound);
  // One decade low, in case the logarithm rounded up to a whole number.
  for (int tens = static_cast<int>(std::floor(std::log10(bound))) - 2;; ++tens) {
    const double units = std::ceil((exact / rational::of_integer(1, 0, tens)).round_up());
    if (units <= 100) return figure({rational::of_integer(static_cast<int>(units), 0, tens)});
  }
}

std::string ulps_text(double ulps) {
  const std::string size = figure(std::abs(ulps));
  return size + (size == "1" ? " ulp" : " ulps");
}

}  // namespace sumscope
