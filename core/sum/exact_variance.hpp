#pragma once

#include <utility>

#include "number/long_accumulator.hpp"
#include "number/values.hpp"
#include "sum/simd.hpp"

namespace sumscope {

/// (n·Σx² − (Σx)²) / (n·(n − ddof)) in integers, kept to enough bits that it and its square root
/// round correctly to any type. It is NaN if a value is not finite, or if n ≤ ddof.
class exact_variance {
 public:
  exact_variance(values x, std::uint64_t ddof, execution how = {});
  /// From Σx, which has the count, and Σx².
  exact_variance(const long_accumulator& sum, const long_accumulator& squares, std::uint64_t ddof);

  bool is_nan() const { return is_nan_; }
  bool is_zero() const { return !is_nan_ && significand_ == 0; }

  /// The variance or, with `root`, the standard deviation, rounded once to `type`.
  double round(dtype type, bool root) const;

  /// That as a double, and about what is left over. The second is good only well within range.
  std::pair<double, double> in_two_parts(bool root) const;

 private:
  void divide(const long_accumulator& sum, const long_accumulator& squares, std::uint64_t ddof);

  // The variance lies in [significand, significand + 1) · 2^exponent, and the exponent is even.
  uint128 significand_ = 0;
  int exponent_ = 0;
  bool inexact_ = false;
  bool is_nan_ = false;
};

}  // namespace sumscope
