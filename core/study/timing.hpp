#pragma once

#include <chrono>

#include "strategy/job.hpp"

namespace sumscope::study {

/// In seconds. Long enough that reading the clock, which takes some tens of nanoseconds, does not
/// show.
inline constexpr double shortest_sample = 50e-6;

class stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Below this a time is mostly the cost of the call, and says little about the strategy.
inline constexpr std::uint64_t min_count_to_compare = 1000;

struct timed_run {
  std::vector<double> values;
  std::optional<double> seconds;  ///< for one run; absent for a model or a simulated GPU
};

/// Runs a job once, which also warms it up, and then times it: the median of up to nine samples
/// taken in about `budget` seconds. A run that alone outlasts the budget is its own sample.
timed_run run_timed(job& work, double budget = 0.03);

}  // namespace sumscope::study
