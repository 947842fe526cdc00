// A statistic's bound: that of its last sum, plus what its terms lost before they were added.
#include <algorithm>
#include <cmath>

#include "model/bounds.hpp"
#include "strategy/statistic_job.hpp"

namespace sumscope {
namespace {

// Each term came from `roundings` ≤ 3 factors of 1 ± u, and at most twice the loss to underflow.
double terms_bound(values terms, int roundings) {
  double magnitudes = 0;
  const double u = unit_roundoff(terms.type);
  for (std::uint64_t i = 0; i < terms.count; ++i) magnitudes += std::abs(terms[i]);
  const auto count = static_cast<double>(terms.count);
  return add_up(inflate(magnitudes * (roundings * u * (1 + 2 * u)), terms.count + 3),
                inflate(2 * count * half_spacing(0, terms.type), 2));
}

std::optional<double> spread_bound(const plan& p, values x, statistic_job& work, double value) {
  plan averaging = p;
  averaging.stat = {};
  averaging.types = {p.types.accumulate, p.types.accumulate, operation::mean};
  const std::optional<double> off_centre = averaging.make_model()->bound(x, work.means()[0]);
  job& summing = work.summing();
  const values terms = summing.data().all;
  const double squares = summing.run()[0];
  const std::optional<double> adding = summing.what().make_model()->bound(terms, squares);
  if (!off_centre || !adding) return std::nullopt;

  // About any centre m, Σ(x − m)² = Σ(x − mean)² + n·(m − mean)².
  const double inherited =
      inflate(inflate(*off_centre * *off_centre, 1) * static_cast<double>(x.count), 2);
  const std::uint64_t divisor = x.count - p.stat.ddof;
  double bound = inflate(
      add_up(add_up(*adding, terms_bound(terms, 3)), inherited) / static_cast<double>(divisor), 2);
  const dtype result = p.types.round_to;
  if (p.stat.is_std()) {
    const dtype working = holds(result, p.types.accumulate) ? result : p.types.accumulate;
    const double variance = divide(squares, divisor, working);
    const double root = std::sqrt(variance);
    bound = add_up(bound, half_spacing(variance, working));
    // |√a − √b| is at most √|a − b|, and at most |a − b| / √a.
    bound = inflate(root == 0 ? std::sqrt(bound) : std::min(std::sqrt(bound), bound / root), 2);
    if (working != result) bound = add_up(bound, half_spacing(root, working));
  }
  return add_up(bound, half_spacing(value, result));
}

}  // namespace

std::optional<double> statistic_bound(const plan& p, values x, values with, double value) {
  if (!std::isfinite(value)) return std::nullopt;
  if (p.how.info().accumulator == accumulator_rule::exact) {
    return half_spacing(value, p.types.round_to);
  }
  if (!holds(p.types.accumulate, x.type)) return std::nullopt;
  if (p.stat.is_spread() && p.depends_on().contains(condition::run)) return std::nullopt;
  // A kernel has the model's bits, and is faster.
  statistic_job work(p, slices::whole(x), with);
  double again = 0;
  work.run(&again);
  std::optional<double> bound;
  if (p.stat.is_dot()) {
    const values terms = work.summing().data().all;
    bound = work.summing().what().make_model()->bound(terms, value);
    if (bound && terms.count != 0) bound = add_up(*bound, terms_bound(terms, 1));
  } else if (again == value) {  // an order may differ between a slice in its array and one alone
    bound = spread_bound(p, x, work, value);
  }
  return bound && std::isfinite(*bound) ? bound : std::nullopt;
}

}  // namespace sumscope
