#pragma once

#include <optional>
#include <string>

#include "base/rational.hpp"

namespace sumscope {

/// A rational number, or an infinity or a NaN.
struct exact_number {
  std::optional<rational> finite = rational();
  double special = 0;  ///< where it is not finite

  static exact_number of(double value);

  bool is_zero() const { return finite && finite->sign() == 0; }
  double round_to(dtype type) const { return finite ? finite->round_to(type) : special; }
  /// To `digits` significant digits, or `inf`, `-inf` or `nan`.
  std::string text(int digits) const;
};

/// Two or three significant digits: `0.31`, `4.6`, `127`, `12345`, `1.3e+07`.
std::string figure(double value);
std::string figure(const exact_number& value);

/// Two significant digits, rounded up so that it is still a bound.
std::string bound_figure(double bound);

/// The size alone: `1 ulp`, `4.6 ulps`.
std::string ulps_text(double ulps);

}  // namespace sumscope
