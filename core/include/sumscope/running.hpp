// Prefix sums and sliding windows in which every output is the true value for its own terms,
// rounded once to nearest even. What sum.hpp says of its functions holds here.
//
// `Result` and `T` are each `double`, `float`, `f16` or `bf16`. `out` must not overlap `x`. If it
// has the wrong length, `std::invalid_argument` is thrown before anything is written.
#pragma once

#include <sumscope/statistics.hpp>

namespace sumscope {

/// out[i] = x[0] + ... + x[i], so the last equals `exact_sum`.
template <class Result, class T>
void exact_cumsum(std::span<const T> x, std::span<Result> out, sum_options options = {});

struct rolling_options {
  statistic op = statistic::sum;
  std::uint64_t ddof = 0;  ///< for `var` and `std`
  unsigned threads = 1;    ///< as in `sum_options`
};

/// How many windows there are: none if one is longer than the data.
constexpr std::size_t window_count(std::size_t length, std::size_t window) {
  return window <= length ? length - window + 1 : 0;
}

/// out[i] is that of x[i], ..., x[i + window − 1] alone: an outlier, an infinity or a NaN leaves no
/// trace once it is out. The time does not grow with the window. Throws `std::invalid_argument` for
/// a window of 0.
template <class Result, class T>
void exact_rolling(std::span<const T> x, std::size_t window, std::span<Result> out,
                   rolling_options options = {});

}  // namespace sumscope
