// How far a printed value is from the truth, and how easily luck or other data would print it.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/number_text.hpp"
#include "base/philox.hpp"
#include "model/bounds.hpp"
#include "strategy/job.hpp"
#include "study/explain/steps.hpp"
#include "study/statistic_truth.hpp"
#include "study/wording.hpp"

namespace sumscope::study {
namespace {

// An order that was not tried may err a few times more than the worst that was.
constexpr double margin = 4;
constexpr std::uint64_t most_shuffles = 1000;
constexpr std::uint64_t most_nudges = 200;
// Fewer trials than this say nothing.
constexpr std::uint64_t least_trials = 10;
// Two maths libraries disagree on about this many of their results.
constexpr std::uint64_t nudge_one_in = 20;

double nearest(const exact_number& x) { return x.round_to(dtype::f64); }

plan plain_loop(const explain_evidence& on) {
  choices chosen = on.asked.chosen;
  chosen.at = {};
  chosen.where.reset();
  return make_plan(strategy::parse("naive"), on.input.array.info.type, chosen);
}

// The largest finite error among the orders that add in a type that holds `accumulator`.
double largest_error(const explain_evidence& on, dtype accumulator) {
  const double truth = nearest(on.truth);
  double largest = 0;
  for (std::size_t i = 0; i < on.candidates.size(); ++i) {
    const double error = std::abs(on.values[i] - truth);
    if (!std::isfinite(error) || error <= largest) continue;
    if (holds(on.candidates[i].plan_for(on.input).types.accumulate, accumulator)) largest = error;
  }
  return largest;
}

double slack(const explain_evidence& on, const value_reading& taken) {
  const double truth = nearest(on.truth);
  return margin * (taken.usual_error + half_spacing(truth, on.usual_type()));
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
  if (trials < least_trials) return {};
  std::vector<char> hits(trials);
  run_in_batches(trials, elements, activity, monitor,
                 [&](std::size_t i) { hits[i] = is_hit(i + 1) ? 1 : 0; });
  return {trials, static_cast<std::uint64_t>(std::ranges::count(hits, 1))};
}

// Other operations on the same data that the value fits.
void add_other_operations(std::vector<std::string>& slips, const explain_evidence& on,
                          const printed_number& printed, double relative_slack) {
  using kind = statistic::kind;
  const choices& chosen = on.asked.chosen;
  const std::pair<operation, statistic> others[] = {{operation::sum, {}},
                                                    {operation::mean, {}},
                                                    {operation::sum, {kind::var, 0}},
                                                    {operation::sum, {kind::var, 1}},
                                                    {operation::sum, {kind::std, 0}},
                                                    {operation::sum, {kind::std, 1}}};
  double best = 0;
  std::string said;
  for (const auto& [op, stat] : others) {
    if (stat.is_spread() != chosen.stat.is_spread() || chosen.stat.is_dot()) continue;
    if (op == chosen.op && stat.what == chosen.stat.what && stat.ddof == chosen.stat.ddof) continue;
    const exact_number other = true_result(on.input.array.data, {}, op, stat);
    const double gap = printed.distance(nearest(other));
    if (!other.finite || gap > relative_slack * std::abs(nearest(other))) continue;
    if (!said.empty() && gap >= best) continue;
    best = gap;
    said =
        fmt::format("It is close to the {}, {}: try --op {}{}.", op_title(op, stat), other.text(9),
                    op_name(op, stat), stat ? fmt::format(" --ddof {}", stat.ddof) : "");
  }
  if (!said.empty()) slips.push_back(said);
}

// A value left out is named only if it is at an end, or the only one that fits.
void add_missing_value(std::vector<std::string>& slips, const explain_evidence& on,
                       const printed_number& printed, double allowed) {
  const values x = on.input.array.data;
  if (x.count < 2) return;
  const bool mean = on.asked.chosen.op == operation::mean;
  const auto n = static_cast<double>(x.count);
  const double sum = nearest(on.truth) * (mean ? n : 1);
  const auto fits = [&](std::uint64_t i) {
    return printed.distance((sum - x[i]) / (mean ? n - 1 : 1)) <= allowed;
  };
  std::vector<std::uint64_t> fitting;
  for (std::uint64_t i = 0; i < x.count && fitting.size() < 2; ++i) {
    if (fits(i)) fitting.push_back(i);
  }
  if (fits(x.count - 1)) fitting = {x.count - 1};
  if (fitting.empty() || (fitting.size() > 1 && fitting[0] != 0)) return;
  const std::uint64_t i = fitting[0];
  slips.push_back(fmt::format("Leaving out {}, which is {}, would give about this value.",
                              i == x.count - 1 ? "the last value"
                              : i == 0         ? "the first value"
                                               : fmt::format("the value at index {}", i),
                              shortest_text(x[i], x.type)));
}

void add_narrower_type(std::vector<std::string>& slips, const explain_evidence& on,
                       const printed_number& printed) {
  const values x = on.input.array.data;
  if (size_of(x.type) == 2) return;
  const double adding = margin * largest_error(on, dtype::f32);
  for (const dtype type : {dtype::f32, dtype::f16, dtype::bf16}) {
    if (type == x.type) continue;
    long_accumulator total;
    for (std::uint64_t i = 0; i < x.count; ++i) total.add(round_to(x[i], type));
    const exact_number narrowed = true_result(total, on.asked.chosen.op);
    if (!narrowed.finite) continue;
    const double value = nearest(narrowed);
    if (printed.distance(value) > adding + half_spacing(value, type)) continue;
    slips.push_back(
        fmt::format("It fits the data rounded to {0}, which gives {1}: try --convert {0}.",
                    name_of(type), narrowed.text(9)));
    return;
  }
}

// Whether E[x²] − E[x]² could err so much. It keeps the rounding errors of both terms, which are at
// their worst in a plain loop, however little is left of the terms themselves.
bool fits_one_pass(const explain_evidence& on, const printed_number& printed) {
  const values x = on.input.array.data;
  const statistic stat = on.asked.chosen.stat;
  const bool root = stat.what == statistic::kind::std;
  const auto n = static_cast<double>(x.count);
  const double scale = n / (n - static_cast<double>(stat.ddof));
  const double truth = nearest(on.truth);
  const double variance = root ? truth * truth : truth;
  const double mean = nearest(true_result(x, operation::mean));
  if (mean * mean <= variance) return false;

  const dtype type = plain_loop(on).types.accumulate;
  double sum = 0;
  double squares = 0;
  for (std::uint64_t i = 0; i < x.count; ++i) {
    sum = round_to(sum + x[i], type);
    squares = round_to(squares + round_to(x[i] * x[i], type), type);
  }
  const double moment = variance / scale + mean * mean;
  const double adding = std::abs(squares / n - moment) + 2 * std::abs(mean * (sum / n - mean));
  const double last_place = 2 * std::max(half_spacing(moment, x.type), half_spacing(moment, type));
  const double allowed = margin * scale * (adding + last_place);
  if (!std::isfinite(allowed)) return false;
  if (!root) return printed.distance(variance) <= allowed;
  const double value = nearest(printed.number());
  if (std::isnan(value)) return allowed > variance;
  const double least = std::sqrt(std::max(variance - allowed, 0.0));
  return printed.distance(std::clamp(value, least, std::sqrt(variance + allowed))) == 0;
}

}  // namespace

dtype explain_evidence::usual_type() const { return plain_loop(*this).types.round_to; }

bool explain_evidence::prints(std::size_t candidate, const printed_number& printed) const {
  if (printed.matches(values[candidate], types[candidate])) return true;
  const explain_candidate& c = candidates[candidate];
  return input.array.info.whole && c.how.info().accumulator == accumulator_rule::exact &&
         types[candidate] == dtype::f64 && truth.finite && printed.number().finite == truth.finite;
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

  plan loop = plain_loop(on);
  const double chained = run_once(loop, x, on.input.with.data);
  const double truth = nearest(on.truth);
  taken.usual_error = largest_error(on, loop.types.accumulate);
  if (std::isfinite(chained - truth)) {
    taken.usual_error = std::max(taken.usual_error, std::abs(chained - truth));
  }
  // A chain's bound holds for any order, except that of a variance, which rests on its own mean.
  if (!loop.stat.is_spread() && !on.input.has_remainders()) {
    taken.bound = bound_for(loop, x, on.input.with.data, chained);
  }
  if (taken.bound && !on.asked.chosen.round_to && size_of(x.type) == 2) {
    taken.bound = add_up(*taken.bound, half_spacing(std::abs(truth) + *taken.bound, x.type));
  }

  const double gap = printed.distance(truth);
  const bool hopeless = !on.truth.finite || (taken.bound && std::isfinite(gap) &&
                                             gap > *taken.bound + half_spacing(truth, dtype::f64));
  taken.alone = hopeless                  ? explain_verdict::different_data
                : gap <= slack(on, taken) ? explain_verdict::rounding_size
                                          : explain_verdict::too_far;
  taken.orders.trials = on.candidates.size();
  for (std::size_t i = 0; i < on.candidates.size(); ++i) {
    if (!on.prints(i, printed)) continue;
    ++taken.orders.hits;
    taken.alone = std::min(taken.alone, on.candidates[i].is_library() ? explain_verdict::library
                                                                      : explain_verdict::order);
  }
  return taken;
}

hit_count try_shuffles(const explain_evidence& on, const explain_candidate& best,
                       const printed_number& printed, std::uint64_t work, progress& monitor) {
  // A shuffle costs as much as several sums.
  constexpr std::uint64_t cost = 10;
  const values x = on.input.array.data;
  plan order = best.plan_for(on.input);
  if (!order.depends_on().contains(condition::shuffle)) {
    order = make_plan(strategy::parse("pairwise"), x.type, best.chosen);
  }
  const std::uint64_t trials = std::min(most_shuffles, work / (cost * x.count + 1));
  return count_hits(trials, cost * x.count, "trying shuffles", monitor, [&](std::uint64_t seed) {
    plan shuffled = order;
    shuffled.at.set(condition::shuffle, order.at[condition::shuffle] + seed);
    return printed.matches(run_once(shuffled, x, on.input.with.data), order.types.round_to);
  });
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
  const std::uint64_t trials = std::min(most_nudges, work / (elements + 1));
  return count_hits(trials, elements, "changing last bits", monitor, [&](std::uint64_t seed) {
    const array_buffer copy = nudged(x, seed);
    return std::ranges::any_of(libraries, [&](const plan& p) {
      return printed.matches(run_once(p, copy.view(), on.input.with.data), p.types.round_to);
    });
  });
}

std::vector<finding> likely_slips(const explain_evidence& on, const printed_number& printed,
                                  const value_reading& taken) {
  std::vector<std::string> slips;
  if (!on.truth.finite) return {};
  const double allowed = slack(on, taken);
  const bool finite = printed.number().finite.has_value();
  if (finite && !on.truth.is_zero()) {
    add_other_operations(slips, on, printed, std::min(allowed / std::abs(nearest(on.truth)), 0.1));
  }
  if (slips.empty() && on.asked.chosen.stat.is_spread() && fits_one_pass(on, printed)) {
    return {{one_pass_topic,
             "The mean is large beside the spread, so E[x^2] - E[x]^2 cancels, and can err this "
             "much. Subtract the mean before squaring, or use Welford's method.",
             {}}};
  }
  if (finite && slips.empty() && !on.asked.chosen.stat) {
    add_narrower_type(slips, on, printed);
    add_missing_value(slips, on, printed, allowed);
  }
  std::vector<finding> found;
  found.reserve(slips.size());
  for (std::string& text : slips) found.push_back({"slip", std::move(text), {}});
  return found;
}

}  // namespace sumscope::study
