// Whether sums that were computed elsewhere are as near the truth as rounding accounts for.
#pragma once

#include "base/progress.hpp"
#include "model/model.hpp"
#include "operation/truth.hpp"

namespace sumscope::study {

/// Which of the tolerances in tolerance.hpp to apply.
struct allowance {
  bool shallow = true;
  bool rigorous = false;
};

struct closeness {
  std::uint64_t failing = 0;
  // The failing slice that exceeds its tolerance by the greatest factor.
  std::uint64_t slice = 0;
  exact_number truth;
  exact_number error;
  double tolerance = 0;
};

/// `found` has a result for each slice. A slice may be off by its own rigorous bound or, unless
/// that is asked for, by the empirical tolerance if it is less; and then by the rounding of the
/// result. Where the truth is not finite, or beyond the result type, it must be matched.
closeness judge_closeness(const slices& x, std::span<const double> found, const arithmetic& types,
                          allowance allowed, progress& monitor = progress::none());

}  // namespace sumscope::study
