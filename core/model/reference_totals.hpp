#pragma once

#include <array>

#include <sumscope/statistics.hpp>

#include "base/rational.hpp"

namespace sumscope {

/// The oracle for one output of a prefix, window or keyed operation, sharing no arithmetic with
/// `exact`. A term takes about a microsecond.
class reference_totals {
 public:
  explicit reference_totals(statistic what) : what_(what) {}

  /// A `sign` of −1 takes the term away again.
  void add(double term, int sign = 1);
  double round(std::uint64_t ddof, dtype type) const;

 private:
  statistic what_;
  rational sum_;
  rational squares_;
  std::int64_t count_ = 0;
  std::int64_t minus_zeros_ = 0;
  std::array<std::int64_t, 2> infinities_{};  // by sign; a NaN counts as both
};

}  // namespace sumscope
