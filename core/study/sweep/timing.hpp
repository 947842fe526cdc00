#pragma once

#include "study/results.hpp"
#include "study/sweep/staging.hpp"

namespace sumscope::study {

struct plan_time {
  double seconds = 0;  ///< the median for one run
  time_spread spread;
};

/// Times plans in rounds, a warm-up and a sample of each in every round, so that a passing
/// disturbance falls on all alike. It takes from three to nine rounds, in about `budget` seconds.
/// The result stops short where the budget has no room for more plans, but never before the first
/// `essential` of them. A device that cannot tell the time leaves a gap.
std::vector<std::optional<plan_time>> time_interleaved(staging& data,
                                                       std::span<const plan* const> plans,
                                                       std::size_t essential, double budget,
                                                       progress& monitor = progress::none());

/// From at least one sample.
plan_time median_and_spread(std::vector<double> seconds);

}  // namespace sumscope::study
