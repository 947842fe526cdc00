#pragma once

#include <compare>
#include <memory>
#include <string>
#include <string_view>

#include "number/rounding.hpp"

namespace sumscope {

/// An exact, immutable rational number. This is Boost.Multiprecision behind a header that is cheap
/// to compile. An operation takes about a microsecond: use it for totals, never for each element.
class rational {
 public:
  rational();  ///< zero

  /// `value` must be finite.
  static rational of(double value);
  /// value · 2^twos · 10^tens
  static rational of_integer(int128 value, int twos = 0, int tens = 0);
  /// The same for the integer that the decimal `digits` spell.
  static rational of_digits(std::string_view digits, int twos = 0, int tens = 0);

  friend rational operator+(const rational& a, const rational& b);
  friend rational operator-(const rational& a, const rational& b);
  friend rational operator*(const rational& a, const rational& b);
  /// `b` must not be zero.
  friend rational operator/(const rational& a, const rational& b);
  friend std::strong_ordering operator<=>(const rational& a, const rational& b);
  friend bool operator==(const rational& a, const rational& b);
  rational operator-() const;

  rational abs() const;
  /// -1, 0 or 1.
  int sign() const;
  /// floor(log2 |x|); x must not be zero.
  int binary_exponent() const;
  /// The nearest value of `type`, ties to even. Shares no code with the `exact` strategy.
  double round_to(dtype type) const;
  /// The least double that is not below x.
  double round_up() const;
  /// Rounded to `digits` significant digits and written as printf's %g would write it.
  std::string decimal(int digits) const;

 private:
  struct number;
  explicit rational(number value);

  std::shared_ptr<const number> number_;
};

}  // namespace sumscope
