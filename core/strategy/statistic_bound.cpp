// A statistic's bound: that of its last sum, plus what its terms lost before they were added.
#include <algorithm>
#include <cmath>

#include "model/bounds.hpp"
#include "model/product_orders.hpp"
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

// About any centre m, Σ(x − m)² = Σ(x − mean)² + n·(m − mean)².
std::optional<double> inherited_bound(const plan& p, values x, double mean) {
  plan averaging = p.computing(ending::mean);
  averaging.types.round_to = p.types.accumulate;
  const std::optional<double> off = averaging.make_model()->bound(x, mean);
  if (!off) return std::nullopt;
  return inflate(inflate(*off * *off, 1) * static_cast<double>(x.count), 2);
}

std::optional<double> bound_with_ending(const plan& p, values x, statistic_job& work,
                                        double value) {
  const bool centred = p.op.is_centred();
  const std::optional<double> inherited = centred ? inherited_bound(p, x, work.means()[0]) : 0;
  job& summing = work.summing();
  const values terms = summing.data().all;
  const double squares = summing.run()[0];
  const std::optional<double> adding = summing.what().make_model()->bound(terms, squares);
  if (!inherited || !adding) return std::nullopt;

  const std::uint64_t divisor = p.op.divisor(x.count);
  double bound = inflate(add_up(add_up(*adding, terms_bound(terms, centred ? 3 : 1)), *inherited) /
                             static_cast<double>(divisor),
                         2);
  const dtype result = p.types.round_to;
  if (p.op.takes_root()) {
    const dtype working = working_type(p.types);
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
  if (p.never_rounds()) {
    return half_spacing(value, p.types.round_to);
  }
  if (p.how.info().products != nullptr) return p.how.info().products(p).bound(x, with, value);
  if (!holds(p.types.accumulate, x.type)) return std::nullopt;
  if (p.op.rounds_again() && p.races()) return std::nullopt;
  // A kernel has the model's bits, and is faster.
  statistic_job work(p, slices::whole(x), with);
  double again = 0;
  work.run(&again);
  std::optional<double> bound;
  if (!p.op.rounds_again()) {
    const values terms = work.summing().data().all;
    bound = work.summing().what().make_model()->bound(terms, value);
    if (bound && terms.count != 0) bound = add_up(*bound, terms_bound(terms, 1));
  } else if (again == value) {  // an order may differ between a slice in its array and one alone
    bound = bound_with_ending(p, x, work, value);
  }
  return bound && std::isfinite(*bound) ? bound : std::nullopt;
}

}  // namespace sumscope
