#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace sumscope::compare {

/// Sums over the finite pairs of a tensor. Their type keeps the squares of doubles in range.
struct moments {
  std::uint64_t count = 0;
  long double aa = 0, bb = 0;  ///< Σa², Σb²
  long double dd = 0;          ///< Σ(a − b)²
  long double mean_a = 0, mean_b = 0;
  long double var_a = 0, var_b = 0, cov = 0;  ///< sums of products about the means
  double largest = 0;                         ///< of |a| and |b|
  double largest_gap = 0;

  void merge(const moments& more);
  long double square() const { return aa > bb ? aa : bb; }
};

/// Summed in doubles. Nothing if a value is not finite, or too large or small to square in one.
/// `a` and `b` may be the same array, which is quicker. Neither may be empty.
std::optional<moments> quick_moments(std::span<const double> a, std::span<const double> b);

/// For finite values of any size.
moments careful_moments(std::span<const double> a, std::span<const double> b);

}  // namespace sumscope::compare
