// Mistakes that would give about the value, where no order prints it.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/number_text.hpp"
#include "model/bounds.hpp"
#include "study/explain/steps.hpp"
#include "study/statistic_truth.hpp"
#include "study/wording.hpp"

namespace sumscope::study {
namespace {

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

// Among many values one would fit by luck, so it is named only if it is at an end, or no other
// comes near.
void add_missing_value(std::vector<std::string>& slips, const explain_evidence& on,
                       const printed_number& printed, double allowed) {
  const values x = on.input.array.data;
  if (x.count < 2) return;
  const bool mean = on.asked.chosen.op == operation::mean;
  const auto n = static_cast<double>(x.count);
  const double sum = nearest(on.truth) * (mean ? n : 1);
  const auto gap = [&](std::uint64_t i) {
    return printed.distance((sum - x[i]) / (mean ? n - 1 : 1));
  };
  std::uint64_t i = 0;
  std::uint64_t near = 0;
  for (std::uint64_t j = 0; j < x.count; ++j) {
    if (gap(j) <= allowed) i = j;
    if (gap(j) <= 32 * allowed) ++near;
  }
  if (i != x.count - 1 && gap(0) <= allowed) i = 0;
  const bool at_an_end = i == 0 || i == x.count - 1;
  if (!(gap(i) <= allowed) || near > 1 + (at_an_end ? x.count / 2 : 0)) return;
  slips.push_back(fmt::format("Leaving out {}, which is {}, would give about this value.",
                              i == x.count - 1 ? "the last value"
                              : i == 0         ? "the first value"
                                               : fmt::format("the value at index {}", i),
                              shortest_text(x[i], x.type)));
}

void add_narrower_result(std::vector<std::string>& slips, const explain_evidence& on,
                         const printed_number& printed) {
  for (const dtype type : {dtype::f32, dtype::f16, dtype::bf16}) {
    if (!printed.matches(on.truth.round_to(type), type)) continue;
    slips.push_back(
        fmt::format("It is the true result rounded to {0}: try --round-to {0}.", name_of(type)));
    return;
  }
}

void add_narrower_type(std::vector<std::string>& slips, const explain_evidence& on,
                       const printed_number& printed) {
  const values x = on.input.array.data;
  if (size_of(x.type) == 2) return;
  const double adding = error_margin * largest_error(on, dtype::f32);
  for (const dtype type : {dtype::f32, dtype::f16, dtype::bf16}) {
    if (type == x.type) continue;
    long_accumulator total;
    for (std::uint64_t i = 0; i < x.count; ++i) total.add(round_to(x[i], type));
    const exact_number narrowed = true_result(total, on.asked.chosen.op);
    if (!narrowed.finite) continue;
    const double value = nearest(narrowed);
    // Only a number of that type can have been rounded to it.
    const bool rounded = printed.matches(printed.number().round_to(type), type);
    const double allowed = adding + (rounded ? half_spacing(value, type) : 0);
    const double gap = printed.distance(value);
    if (gap > allowed || (!rounded && error_margin * gap > printed.distance(nearest(on.truth))))
      continue;
    slips.push_back(
        fmt::format("It fits the data rounded to {0}, which gives {1}: try --convert {0}.",
                    name_of(type), narrowed.text(9)));
    return;
  }
}

// The verdict is for the usual accumulator, which for 16-bit data is wider than the data.
std::optional<finding> narrow_accumulator(const explain_evidence& on,
                                          const printed_number& printed) {
  const dtype type = on.input.array.data.type;
  if (size_of(type) != 2 || on.asked.chosen.accumulate) return std::nullopt;
  const double largest = largest_error(on, type);
  if (!printed.matches(printed.number().round_to(type), type) ||
      printed.distance(nearest(on.truth)) > error_margin * largest) {
    return std::nullopt;
  }
  return finding{accumulator_topic,
                 fmt::format("The orders tried in {0} err by up to {1}: try --accumulate {0}.",
                             name_of(type), figure(largest)),
                 {}};
}

std::vector<finding> without_nans(const explain_evidence& on) {
  const choices& chosen = on.asked.chosen;
  if (chosen.stat.is_dot()) return {};
  const values x = on.input.array.data;
  std::vector<double> kept;
  for (std::uint64_t i = 0; i < x.count; ++i) {
    if (!std::isnan(x[i])) kept.push_back(x[i]);
  }
  if (kept.size() == x.count) return {};
  const exact_number rest = true_result(values::of<double>(kept), {}, chosen.op, chosen.stat);
  return {{"slip",
           fmt::format("Without its NaNs, which pandas and nansum leave out, the {} is {}: try "
                       "--missing nan.",
                       op_title(chosen.op, chosen.stat), rest.text(9)),
           {}}};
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

  const dtype type = on.plan_of("naive").types.accumulate;
  double sum = 0;
  double squares = 0;
  for (std::uint64_t i = 0; i < x.count; ++i) {
    sum = round_to(sum + x[i], type);
    squares = round_to(squares + round_to(x[i] * x[i], type), type);
  }
  const double moment = variance / scale + mean * mean;
  const double adding = std::abs(squares / n - moment) + 2 * std::abs(mean * (sum / n - mean));
  const double last_place = 2 * std::max(half_spacing(moment, x.type), half_spacing(moment, type));
  const double allowed = error_margin * scale * (adding + last_place);
  if (!std::isfinite(allowed)) return false;
  if (!root) return printed.distance(variance) <= allowed;
  const double value = nearest(printed.number());
  if (std::isnan(value)) return allowed > variance;
  const double least = std::sqrt(std::max(variance - allowed, 0.0));
  return printed.distance(std::clamp(value, least, std::sqrt(variance + allowed))) == 0;
}

}  // namespace

std::vector<finding> likely_slips(const explain_evidence& on, const printed_number& printed,
                                  const value_reading& taken) {
  std::vector<std::string> slips;
  if (!on.truth.finite) return without_nans(on);
  const double allowed = slack(on, taken);
  const bool finite = printed.number().finite.has_value();
  if (finite && !on.truth.is_zero()) {
    add_other_operations(slips, on, printed, std::min(allowed / std::abs(nearest(on.truth)), 0.1));
  }
  const bool other_operation = !slips.empty();
  if (finite && !printed.number().is_zero()) add_narrower_result(slips, on, printed);
  if (slips.empty() && on.asked.chosen.stat.is_spread() && fits_one_pass(on, printed)) {
    return {{one_pass_topic, one_pass_advice, {}}};
  }
  std::vector<finding> found;
  if (finite && slips.empty()) {
    if (std::optional<finding> narrow = narrow_accumulator(on, printed)) found.push_back(*narrow);
  }
  if (finite && !other_operation && !on.asked.chosen.stat) {
    add_narrower_type(slips, on, printed);
    if (slips.empty()) add_missing_value(slips, on, printed, allowed);
  }
  for (std::string& text : slips) found.push_back({"slip", std::move(text), {}});
  return found;
}

std::vector<finding> flushed_subnormals(const explain_evidence& on, const printed_number& printed) {
  const values x = on.input.array.data;
  if (on.asked.chosen.stat || !on.truth.finite) return {};
  // f16 is widened first, which makes its subnormals normal.
  const double least = x.type == dtype::f64 ? std::numeric_limits<double>::min()
                                            : double{std::numeric_limits<float>::min()};
  long_accumulator total;
  for (std::uint64_t i = 0; i < x.count; ++i) total.add(std::abs(x[i]) < least ? 0 : x[i]);
  const exact_number flushed = true_result(total, on.asked.chosen.op);
  if (!(error_margin * printed.distance(nearest(flushed)) < printed.distance(nearest(on.truth))))
    return {};
  return {{"slip",
           fmt::format("It fits the data with its subnormals flushed to zero, which gives {}. JAX "
                       "does that, and the models of libraries do not.",
                       flushed.text(9)),
           {}}};
}

}  // namespace sumscope::study
