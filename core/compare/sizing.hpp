// From distances to sizes and a verdict. docs/comparing-runs.md states these rules.
#pragma once

#include "compare/measure.hpp"

namespace sumscope::compare {

/// Why a verdict was reached.
enum class reason : std::uint8_t {
  same_bits,
  structure,
  lone_rows,      ///< keys that only one table has
  reordered,      ///< the rows of two tables, which were compared in order
  other_cells,    ///< words, or the places of missing values
  unreadable,     ///< the rest is identical
  other_values,   ///< the tensors are identical
  equal_numbers,  ///< only signs of zeros and NaNs' payloads differ
  non_finite,
  rearranged,  ///< the same values in other places
  uncorrelated,
  // Few steps after identical weights:
  other_direction,  ///< most matrices moved in different directions
  other_length,     ///< they moved the same way, but not as far
  other_step,       ///< some tensors moved otherwise
  rounding,
  small_step,      ///< of rounding size beside the weights, but not beside how far they moved
  coarse,          ///< of rounding size for weights so coarse that a whole step is too
  outliers,        ///< a few tensors far apart, among many that differ at most in their last bits
  far_line,        ///< a log starts to differ by rounding size, and elsewhere by more
  not_floats,      ///< integers or strings differ, and any floats only by rounding
  clock_or_count,  ///< floats differ that may be time stamps or counts
  zero_in_one,     ///< some tensors are all zeros in one run only
  between,
};

struct sizing {
  reason why = reason::same_bits;
  std::vector<gap_size> sizes;  ///< one for each tensor
  // Over the floating-point tensors that differ, so that frozen ones do not dilute them.
  double relative = 0;
  double limit = 0;  ///< the greatest `relative` that is of rounding size
  std::optional<double> correlation;
  const io::element_type* coarsest = nullptr;
  std::size_t noise = 0;  ///< vectors that `relative` leaves out as amplified rounding noise
  /// The tensors that `why` rests on. For `between`, those that differ, if it is one or no matrix.
  std::vector<std::size_t> culprits;
  // With a history: means over the matrices that moved, or over `culprits` that stand apart.
  std::optional<double> gap_over_step;
  double step_cosine = 1;
  double step_ratio = 1;    ///< of the second run's move to the first's
  bool few_steps = false;   ///< too few for a last-bit difference to grow
  bool unmoved = false;     ///< whether every matrix of the earlier step is as it was, in both runs
  bool widespread = false;  ///< whether `culprits` are most matrices, or much like the rest
  bool hangs_on_vectors = false;  ///< whether `history::inert` could change the verdict
};

sizing size_up(const measured_pair& pair, const history* past);

/// The vectors whose gap the matrices would show if it changed the gradients, and do not.
std::vector<std::string> inert_vectors(const measured_pair& pair, const history& past);

verdict verdict_for(reason why);

}  // namespace sumscope::compare
