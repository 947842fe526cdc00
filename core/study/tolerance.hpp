// How far apart a test must let two orders of the same sum be, and what bug it would still catch.
#pragma once

#include "base/progress.hpp"
#include "strategy/plan.hpp"

namespace sumscope::study {

/// The empirical tolerance is this many times the widest gap that was seen between two sums, before
/// they were rounded to the result type, and one ulp of the result.
inline constexpr double empirical_margin = 2;

struct tolerance {
  bool rigorous = true;
  /// Whether it is for shallow trees, as opposed to any order of plain additions.
  bool shallow = true;
  /// On |a − b|, in any slice. Rounded up to two digits.
  double absolute = 0;
  /// The test fails if an element of greater magnitude is left out of one of the two sums.
  double catches_above = 0;
  /// The fraction of the elements that fail it when each in turn is taken out of the sums that were
  /// tried, whichever two are compared.
  double share = 0;
  /// For an empirical one: how many sums of each slice it rests on.
  std::uint64_t sums = 0;
  /// For an empirical one: `empirical_margin` times that widest gap, rounded up to two digits.
  double of_adding = 0;
};

/// Why some or all tolerances are missing.
enum class no_tolerance : std::uint8_t {
  one_order,  ///< there are fewer than two terms
  not_finite,
  could_overflow,
  did_overflow,
  statistic,
};

struct tolerances {
  dtype accumulator = dtype::f64;
  /// In a shallow tree, no term passes through more additions than this.
  std::uint64_t height = 0;
  /// The strategies whose own bound for this data is no greater than a shallow tree's.
  std::vector<std::string> covered = {};
  /// Rigorous ones first. Empty where no tolerance means anything.
  std::vector<tolerance> found = {};
  std::optional<no_tolerance> missing = {};
  dtype overflowing = dtype::f64;  ///< the narrower of the accumulator and the result
};

/// As `tolerances::height`, for `count` terms.
std::uint64_t shallow_height(std::uint64_t count);

/// For two orders that both use `types`.
tolerances find_tolerances(const slices& x, const arithmetic& types,
                           progress& monitor = progress::none());

}  // namespace sumscope::study
