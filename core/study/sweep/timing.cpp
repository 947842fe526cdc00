#include "study/sweep/timing.hpp"

#include <algorithm>

#include "study/timing.hpp"

namespace sumscope::study {
namespace {

constexpr int min_rounds = 3;
constexpr int max_rounds = 9;
constexpr double noisy_spread = 0.1;

struct sampled {
  std::uint64_t repeats = 0;  // 0 until the first sample has set it
  std::vector<double> seconds;
};

void sample(staging& data, const plan& p, double shortest, sampled& into) {
  job work = data.job_for(p);
  if (!work.has_time()) return;
  const stopwatch clock;
  work.run();
  // The data is in use already, so there is little to warm up, and a long run does not show it.
  if (const double once = clock.seconds(); p.where == backend::cpu && once > 5 * shortest) {
    return into.seconds.push_back(once);
  }
  if (p.where != backend::cpu) shortest = shortest_sample;
  const bool first = into.repeats == 0;
  if (first) into.repeats = 1;
  std::optional<double> spent = work.time(into.repeats);
  while (first && spent && *spent < shortest) spent = work.time(into.repeats *= 4);
  if (spent) into.seconds.push_back(*spent / static_cast<double>(into.repeats));
}

}  // namespace

plan_time median_and_spread(std::vector<double> seconds) {
  std::ranges::sort(seconds);
  const std::size_t last = seconds.size() - 1;
  const double median = (seconds[last / 2] + seconds[last - last / 2]) / 2;
  const double quartiles = seconds[last - last / 4] - seconds[last / 4];
  const double relative = median > 0 ? quartiles / median : 0;
  return {median, {relative, static_cast<std::uint32_t>(seconds.size()), relative > noisy_spread}};
}

std::vector<std::optional<plan_time>> time_interleaved(staging& data,
                                                       std::span<const plan* const> plans,
                                                       std::size_t essential, double budget,
                                                       progress& monitor) {
  const stopwatch clock;
  // A tight budget shortens the samples, down to some fifty readings of the clock. A sample and
  // its calibration take up to five times the shortest.
  const double shortest = std::clamp(
      budget / (5.0 * max_rounds * static_cast<double>(essential + 1)), 2e-6, shortest_sample);
  std::vector<sampled> all;
  for (const plan* p : plans) {
    if (all.size() >= essential && clock.seconds() * min_rounds > budget) break;
    monitor.report("timing", 0);
    sample(data, *p, shortest, all.emplace_back());
  }
  for (int round = 1; round < max_rounds; ++round) {
    // Further rounds are a luxury, and get only part of the budget.
    if (round >= min_rounds && clock.seconds() / round * (round + 1) > budget / 3) break;
    for (std::size_t i = 0; i < all.size(); ++i) {
      monitor.report("timing", static_cast<double>(round) / max_rounds);
      if (!all[i].seconds.empty()) sample(data, *plans[i], shortest, all[i]);
    }
  }
  std::vector<std::optional<plan_time>> times(all.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!all[i].seconds.empty()) times[i] = median_and_spread(std::move(all[i].seconds));
  }
  return times;
}

}  // namespace sumscope::study
