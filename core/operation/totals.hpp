// An operation with no rounding before its result.
#pragma once

#include "operation/operation.hpp"
#include "operation/truth.hpp"
#include "sum/simd.hpp"

namespace sumscope {

/// A true result to about 106 bits: enough to rank slices, at a thousandth of a rational's cost.
struct estimate {
  double high;
  double low;
  bool usable;  ///< false where the range of a double is in the way
};

/// For an operation that does not round again, from the sum of its `count` terms: `high` is that
/// rounded, which is finite, and `low` the rest.
estimate estimate_of(const operation& op, double high, double low, std::uint64_t count);

/// The exact totals from which the result of one slice follows.
struct exact_totals {
  long_accumulator sum;       ///< of the values; empty where the terms are products
  long_accumulator products;  ///< of the operands, or of the only one with itself

  exact_totals() = default;
  exact_totals(const long_accumulator& of_values, const long_accumulator& of_products)
      : sum(of_values), products(of_products) {}
  exact_totals(const operation& op, values x, values with, execution how = {});

  double round(const operation& op, dtype type) const;
  /// A root is as `square_root` gives it.
  exact_number truth(const operation& op) const;
  /// Spoils the totals.
  estimate approximate(const operation& op);
};

inline exact_number true_result(const operation& op, values x, values with = {}) {
  return exact_totals(op, x, with).truth(op);
}

/// The kernel of `exact` for a statistic.
double exact_statistic(const operation& op, values x, values with, dtype type, execution how);

/// The same through Boost.Multiprecision, with which it shares no arithmetic.
double reference_statistic(const operation& op, values x, values with, dtype type);

}  // namespace sumscope
