// From distances to sizes and a verdict. docs/comparing-runs.md states these rules.
#pragma once

#include "study/compare/measure.hpp"

namespace sumscope::study {

/// Why a verdict was reached, which picks its sentences.
enum class reason : std::uint8_t {
  same_bits,
  structure,
  unreadable,     ///< the rest is identical
  other_values,   ///< the tensors are identical
  equal_numbers,  ///< only signs of zeros and NaNs' payloads differ
  non_finite,
  rearranged,  ///< the same values in other places
  uncorrelated,
  other_step,  ///< from one checkpoint to the next, the runs went different ways
  rounding,
  small_step,  ///< of rounding size beside the weights, but not beside how far they moved
  far_line,    ///< a log starts to differ by rounding size, and elsewhere by more
  not_floats,  ///< integers or strings differ, and any floats only by rounding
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
  // With a history.
  std::optional<double> gap_over_step;
  std::optional<double> step_cosine;
};

sizing size_up(const measured_pair& pair, const history* past);

verdict verdict_for(reason why);

}  // namespace sumscope::study
