// What kinds and sizes of number an array holds.
#pragma once

#include <array>
#include <climits>
#include <map>

#include "base/progress.hpp"
#include "operation/truth.hpp"

namespace sumscope::study {

/// Pairs are of the positive and the negative.
struct census {
  struct binade {
    std::uint64_t count = 0;
    double first = 0;
  };

  /// By floor(log2 |x|), for the finite values that are not zero.
  std::array<std::map<int, binade>, 2> binades;
  std::array<exact_number, 2> sums;  ///< of those
  std::array<std::uint64_t, 2> zeros = {};
  std::array<std::uint64_t, 2> infinities = {};
  std::uint64_t nans = 0;
  std::uint64_t subnormals = 0;
  double largest = 0;  ///< the finite value of the greatest size

  /// The binade of the true sum or of the largest value, whichever is greater, if any is not zero.
  std::optional<int> top() const;
  /// Of one sign's values that are below 2^`exponent`.
  std::uint64_t count(std::size_t side, int exponent = INT_MAX) const;
  /// The true sum of the finite values.
  rational total() const { return sums[0].finite.value() + sums[1].finite.value(); }
  /// Of that sum, which must not be 0.
  rational condition() const {
    return (sums[0].finite.value() - sums[1].finite.value()) / total().abs();
  }
};

census take_census(values x, progress& monitor = progress::none());

}  // namespace sumscope::study
