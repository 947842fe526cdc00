// What explains the errors in one input.
#pragma once

#include <vector>

#include "operation/truth.hpp"
#include "strategy/strategy.hpp"

namespace sumscope::study {

/// These count the whole array, whatever the axis.
struct non_finite_values {
  std::uint64_t nans = 0;
  std::uint64_t plus_infinities = 0;
  std::uint64_t minus_infinities = 0;
  std::uint64_t first_index = 0;  ///< in C order
  double first_value = 0;
  rational sum_of_the_rest;

  std::uint64_t count() const { return nans + plus_infinities + minus_infinities; }
};

/// A value such as -999, far from all the others, that probably stands for no value.
struct suspect_code {
  std::string spelling;
  std::uint64_t count = 0;
  double least = 0;  ///< of the other values
  double greatest = 0;
};

/// The error of one strategy against the numbers as their source has them, in three parts.
struct error_split {
  std::string strategy;
  /// Absent where reading or converting may have changed a slice: only the whole is known.
  std::optional<rational> input;
  rational accumulation;
  rational result_rounding;
  dtype accumulator = dtype::f64;
  dtype round_to = dtype::f64;
};

/// A run of terms that mattered, and that each left an accumulator unchanged.
struct stall {
  std::string strategy;
  dtype accumulator = dtype::f64;
  std::uint64_t index = 0;      ///< of the first term of the run
  double value = 0;             ///< at which the accumulator stood
  std::uint64_t terms = 0;      ///< in the run
  std::uint64_t swallowed = 0;  ///< in the whole sum
};

/// Present unless no order of additions can overflow.
struct overflow_risk {
  dtype accumulator = dtype::f64;
  rational reach;  ///< the sum of the terms of one sign, whichever is larger
  /// Whether `reach` is out of range. If not, only rounding errors could carry a sum there.
  bool beyond_range = false;
  std::vector<std::string> strategies;  ///< that did overflow
  std::optional<std::uint64_t> index;   ///< the term at which the first of them did
};

/// What working in the storage type does to 16-bit data.
struct narrow_storage {
  double chained = 0;  ///< left to right in an accumulator of that type
  std::optional<stall> stalled;
  std::optional<overflow_risk> overflow;
  double rounded_back = 0;  ///< the true result rounded to that type
  deviation rounding_cost;
};

/// The value of an all-reduce over some number of ranks.
struct all_reduce {
  std::string strategy;
  std::uint64_t ranks = 0;
  dtype wire = dtype::f64;
  double value = 0;
};

/// A left-to-right sum beside Kahan's, where compensation makes a marked difference.
struct piled_errors {
  double plain = 0;
  double compensated = 0;
};

/// NumPy's result for a slice across rows, where that is markedly worse than for its values alone.
struct strided_sum {
  dtype round_to = dtype::f64;
  dtype in_place_accumulator = dtype::f64;
  dtype alone_accumulator = dtype::f64;
  double in_place = 0;
  double alone = 0;
};

/// The additions of a short left-to-right sum that rounded.
struct rounding_trace {
  struct step {
    std::uint64_t index;
    double before;
    double term;
    double after;
  };

  dtype accumulator = dtype::f64;
  std::vector<step> steps;
  double forwards = 0;
  double backwards = 0;  ///< the sum from right to left
};

/// One strategy's model under several values of one condition.
struct sensitivity {
  struct outcome {
    std::uint64_t setting;
    double value;
  };

  strategy how;
  dtype round_to = dtype::f64;
  condition varied = condition::shuffle;
  conditions others;
  std::vector<outcome> outcomes;
  /// The greatest value less the least: zero if the bits stay put, infinite if one overflows.
  double spread = 0;
};

/// The largest error of a statistic, and where it arose.
struct statistic_error {
  std::string strategy;
  dtype accumulator = dtype::f64;
  rational from_mean;
  rational from_terms;    ///< from rounding the differences, the squares or the products
  rational from_summing;  ///< and from whatever follows the sum
  double mean = 0;        ///< as a variance found it
  rational true_mean = {};
  std::optional<stall> stalled = {};
  /// Whether the strategy is one for products. `from_terms` is then from rounding the factors.
  bool orders_products = false;

  rational total() const { return from_mean + from_terms + from_summing; }
};

/// What only a statistic has.
struct statistic_diagnosis {
  std::array<std::optional<non_finite_values>, 2> non_finite;  ///< in each operand
  /// About how far reading or converting the operands can have moved the result.
  std::optional<double> input_reach;
  std::vector<std::string> overflowed;  ///< strategies, although the result is in range
  std::vector<std::string>
      overflowed_narrow;  ///< the same for those that narrow a part or a factor
  std::optional<statistic_error> largest;
  bool all_correct = false;  ///< whether every comparable result is correctly rounded
  /// For a matrix product, the entries in which its comparable strategies for products disagree.
  /// Absent if there are none.
  std::optional<std::uint64_t> kernels_differ;
};

/// What to use, as places in the input's results.
struct recommendation {
  std::optional<std::size_t> exact;
  /// One that is accurate here and keeps its bits anywhere, if it saves time or there is no
  /// `exact`.
  std::optional<std::size_t> fast;
  std::size_t yardstick = 0;  ///< beside whose time theirs is told
  bool none_fits = false;
};

/// With an axis, this describes the worst slice.
struct diagnosis {
  bool full = false;               ///< otherwise it ends with `trusted_digits`
  dtype accumulator = dtype::f64;  ///< of the strategies that have no rule of their own
  dtype round_to = dtype::f64;

  std::optional<non_finite_values> non_finite;
  std::vector<suspect_code> suspects;  ///< in the whole array
  /// Σ|x| / |Σx|, infinite where the terms cancel to zero. Absent unless some term is not zero and
  /// all are finite.
  std::optional<exact_number> condition_number;
  /// The significant decimal digits that every strategy with that accumulator got right.
  std::optional<int> trusted_digits;
  std::optional<error_split> split;             ///< of the largest finite error of all
  std::optional<error_split> comparable_split;  ///< of the largest among the comparable results
  std::vector<stall> stalls;                    ///< the longest first
  std::optional<overflow_risk> overflow;
  std::optional<narrow_storage> narrow;
  std::vector<all_reduce> all_reduces;
  std::optional<piled_errors> drifted;
  std::optional<strided_sum> numpy_axis;
  std::optional<rounding_trace> trace;
  std::vector<sensitivity> sensitivities;

  statistic_diagnosis statistic;
  recommendation recommended;
};

}  // namespace sumscope::study
