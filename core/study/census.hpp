// What kinds and sizes of number an array holds.
#pragma once

#include <array>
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
};

census take_census(values x, progress& monitor = progress::none());

}  // namespace sumscope::study
