// A statistic as real code computes it. In the accumulator type, a variance takes the strategy's
// mean, rounds each difference from it and each square, and sums the squares with the strategy. A
// sum of products rounds each product, with no fused multiply-add. A strategy that never rounds
// gives the true value, rounded once.
#pragma once

#include "strategy/job.hpp"

namespace sumscope {

/// What `job` does for a statistic, once the data has been shuffled and placed.
class statistic_job {
 public:
  statistic_job(const plan& p, const slices& x, values with);

  void run(double* results);
  /// As `job::run_each`, for a model.
  std::vector<double> run_each(std::span<const std::uint64_t> runs);
  std::optional<traced> trace(trace_sink& sink);

  // What the last run held on the way, for a strategy that rounds.

  /// One for each slice of a variance.
  std::span<const double> means() const { return means_; }
  /// The rounded squares or products, and the plan that summed them.
  job& summing() { return *summing_; }

 private:
  void make_terms();

  plan plan_;
  slices data_;
  values with_;
  std::optional<job> averaging_;
  std::span<const double> means_;
  array_buffer terms_;
  std::optional<job> summing_;
};

/// For a plan that never rounds, on data as it lies.
void exact_statistics(const plan& p, const slices& x, values with, double* results);

/// The type in which the sum of the terms is divided and its root taken. A narrow result type must
/// not make a variance overflow before that.
inline dtype working_type(const arithmetic& types) {
  return holds(types.round_to, types.accumulate) ? types.round_to : types.accumulate;
}

/// Absent, besides where `model::bound` is, for an accumulator narrower than the data, and for a
/// race whose sum is only a step: a variance's terms change with its mean.
std::optional<double> statistic_bound(const plan& p, values x, values with, double value);

}  // namespace sumscope
