#pragma once

#include <utility>

#include <span>

#include "number/long_accumulator.hpp"
#include "number/values.hpp"
#include "sum/simd.hpp"

namespace sumscope {

/// A variance or a sum of squares, kept to enough bits that it and its square root round correctly
/// to any type.
class exact_squares {
 public:
  /// The total of some squares, as it is.
  explicit exact_squares(const long_accumulator& squares);
  /// (n·Σx² − (Σx)²) / (n·(n − ddof)), from Σx, which has the count, and Σx². It is NaN if a value
  /// is not finite, or if n ≤ ddof.
  exact_squares(const long_accumulator& sum, const long_accumulator& squares, std::uint64_t ddof);
  /// The same from the values.
  exact_squares(values x, std::uint64_t ddof, execution how = {});

  bool is_finite() const { return special_ == 0; }
  bool is_zero() const { return is_finite() && significand_ == 0; }

  /// The number or, with `root`, its square root, rounded once to `type`.
  double round(dtype type, bool root) const;
  /// That as a double, and about what is left over. The second is good only well within range.
  std::pair<double, double> in_two_parts(bool root) const;

 private:
  void set_variance(const long_accumulator& sum, const long_accumulator& squares,
                    std::uint64_t ddof);
  void set_quotient(std::span<const limb> digits, std::uint64_t first, std::uint64_t second);

  // The number lies in [significand, significand + 1) · 2^exponent, and the exponent is even.
  uint128 significand_ = 0;
  int exponent_ = 0;
  bool inexact_ = false;
  double special_ = 0;  // an infinity or a NaN
};

}  // namespace sumscope
