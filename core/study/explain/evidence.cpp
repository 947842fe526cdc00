// How far a printed value is from the truth, and how easily luck or other data would print it.
#include <algorithm>
#include <cmath>

#include <numbers>
#include "base/philox.hpp"
#include "model/bounds.hpp"
#include "strategy/job.hpp"
#include "strategy/product_job.hpp"
#include "study/explain/steps.hpp"

namespace sumscope::study {
namespace {

constexpr std::uint64_t max_shuffles = 1000;
constexpr std::uint64_t max_nudges = 200;
// Fewer trials than this say nothing.
constexpr std::uint64_t min_trials = 10;
// Two maths libraries disagree on about this many of their results.
constexpr std::uint64_t nudge_one_in = 20;

// Whether adding the terms of one sign first could give this infinity or NaN.
bool may_overflow_to(double special, values x, dtype accumulator) {
  double above = 0;
  double below = 0;
  bool infinite[2] = {};
  for (std::uint64_t i = 0; i < x.count; ++i) {
    if (std::isnan(x[i])) return false;
    (x[i] < 0 ? below : above) += x[i];
    if (std::isinf(x[i])) infinite[x[i] < 0 ? 0 : 1] = true;
  }
  const bool up = std::isinf(round_to(above, accumulator));
  const bool down = std::isinf(round_to(below, accumulator));
  return std::isnan(special) ? up && down : special > 0 ? up && !infinite[0] : down && !infinite[1];
}

// PyTorch and pandas use Welford's method. It rounds the mean at each step, so it errs more than
// two passes where that is large. One order may be lucky, so this is the worst of four.
double error_of_welford(const explain_evidence& on, dtype type) {
  const values x = on.input.array.data;
  const operation& op = on.asked.chosen.op;
  const auto r = [type](double wide) { return round_to(wide, type); };
  double largest = 0;
  for (std::uint64_t quarter = 0; quarter < 4; ++quarter) {
    double mean = 0;
    double squares = 0;
    for (std::uint64_t i = 0; i < x.count; ++i) {
      const double term = x[(i + x.count / 4 * quarter) % x.count];
      const double step = r(term - mean);
      mean = r(mean + r(step / static_cast<double>(i + 1)));
      squares = r(squares + r(step * r(term - mean)));
    }
    const double variance =
        squares / (static_cast<double>(x.count) - static_cast<double>(op.ddof()));
    const double error = (op.takes_root() ? std::sqrt(variance) : variance) - nearest(on.truth);
    if (std::isfinite(error)) largest = std::max(largest, std::abs(error));
  }
  return largest;
}

array_buffer nudged(values x, std::uint64_t seed) {
  array_buffer copy = array_buffer::copy_of(x);
  philox_sequence random(seed);
  with_type(x.type, [&]<class T>(T) {
    for (std::uint64_t first = 0; first < x.count; first += nudge_one_in) {
      const std::uint64_t i = first + random.below(std::min(nudge_one_in, x.count - first));
      if (x[i] == 0 || !std::isfinite(x[i])) continue;
      const std::uint64_t bits = bits_of(x.as<T>()[i]);
      copy.as<T>()[i] = from_bits<T>(random.below(2) == 0 ? bits + 1 : bits - 1);
    }
  });
  return copy;
}

hit_count count_hits(std::uint64_t trials, std::uint64_t elements, std::string_view activity,
                     progress& monitor, const std::function<bool(std::uint64_t)>& is_hit) {
  if (trials < min_trials) return {};
  std::vector<char> hits(trials);
  run_in_batches(trials, elements, activity, monitor,
                 [&](std::size_t i) { hits[i] = is_hit(i + 1) ? 1 : 0; });
  return {trials, static_cast<std::uint64_t>(std::ranges::count(hits, 1))};
}

// The results of unrelated orders are about normal. This is twice the chance at the peak, since so
// few of them give the width only roughly.
std::optional<double> chance_by_spread(const std::vector<double>& results, double width) {
  double mean = 0;
  double squares = 0;
  for (const double value : results)
    mean += (value - results[0]) / static_cast<double>(results.size());
  for (const double value : results) squares += std::pow(value - results[0] - mean, 2);
  const double deviation = std::sqrt(squares / static_cast<double>(results.size() - 1));
  if (!std::isnormal(deviation)) return std::nullopt;
  // After cancellation, the results that can occur lie many ulps apart.
  double pitch = std::ldexp(1.0, std::ilogb(deviation) + 1);
  for (const double value : results) {
    while (std::fmod(value - results[0], pitch) != 0) pitch /= 2;
  }
  return 2 * (width + pitch) / (deviation * std::sqrt(2 * std::numbers::pi));
}

}  // namespace

double largest_error(const explain_evidence& on, dtype accumulator) {
  const double truth = nearest(on.truth);
  double largest = 0;
  for (std::size_t i = 0; i < on.candidates.size(); ++i) {
    const double error = std::abs(on.values[i] - truth);
    if (!std::isfinite(error) || error <= largest) continue;
    const plan p = on.candidates[i].plan_for(on.input);
    if (holds(p.types.accumulate, accumulator) && (size_of(accumulator) == 2 || !narrows(p)))
      largest = error;
  }
  return largest;
}

double slack(const explain_evidence& on, const value_reading& taken) {
  const double truth = nearest(on.truth);
  return error_margin * (taken.usual_error + half_spacing(truth, on.usual_type()));
}

plan explain_evidence::plan_of(std::string_view name) const {
  choices chosen = asked.chosen;
  chosen.at = {};
  chosen.where.reset();
  return make_plan(strategy::parse(name), input.array.info.type, chosen);
}

bool explain_evidence::prints(std::size_t candidate, const printed_number& printed) const {
  if (printed.matches(values[candidate], types[candidate])) return true;
  const explain_candidate& c = candidates[candidate];
  return input.array.info.whole && c.how.info().never_rounds() && types[candidate] == dtype::f64 &&
         truth.finite && printed.number().finite == truth.finite;
}

value_reading take_reading(const explain_evidence& on, const printed_number& printed) {
  const values x = on.input.array.data;
  value_reading taken;
  taken.printed = printed.text();
  const dtype type = on.usual_type();
  taken.error = deviation_of(nearest(printed.number()), on.truth, type);
  if (printed.number().finite && on.truth.finite) {
    // A double cannot hold the printed decimal, which for f64 data would be most of the error.
    const rational gap = *printed.number().finite - *on.truth.finite;
    taken.error.absolute = {gap};
    if (taken.error.ulps) {
      const int spacing = spacing_exponent(on.truth.finite->binary_exponent(), type);
      const double ulps = (gap * rational::of_integer(1, -spacing)).round_to(dtype::f64);
      if (std::isfinite(ulps)) taken.error.ulps = ulps;
    }
  }

  plan loop = on.plan_of("naive");
  const double chained = run_once(loop, x, on.input.with.data);
  const double truth = nearest(on.truth);
  taken.usual_error = largest_error(on, loop.types.accumulate);
  if (std::isfinite(chained - truth)) {
    taken.usual_error = std::max(taken.usual_error, std::abs(chained - truth));
  }
  if (loop.op.is_centred()) {
    taken.usual_error = std::max(taken.usual_error, error_of_welford(on, loop.types.accumulate));
  }
  // A chain's bound holds for any order, except where it rests on its own mean or its own root.
  if (!loop.op.rounds_again() && !on.input.has_remainders()) {
    taken.bound = bound_for(loop, x, on.input.with.data, chained);
  }
  if (taken.bound && !on.asked.chosen.round_to && size_of(x.type) == 2) {
    taken.bound = add_up(*taken.bound, half_spacing(std::abs(truth) + *taken.bound, x.type));
  }

  const double gap = printed.distance(truth);
  const bool hopeless = !on.truth.finite || (taken.bound && std::isfinite(gap) &&
                                             gap > *taken.bound + half_spacing(truth, dtype::f64));
  taken.may_overflow = !loop.op.is_statistic() && !printed.number().finite &&
                       may_overflow_to(printed.number().special, x, loop.types.accumulate);
  taken.alone = hopeless ? explain_verdict::different_data : explain_verdict::too_far;
  if (taken.may_overflow || (!hopeless && gap <= slack(on, taken))) {
    taken.alone = explain_verdict::rounding_size;
  }
  taken.orders.trials = on.candidates.size();
  for (std::size_t i = 0; i < on.candidates.size(); ++i) {
    if (!on.prints(i, printed)) continue;
    ++taken.orders.hits;
    taken.alone = std::min(taken.alone, on.candidates[i].is_library() ? explain_verdict::library
                                                                      : explain_verdict::order);
  }
  return taken;
}

hit_count count_as_far(const explain_evidence& on, const arithmetic& types,
                       const printed_number& printed, const hit_count& shuffles) {
  if (!on.truth.finite) return {};
  const double truth = nearest(on.truth);
  const double gap = printed.distance(truth);
  // Nearer in, the orders crowd onto a few floats, and none stands out.
  if (gap <= error_margin * 2 * half_spacing(truth, types.round_to)) return {};
  // An error that no shuffle moves is the mark of its order, even where other orders err more.
  const bool steady = shuffles.is_most() && std::isfinite(gap);
  const double reach = std::max(gap / 16, error_margin * half_spacing(truth, types.round_to));
  hit_count others;
  for (std::size_t i = 0; i < on.candidates.size(); ++i) {
    // The rare orders are mostly more thread counts, which would swell the count with copies.
    if (on.candidates[i].met == explain_candidate::rarity::rare || on.prints(i, printed)) continue;
    const plan other = on.candidates[i].plan_for(on.input);
    const arithmetic own = other.types;
    if (narrows(other) || !holds(own.accumulate, types.accumulate) ||
        !holds(own.round_to, types.round_to))
      continue;
    ++others.trials;
    const double value = on.values[i];
    if (steady ? printed.distance(value) <= reach : !(std::abs(value - truth) < gap / 2)) {
      ++others.hits;
    }
  }
  return others;
}

hit_count try_shuffles(const explain_evidence& on, const plan& order, const printed_number& printed,
                       std::uint64_t work, progress& monitor) {
  // A shuffle costs as much as several sums.
  constexpr std::uint64_t cost = 10;
  const values x = on.input.array.data;
  std::uint64_t trials = std::min(max_shuffles, work / (cost * x.count + 1));
  // It is worth a few times the work to have any.
  if (4 * trials >= min_trials) trials = std::max(trials, min_trials);
  std::vector<double> results(trials);
  hit_count found =
      count_hits(trials, cost * x.count, "trying shuffles", monitor, [&](std::uint64_t seed) {
        plan shuffled = order;
        shuffled.at.set(condition::shuffle, order.at[condition::shuffle] + seed);
        results[seed - 1] = run_once(shuffled, x, on.input.with.data);
        return printed.matches(results[seed - 1], order.types.round_to);
      });
  if (found.trials != 0 && found.hits == 0 && trials < max_shuffles) {
    // A printed number stands for one float more than fit in its width, at most.
    found.by_spread = chance_by_spread(results, printed.width());
  }
  return found;
}

hit_count try_nudges(const explain_evidence& on, const printed_number& printed, std::uint64_t work,
                     progress& monitor) {
  const values x = on.input.array.data;
  std::vector<plan> libraries;
  for (const explain_candidate& c : on.candidates) {
    if (c.is_library() && c.met == explain_candidate::rarity::usual) {
      libraries.push_back(c.plan_for(on.input));
    }
  }
  if (libraries.empty()) return {};
  const std::uint64_t elements = libraries.size() * x.count;
  const std::uint64_t trials = std::min(max_nudges, work / (elements + 1));
  return count_hits(trials, elements, "changing last bits", monitor, [&](std::uint64_t seed) {
    const array_buffer copy = nudged(x, seed);
    return std::ranges::any_of(libraries, [&](const plan& p) {
      return printed.matches(run_once(p, copy.view(), on.input.with.data), p.types.round_to);
    });
  });
}

}  // namespace sumscope::study
