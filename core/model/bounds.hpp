// Error bounds, evaluated so that rounding can only raise them. All assume rounding to nearest,
// gradual underflow, and no overflow, which a finite result of additions alone shows.
#pragma once

#include <optional>

#include "number/values.hpp"

namespace sumscope {

/// u = 2^-precision: one addition errs by at most u times its result.
double unit_roundoff(dtype type);

/// Half the gap from |value| to the next larger number of `type`, and at least the least double.
double half_spacing(double value, dtype type);

/// An upper bound on a non-negative quantity whose computed `value` went through at most
/// `roundings` double-precision roundings in a row.
double inflate(double value, std::uint64_t roundings);

/// An upper bound on a + b, for non-negative a and b.
double add_up(double a, double b);

/// The bound for a tree of additions over `x` in which no term passes through more than `height`:
/// min((1+u)^height − 1, (n−1)·u) · Σ|x|. The first is Higham's (Accuracy and Stability of
/// Numerical Algorithms, §4.2); the second holds for any order (Jeannerod and Rump, SIAM J. Matrix
/// Anal. 2013).
double tree_bound(values x, dtype accumulator, std::uint64_t height);

/// While this lives, `tree_bound` on this thread finds Σ|x| only once for `x`, which must not
/// change.
class kept_magnitudes {
 public:
  explicit kept_magnitudes(values x);
  ~kept_magnitudes();
  kept_magnitudes(const kept_magnitudes&) = delete;
  kept_magnitudes& operator=(const kept_magnitudes&) = delete;

  /// Σ|x| as computed in doubles, for these values or any others.
  static double of(values x);

 private:
  values x_;
  std::optional<double> total_;
  kept_magnitudes* outer_;
};

/// What a chain of atomic f32 additions of partial sums of `x` can lose by flushing subnormals,
/// over and above `tree_bound`. A flushed operand leaves a subtree out and a flushed result starts
/// the chain again, so the pieces are trees of their own, and each flush drops less than 2^-126.
double flushing_bound(values x);

/// u·`magnitudes`, plus what a narrow accumulator lost in loading `x`. `magnitudes` is the sum,
/// made by `additions` additions of doubles, of the magnitude of each result that was rounded.
double running_bound(values x, dtype accumulator, double magnitudes, std::uint64_t additions);

}  // namespace sumscope
