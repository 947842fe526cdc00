// Kinds of program, and those that users write and no strategy models, since each is a mistake.
#include <algorithm>
#include <cmath>

#include "model/product_orders.hpp"
#include "strategy/job.hpp"
#include "study/explain/steps.hpp"

namespace sumscope::study {
namespace {

// Once the total is infinite, the correction takes one infinity from another. Neumaier's loop adds
// that NaN at the end, and Kahan's with the next term.
bool compensation_prints(const explain_evidence& on, const printed_number& printed) {
  if (!std::isnan(printed.number().round_to(dtype::f64))) return false;
  const values x = on.input.array.data;
  plan loop = on.plan_of("naive");
  // A user's own loop keeps the data's type.
  if (!on.asked.chosen.accumulate) loop.types.accumulate = x.type;
  loop.where = backend::model;
  return std::isinf(run_once(loop, x, on.input.with.data));
}

struct moments {
  double sum;
  double squares;
  double mean;
  double mean_square;
};

// The usual ways to write the formula, with each step rounded to `type`.
bool some_form_prints(const moments& m, double n, const operation& op, dtype type,
                      const printed_number& printed, double truth) {
  const auto r = [type](double wide) { return round_to(wide, type); };
  const double freedom = n - static_cast<double>(op.ddof());
  const double squared_mean = r(m.mean * m.mean);
  const double plain = r(m.mean_square - squared_mean);
  const double forms[] = {r(plain * r(n / freedom)),
                          op.ddof() == 0 ? plain : r(r(plain * n) / freedom),
                          r(r(m.squares - r(r(m.sum * m.sum) / n)) / freedom),
                          r(r(m.squares - r(n * squared_mean)) / freedom),
                          r(r(m.squares - r(m.sum * m.mean)) / freedom),
                          r(r(r(n * m.squares) - r(m.sum * m.sum)) / r(n * freedom))};
  const auto prints = [&](double variance) {
    const double value = op.takes_root() ? r(std::sqrt(variance)) : variance;
    if (!printed.matches(value, type)) return false;
    // Some of so many forms would fit a few digits of anything.
    return printed.number().round_to(type) == value ||
           !(std::abs(value - truth) < 256 * printed.width());
  };
  // A careful program clamps a negative variance.
  return std::ranges::any_of(forms, [&](double v) { return prints(v) || (v < 0 && prints(0)); });
}

bool one_pass_prints(const explain_evidence& on, const printed_number& printed,
                     const value_reading& taken, std::uint64_t work, progress& monitor) {
  const values x = on.input.array.data;
  const operation& op = on.asked.chosen.op;
  if (!on.truth.finite) return false;
  // With less than ten bits cancelled, one of so many forms could match any order's result by luck.
  const double spread = on.truth.round_to(dtype::f64);
  const double variance = op.takes_root() ? spread * spread : spread;
  const double mean = true_result(x, ending::mean).round_to(dtype::f64);
  if (mean * mean <= variance * (taken.alone == explain_verdict::rounding_size ? 1024 : 1)) {
    return false;
  }

  array_buffer squares(x.type, x.count);
  with_type(x.type, [&]<class T>(T) {
    for (std::uint64_t i = 0; i < x.count; ++i) squares.as<T>()[i] = convert<T>(x[i] * x[i]);
  });
  std::vector<plan> sums{on.plan_of("naive"), on.plan_of("exact")};
  for (const explain_candidate& c : on.candidates) {
    if (!c.is_library() || c.met != explain_candidate::rarity::usual) continue;
    if (4 * x.count * sums.size() <= work) sums.push_back(c.plan_for(on.input));
  }
  return std::ranges::any_of(sums, [&](const plan& order) {
    monitor.report("trying a one-pass variance", -1);
    const plan sum = order.computing(ending::sum);
    const plan average = order.computing(ending::mean);
    const moments m{run_once(sum, x), run_once(sum, squares.view()), run_once(average, x),
                    run_once(average, squares.view())};
    const auto n = static_cast<double>(x.count);
    return some_form_prints(m, n, op, sum.types.round_to, printed, spread) ||
           some_form_prints(m, n, op, dtype::f64, printed, spread);
  });
}

std::optional<explain_cause> rounding_of(const order_match& m) {
  const plan& p = m.plans.front();
  if (p.how.info().products == nullptr) return std::nullopt;
  const product_order order = p.how.info().products(p);
  // One part that is stored in 16 bits is only a 16-bit result.
  if (order.narrows(p.storage) && !order.tf32 && order.parts == 1) return std::nullopt;
  if (order.narrows(p.storage))
    return order.tf32 ? explain_cause::tf32_factors : explain_cause::narrow_split_k;
  return order.fuses ? std::optional(explain_cause::fused_rounding) : std::nullopt;
}

}  // namespace

std::optional<product_rounding> find_rounding(std::span<const order_match> matches,
                                              std::span<const explain_evidence> evidence,
                                              std::size_t k) {
  if (!matches.front().plans.front().op.takes_two()) return std::nullopt;
  const auto value_of = [](std::string_view name, const explain_evidence& on) {
    return run_once(on.plan_of(name), on.input.array.data, on.input.with.data);
  };
  const auto prints_all = [&](std::string_view name) {
    return std::ranges::all_of(evidence, [&](const explain_evidence& on) {
      return on.input.printed[k].matches(value_of(name, on), on.usual_type());
    });
  };
  // A plain loop that changes when it is fused.
  if (prints_all("naive")) {
    if (prints_all("fused")) return std::nullopt;
    return product_rounding{std::nullopt, false, value_of("fused", evidence.front())};
  }
  const std::optional<explain_cause> kind = rounding_of(matches.front());
  const bool shared = std::ranges::count(matches, kind, rounding_of) == std::ssize(matches);
  // Many orders print what a fused one does by no merit of its fusing.
  if (!kind || (kind == explain_cause::fused_rounding && !shared)) return std::nullopt;
  return product_rounding{kind, shared};
}

std::optional<explain_cause> formula_that_prints(const explain_evidence& on,
                                                 const printed_number& printed,
                                                 const value_reading& taken, std::uint64_t work,
                                                 progress& monitor) {
  if (on.asked.chosen.op.is_centred()) {
    if (one_pass_prints(on, printed, taken, work, monitor)) return explain_cause::one_pass_variance;
  } else if (compensation_prints(on, printed)) {
    return explain_cause::compensated_loop;
  }
  return std::nullopt;
}

}  // namespace sumscope::study
