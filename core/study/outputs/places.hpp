// Where the errors of a prefix, window or keyed operation lie.
#pragma once

#include <optional>
#include <vector>

#include "operation/truth.hpp"

namespace sumscope::study {

/// Consecutive outputs of one slice. Positions count along the slice.
struct output_stretch {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  double largest_error = 0;
  std::uint64_t correctly_rounded = 0;
};

/// A prefix sum that stays at one value while terms that are not zero go by.
struct prefix_stall {
  std::uint64_t first = 0;  ///< of those terms
  std::uint64_t terms = 0;
  double value = 0;
  double truth_after = 0;
};

/// Terms far above the median, or not finite, that spoil the windows which do not hold them.
struct outlier_trace {
  std::uint64_t first = 0;  ///< the first such term
  double value = 0;
  std::uint64_t outliers = 0;
  std::uint64_t later_outputs = 0;  ///< after it, and with none of them
  double largest_error = 0;         ///< of those
  double error_without = 0;         ///< the same when the strategy ran with zeros for the outliers
};

struct key_error {
  std::uint64_t output = 0;
  std::uint64_t terms = 0;
  deviation error;
};

/// How outputs with about as many terms varied over some runs of a race.
struct contention_row {
  std::uint64_t min_terms = 0;
  std::uint64_t max_terms = 0;
  std::uint64_t outputs = 0;
  std::uint64_t moved = 0;
  double median_range = 0;
  double largest_range = 0;
};

struct error_places {
  std::size_t result = 0;   ///< the one that all but `contention` is about, in the input's results
  std::uint64_t wrong = 0;  ///< its outputs that are not correctly rounded
  std::uint64_t non_finite_terms = 0;
  std::uint64_t impossible = 0;  ///< variances below zero

  // For prefixes and windows, in the slice of the worst output.
  std::optional<std::uint64_t> first_wrong;
  std::vector<output_stretch> stretches;
  std::optional<prefix_stall> stall;
  std::optional<outlier_trace> outlier;

  // For keys.
  std::vector<key_error> worst_keys;
  std::optional<std::size_t> racer;  ///< also in the input's results
  std::uint64_t runs = 0;
  std::vector<contention_row> contention;
};

}  // namespace sumscope::study
