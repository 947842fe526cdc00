#include "operation/totals.hpp"

#include <cmath>

#include "model/reference_products.hpp"
#include "sum/exact.hpp"
#include "sum/exact_products.hpp"
#include "sum/exact_squares.hpp"

namespace sumscope {
namespace {

bool is_finite(const long_accumulator& total) { return (total.flags() & seen::not_finite) == 0; }

// Whether what a double leaves over is itself well within range.
bool has_room_below(double high) { return std::isfinite(high) && std::abs(high) > 0x1p-960; }

exact_squares squares_of(const exact_totals& totals, const operation& op) {
  return op.is_centred() ? exact_squares(totals.sum, totals.products, op.ddof())
                         : exact_squares(totals.products);
}

}  // namespace

exact_totals::exact_totals(const operation& op, values x, values with, execution how) {
  if (op.info().terms != term_rule::products) exact_add(sum, x, how);
  if (op.is_statistic() && is_finite(sum)) exact_add_products(products, x, op.factor(x, with), how);
}

double exact_totals::round(const operation& op, dtype type) const {
  if (op.rounds_again()) return squares_of(*this, op).round(type, op.takes_root());
  return to_double((op.is_statistic() ? products : sum).round(type, op.end()), type);
}

exact_number exact_totals::truth(const operation& op) const {
  if (!op.is_statistic()) return true_result(sum, op.end());
  exact_number total = true_result(products);
  if (op.is_centred()) {
    if (!is_finite(sum) || op.divisor(sum.count()) == 0) return exact_number::of(NAN);
    total = {variance_of(*true_result(sum).finite, *total.finite, sum.count(), op.ddof())};
  }
  return total.finite && op.takes_root() ? exact_number{square_root(*total.finite)} : total;
}

estimate exact_totals::approximate(const operation& op) {
  if (op.rounds_again()) {
    const exact_squares squares = squares_of(*this, op);
    const auto [high, low] = squares.in_two_parts(op.takes_root());
    return {high, low, !squares.is_finite() || squares.is_zero() || has_room_below(high)};
  }
  long_accumulator& total = op.is_statistic() ? products : sum;
  const std::uint64_t count = total.count();
  const auto high = from_bits<double>(total.round(dtype::f64));
  if (!std::isfinite(high)) return {high, 0, !is_finite(total)};
  total.add(-high);
  return estimate_of(op, high, from_bits<double>(total.round(dtype::f64)), count);
}

estimate estimate_of(const operation& op, double high, double low, std::uint64_t count) {
  // Products can lie below the least double, and values cannot.
  if (op.end() == ending::sum) return {high, low, !op.is_statistic() || has_room_below(high)};
  const auto divisor = static_cast<double>(count);
  const double mean = high / divisor;
  return {mean, (std::fma(-mean, divisor, high) + low) / divisor,
          high == 0 || has_room_below(mean)};
}

double exact_statistic(const operation& op, values x, values with, dtype type, execution how) {
  if (!op.rounds_again()) return exact_dot_product(x, op.factor(x, with), type, how);
  return exact_totals(op, x, with, how).round(op, type);
}

double reference_statistic(const operation& op, values x, values with, dtype type) {
  if (op.is_centred()) return reference_variance(x, op.ddof(), op.takes_root(), type);
  const values y = op.factor(x, with);
  bool finite = true;
  for (std::uint64_t i = 0; i < x.count; ++i) finite = finite && std::isfinite(x[i]);
  return op.takes_root() && finite ? square_root(reference_products(x, y)).round_to(type)
                                   : reference_dot(x, y, type);
}

}  // namespace sumscope
