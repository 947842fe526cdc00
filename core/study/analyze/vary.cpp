#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "strategy/job.hpp"
#include "strategy/library.hpp"
#include "study/analyze/diagnose.hpp"

namespace sumscope::study {

std::vector<std::uint64_t> usual_values(condition c) {
  switch (c) {
    case condition::simd: return {0, 128, 256, 512};
    case condition::threads: return {1, 2, 4, 6, 8};
    case condition::ranks: return {2, 8, 64, 512};
    case condition::grid: return {1, 80, 132, 1024};
    case condition::block: return {64, 128, 256, 1024};
    case condition::sms: return {40, 80, 108, 132};
    default: return {0, 1, 2, 3};
  }
}

sensitivity vary(const plan& p, condition varied, values x, progress& monitor, values with) {
  plan trial = p;
  trial.where = backend::model;
  // A race needs runners.
  if (!p.depends_on().contains(varied)) trial.at.set(condition::threads, 8);

  sensitivity found{p.how, p.types.round_to, varied, {}, {}, 0};
  for (const condition c : trial.depends_on().members()) {
    if (c != varied && trial.at.has(c)) found.others.set(c, trial.at[c]);
  }
  for (const std::uint64_t setting : usual_values(varied)) {
    monitor.report(fmt::format("{} at {}={}", p.how.text(), name_of(varied), setting), -1);
    trial.at.set(varied, setting);
    const double value = run_once(trial, x, with);
    for (const sensitivity::outcome& earlier : found.outcomes) {
      if (same_number(value, earlier.value)) continue;
      const double gap = std::abs(value - earlier.value);
      found.spread =
          std::isnan(gap) ? std::numeric_limits<double>::infinity() : std::max(found.spread, gap);
    }
    found.outcomes.push_back({setting, value});
  }
  return found;
}

std::optional<strided_sum> try_numpy_alone(const input_report& input, values x) {
  for (const result& r : input.results) {
    const library_info* library = r.what.how.info().library;
    if (library == nullptr || !library->chains_across_rows || !r.what.place.strided()) continue;
    const dtype type = r.what.types.round_to;
    const plan alone = placed(r.what, {});
    const strided_sum found{type, r.what.types.accumulate, alone.types.accumulate,
                            r.values[input.worst_slice], run_once(alone, x)};
    const severity in_place = deviation_of(found.in_place, *input.truth, type).rank;
    severity doubled = deviation_of(found.alone, *input.truth, type).rank;
    doubled.size *= 2;
    if (in_place.exceeds(4) && in_place > doubled) return found;
  }
  return std::nullopt;
}

// Shuffling costs far more than summing, so the first strategy that it moves stands for the rest,
// and on long data the first of all.
std::vector<sensitivity> vary_conditions(const input_report& input, values x, values with,
                                         progress& monitor) {
  constexpr std::uint64_t max_count_to_shuffle_often = 1 << 14;
  std::vector<sensitivity> found;
  if (x.count < 3) return found;
  const std::vector<const result*> rows = input.comparable();
  for (const condition_info& c : all_conditions()) {
    for (const result* r : rows) {
      if (!r->what.how.info().depends_on.contains(c.id)) continue;
      found.push_back(vary(r->what.for_slice(input.worst_slice), c.id, x, monitor, with));
      if (c.id == condition::shuffle &&
          (found.back().spread != 0 || x.count > max_count_to_shuffle_often))
        break;
    }
  }
  return found;
}

}  // namespace sumscope::study
