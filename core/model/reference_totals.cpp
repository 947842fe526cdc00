#include "model/reference_totals.hpp"

#include <cmath>
#include <limits>

#include "model/reference_products.hpp"

namespace sumscope {

void reference_totals::add(double term, int sign) {
  count_ += sign;
  if (term == 0 && std::signbit(term)) minus_zeros_ += sign;
  if (!std::isfinite(term)) {
    if (term != -infinity) infinities_[0] += sign;
    if (term != infinity) infinities_[1] += sign;
    return;
  }
  const rational signed_term = rational::of(sign * term);
  sum_ = sum_ + signed_term;
  if (what_ >= statistic::var) squares_ = squares_ + signed_term * rational::of(term);
}

double reference_totals::round(std::uint64_t ddof, dtype type) const {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const auto count = static_cast<std::uint64_t>(count_);
  const auto [above, below] = infinities_;
  if (what_ >= statistic::var) {
    if (count <= ddof || above + below != 0) return nan;
    const rational variance = variance_of(sum_, squares_, count, ddof);
    return (what_ == statistic::std ? square_root(variance) : variance).round_to(type);
  }
  if (count == 0) return what_ == statistic::mean ? nan : 0.0;
  if (above + below != 0) return below == 0 ? infinity : above == 0 ? -infinity : nan;
  if (minus_zeros_ == count_) return -0.0;
  return (what_ == statistic::mean ? sum_ / rational::of_integer(count) : sum_).round_to(type);
}

}  // namespace sumscope
