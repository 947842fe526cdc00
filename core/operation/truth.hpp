// True results, and how far a computed value lies from one.
#pragma once

#include <optional>
#include <string>

#include "base/exact_number.hpp"
#include "number/long_accumulator.hpp"
#include "number/values.hpp"

namespace sumscope {

/// The sum or the mean of what `total` holds. The mean of nothing is NaN.
exact_number true_result(const long_accumulator& total, ending end = ending::sum);
exact_number true_result(values x, ending end = ending::sum);

/// `sum`, or `sum` over a `count` that is not zero.
rational sum_or_mean(const rational& sum, std::uint64_t count, ending end);

/// The spacing of `type` in the binade [2^exponent, 2^(exponent+1)), as a power of two. Beyond the
/// type's range it stays at the spacing of the largest numbers.
int spacing_exponent(int exponent, dtype type);

/// Orders errors of all kinds from harmless to worst.
struct severity {
  enum class grade : std::uint8_t { ulps, missed_zero, not_finite };

  grade kind = grade::ulps;
  double size = 0;  ///< in ulps, or the absolute error of a missed zero

  bool exceeds(double ulps) const { return kind != grade::ulps || size > ulps; }

  friend auto operator<=>(const severity&, const severity&) = default;
};

struct deviation {
  /// The value less the truth. Zero where both are the same infinity, or both NaN.
  exact_number absolute;
  /// That over the spacing of the result type at the truth, held within the range of a double.
  /// Absent where the truth is zero, and where either is not finite.
  std::optional<double> ulps;
  /// Whether the value is the truth rounded to the result type.
  bool correctly_rounded = true;
  severity rank;
};

deviation deviation_of(double value, const exact_number& truth, dtype type);

/// Equal, or both NaN.
inline bool same_number(double a, double b) { return a == b || (a != a && b != b); }

}  // namespace sumscope
