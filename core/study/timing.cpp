#include "study/timing.hpp"

#include <algorithm>
#include <chrono>

namespace sumscope::study {

timed_run run_timed(job& work, double budget) {
  const auto start = std::chrono::steady_clock::now();
  const std::span<const double> values = work.run();
  const std::chrono::duration<double> first = std::chrono::steady_clock::now() - start;
  timed_run done{{values.begin(), values.end()}, std::nullopt};
  if (!work.has_time()) return done;
  if (first.count() > budget && work.what().where == backend::cpu) {
    done.seconds = first.count();
    return done;
  }

  std::uint64_t repeats = 1;
  const std::optional<double> once = work.time(repeats);
  if (!once) return done;
  double spent = *once;
  while (spent < shortest_sample) spent = work.time(repeats *= 4).value();

  std::vector<double> samples{spent};
  while (samples.size() < 3 || (samples.size() < 9 && spent < budget)) {
    spent += samples.emplace_back(work.time(repeats).value());
  }
  std::ranges::sort(samples);
  done.seconds = samples[(samples.size() - 1) / 2] / static_cast<double>(repeats);
  return done;
}

}  // namespace sumscope::study
