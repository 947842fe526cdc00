#pragma once

#include "strategy/job.hpp"

namespace sumscope::study {

struct timed_run {
  std::vector<double> values;
  std::optional<double> seconds;  ///< for one run; absent for a model
};

/// Runs a job once, which also warms it up, and then times it: the median of up to nine samples
/// taken in about `budget` seconds. A run that alone outlasts the budget is its own sample.
timed_run run_timed(job& work, double budget = 0.03);

}  // namespace sumscope::study
