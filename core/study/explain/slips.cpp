// Mistakes that would give about the value, where no order prints it.
#include <algorithm>
#include <cmath>
#include <limits>

#include "model/bounds.hpp"
#include "model/product_orders.hpp"
#include "operation/totals.hpp"
#include "study/explain/steps.hpp"

namespace sumscope::study {
namespace {

using enum slip::kind;

// The nearest of the operations on the same terms that the value fits.
void add_other_operations(std::vector<slip>& slips, const explain_evidence& on,
                          const printed_number& printed, double relative_slack) {
  const operation& asked = on.asked.chosen.op;
  std::optional<slip> best;
  for (const operation_info& info : all_operations()) {
    if (info.terms != asked.info().terms || info.operands != 1 || info.scope != term_scope::slice ||
        asked.takes_two())
      continue;
    for (std::uint64_t ddof = 0; ddof <= (asked.is_centred() ? 1 : 0); ++ddof) {
      const operation op(info, ddof);
      if (op == asked) continue;
      const exact_number other = true_result(op, on.input.array.data);
      const double gap = printed.distance(nearest(other));
      if (!other.finite || gap > relative_slack * std::abs(nearest(other))) continue;
      if (!best || gap < printed.distance(nearest(best->value)))
        best = {other_operation, other, {}, op};
    }
  }
  if (best) slips.push_back(*best);
}

// Among many values one would fit by luck, so it is named only if it is at an end, or no other
// comes near.
void add_missing_value(std::vector<slip>& slips, const explain_evidence& on,
                       const printed_number& printed, double allowed) {
  const values x = on.input.array.data;
  if (x.count < 2) return;
  const bool mean = on.asked.chosen.op == ending::mean;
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
  slips.push_back({missing_value, exact_number::of(x[i]), x.type, {}, i});
}

void add_narrower_result(std::vector<slip>& slips, const explain_evidence& on,
                         const printed_number& printed) {
  for (const dtype type : {dtype::f32, dtype::f16, dtype::bf16}) {
    if (!printed.matches(on.truth.round_to(type), type)) continue;
    slips.push_back({narrower_result, {}, type});
    return;
  }
}

void add_narrower_type(std::vector<slip>& slips, const explain_evidence& on,
                       const printed_number& printed) {
  const values x = on.input.array.data;
  if (size_of(x.type) == 2) return;
  const double adding = error_margin * largest_error(on, dtype::f32);
  for (const dtype type : {dtype::f32, dtype::f16, dtype::bf16}) {
    if (type == x.type) continue;
    long_accumulator total;
    for (std::uint64_t i = 0; i < x.count; ++i) total.add(round_to(x[i], type));
    const exact_number narrowed = true_result(total, on.asked.chosen.op.end());
    if (!narrowed.finite) continue;
    const double value = nearest(narrowed);
    // Only a number of that type can have been rounded to it.
    const bool rounded = printed.matches(printed.number().round_to(type), type);
    const double allowed = adding + (rounded ? half_spacing(value, type) : 0);
    const double gap = printed.distance(value);
    if (gap > allowed || (!rounded && error_margin * gap > printed.distance(nearest(on.truth))))
      continue;
    slips.push_back({narrower_data, narrowed, type});
    return;
  }
}

// A tensor core has an order of its own, which moves the result far less than its factors'
// rounding.
void add_narrower_factors(std::vector<slip>& slips, const explain_evidence& on,
                          const printed_number& printed, double allowed) {
  const values x = on.input.array.data;
  const values y = on.input.with.data;
  const auto fits = [&](slip::kind what, dtype type, const auto& narrowed) {
    long_accumulator total;
    for (std::uint64_t i = 0; i < x.count; ++i) {
      const bool is_bias = what == tf32_data && i == 0 && on.asked.chosen.op.has_bias();
      total.add(is_bias ? x[i] : narrowed(x[i]) * narrowed(y[i]));
    }
    const exact_number found = true_result(total);
    const double gap = printed.distance(nearest(found));
    const bool rounded = printed.matches(printed.number().round_to(type), type);
    if (!found.finite || gap > allowed + (rounded ? half_spacing(nearest(found), type) : 0) ||
        (size_of(type) != 2 && error_margin * gap > printed.distance(nearest(on.truth))))
      return false;
    slips.push_back({what, found, type});
    return true;
  };
  if (size_of(x.type) == 2) return;
  for (const tf32_rounding how : {tf32_rounding::away, tf32_rounding::zero}) {
    if (x.type == dtype::f32 && fits(tf32_data, x.type, [&](double v) { return to_tf32(v, how); }))
      return;
  }
  for (const dtype type : {dtype::f16, dtype::bf16}) {
    if (fits(narrower_data, type, [&](double v) { return round_to(v, type); })) return;
  }
}

// The verdict is for the usual accumulator, which for 16-bit data is wider than the data.
std::optional<slip> fit_narrow_accumulator(const explain_evidence& on,
                                           const printed_number& printed) {
  const dtype type = on.input.array.data.type;
  if (size_of(type) != 2 || on.asked.chosen.accumulate) return std::nullopt;
  const double largest = largest_error(on, type);
  if (!printed.matches(printed.number().round_to(type), type) ||
      printed.distance(nearest(on.truth)) > error_margin * largest) {
    return std::nullopt;
  }
  return slip{narrow_accumulator, exact_number::of(largest), type};
}

std::vector<slip> leave_out_nans(const explain_evidence& on) {
  const choices& chosen = on.asked.chosen;
  if (chosen.op.takes_two()) return {};
  const values x = on.input.array.data;
  std::vector<double> kept;
  for (std::uint64_t i = 0; i < x.count; ++i) {
    if (!std::isnan(x[i])) kept.push_back(x[i]);
  }
  if (kept.size() == x.count) return {};
  return {{without_nans, true_result(chosen.op, values::of<double>(kept))}};
}

// Whether E[x²] − E[x]² could err so much. It keeps the rounding errors of both terms, which are at
// their worst in a plain loop, however little is left of the terms themselves.
bool fits_one_pass(const explain_evidence& on, const printed_number& printed) {
  const values x = on.input.array.data;
  const operation& op = on.asked.chosen.op;
  const bool root = op.takes_root();
  const auto n = static_cast<double>(x.count);
  const double scale = n / (n - static_cast<double>(op.ddof()));
  const double truth = nearest(on.truth);
  const double variance = root ? truth * truth : truth;
  const double mean = nearest(true_result(x, ending::mean));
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

std::vector<slip> likely_slips(const explain_evidence& on, const printed_number& printed,
                               const value_reading& taken) {
  std::vector<slip> slips;
  if (!on.truth.finite) return leave_out_nans(on);
  const double allowed = slack(on, taken);
  const bool finite = printed.number().finite.has_value();
  if (finite && !on.truth.is_zero()) {
    add_other_operations(slips, on, printed, std::min(allowed / std::abs(nearest(on.truth)), 0.1));
  }
  const bool fits_another = !slips.empty();
  if (finite && !printed.number().is_zero()) add_narrower_result(slips, on, printed);
  if (slips.empty() && on.asked.chosen.op.is_centred() && fits_one_pass(on, printed)) {
    return {{one_pass}};
  }
  std::vector<slip> found;
  if (finite && slips.empty()) {
    if (std::optional<slip> narrow = fit_narrow_accumulator(on, printed)) found.push_back(*narrow);
  }
  if (finite && !fits_another && !on.asked.chosen.op.is_statistic()) {
    add_narrower_type(slips, on, printed);
    if (slips.empty()) add_missing_value(slips, on, printed, allowed);
  }
  if (finite && slips.empty() && on.asked.chosen.op.takes_two())
    add_narrower_factors(slips, on, printed, allowed);
  found.insert(found.end(), slips.begin(), slips.end());
  return found;
}

std::vector<slip> fit_nearer_operation(const explain_evidence& on, const printed_number& printed) {
  std::vector<slip> slips;
  const double truth = nearest(on.truth);
  const double share = printed.distance(truth) / std::abs(truth);
  const double u = unit_roundoff(on.usual_type());
  // Nearer in, one operation cannot be told from the other.
  if (std::isfinite(share) && share > 16 * u)
    add_other_operations(slips, on, printed, std::min(share / 8, 16 * u));
  return slips;
}

std::vector<slip> fit_flushed_subnormals(const explain_evidence& on,
                                         const printed_number& printed) {
  const values x = on.input.array.data;
  if (on.asked.chosen.op.is_statistic() || !on.truth.finite) return {};
  // f16 is widened first, which makes its subnormals normal.
  const double least = x.type == dtype::f64 ? std::numeric_limits<double>::min()
                                            : double{std::numeric_limits<float>::min()};
  long_accumulator total;
  for (std::uint64_t i = 0; i < x.count; ++i) total.add(std::abs(x[i]) < least ? 0 : x[i]);
  const exact_number flushed = true_result(total, on.asked.chosen.op.end());
  if (!(error_margin * printed.distance(nearest(flushed)) < printed.distance(nearest(on.truth))))
    return {};
  return {{slip::kind::flushed_subnormals, flushed}};
}

}  // namespace sumscope::study
