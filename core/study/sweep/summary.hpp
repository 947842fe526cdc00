// What the rows of a sweep say about each strategy.
#pragma once

#include "study/results.hpp"

namespace sumscope::study {

/// What a condition did to a strategy's bits.
enum class effect : std::uint8_t {
  guaranteed,  ///< it cannot move them
  not_seen,    ///< it can, but did not
  masked,      ///< they differed, but a real race is enough to explain that
  moved,       ///< two cells that differ in nothing else gave different bits
  /// For `ranks`: the strategy added all the values on one, and a total of shards would differ.
  not_sharded,
};

std::string_view name_of(effect e);

struct condition_effect {
  condition varied;
  effect seen;
};

struct outcome {
  double value;
  std::uint64_t runs;
};

/// Rows are named by their index in the input's results. A reused row is not a run, and has no
/// weight in any figure here.
struct strategy_summary {
  std::string strategy;
  dtype round_to = dtype::f64;
  std::vector<std::size_t> rows;
  std::uint64_t runs = 0;
  std::uint64_t simulated_runs = 0;
  /// By bits. With an axis, two results are the same only if every slice is.
  std::uint64_t distinct = 0;
  /// For each of `rows`, which of the distinct results it has, in order of first appearance.
  std::vector<std::uint32_t> result_numbers;

  /// For each condition that varies among the rows. `run` is also here, swept or not, if a real
  /// race showed itself.
  std::vector<condition_effect> effects;
  /// Whether the bits are bound to be the same in all the rows, on any data.
  bool guaranteed = false;
  /// Whether any row is one outcome of a race.
  bool can_race = false;

  /// The slice that ranged most widely, which the next six describe.
  std::uint64_t slice = 0;
  std::vector<outcome> outcomes;  ///< rising, with NaN last
  /// The greatest less the least, and the standard deviation of the population. Infinite where
  /// results differ and are not all finite.
  double range = 0;
  double deviation = 0;
  /// The same in ulps of the true result. Absent where that is zero or any of them is not finite.
  std::optional<double> range_ulps;
  std::optional<double> deviation_ulps;
  /// The leading digits that all results share, and a result with `?` for each of the others.
  int stable_digits = 0;
  std::string stable_text;

  /// One of those ulps, in those of `input_report::ulp_type`, by which strategies are compared.
  double ulp_in_shared_ulps = 1;

  std::optional<std::size_t> worst_row;
  sumscope::deviation worst;              ///< of that row, in the shared ulps
  std::optional<std::size_t> median_row;  ///< of the timed rows

  /// The conditions that had this effect.
  std::vector<condition> having(effect e) const;
};

/// In linear time, from any of a sweep's rows in any order, so that it also serves one under way.
std::vector<strategy_summary> summarize(const input_report& input);

struct histogram_bin {
  double least;  ///< of the values in it; NaN and each infinity have a bin to themselves
  double greatest;
  std::uint64_t runs;
};

/// The finite outcomes in at most `max_bins` (1 or more) bins of one width, empty ones included.
/// Where all results are multiples of one spacing, so is the width, lest some bins hold more
/// candidates.
std::vector<histogram_bin> histogram(const strategy_summary& s, std::size_t max_bins);

}  // namespace sumscope::study
