// Whether a candidate meets the budget: first by trial, then by proof.
#include <algorithm>
#include <cmath>

#include "number/values.hpp"
#include "operation/product_terms.hpp"
#include "strategy/job.hpp"
#include "study/advise/steps.hpp"
#include "study/analyze/diagnose.hpp"
#include "study/effort.hpp"
#include "sum/pairs.hpp"

namespace sumscope::study {
namespace {

// The conditions that can change its bits and that the user left free, `shuffle` aside.
std::vector<condition> free_conditions(const plan& p, const inquiry& q) {
  std::vector<condition> found = p.how.info().depends_on.members();
  std::erase_if(found, [&](condition c) { return c == condition::shuffle || q.is_fixed(c); });
  return found;
}

// A kernel has the bits of the model and is faster, but only the model can choose a race's outcome.
// It also needs no threads started for a few values, and no copy of many at another offset.
plan quickest(plan p, values x) {
  constexpr std::uint64_t min_count_for_threads = 1 << 16;
  const condition_set depends = p.how.info().depends_on;
  const bool simulate = depends.contains(condition::run) ||
                        (depends.contains(condition::threads) && x.count < min_count_for_threads) ||
                        (depends.contains(condition::offset) && x.count > max_values_in_full &&
                         p.at[condition::offset] != offset_of(x));
  p.where = simulate || obstacle(p, backend::cpu) ? backend::model : backend::cpu;
  return p;
}

// With no stagger the conditions rise together, which reaches the longest chains of all.
plan setting(plan p, std::size_t step, std::size_t stagger, values x, const inquiry& q) {
  for (const condition c : free_conditions(p, q)) {
    const std::vector<std::uint64_t> usual = usual_values(c);
    p.at.set(c, usual[step % usual.size()]);
    step += stagger;
  }
  return quickest(std::move(p), x);
}

// Those other than the plan's own.
std::vector<plan> other_settings(const plan& p, values x, const inquiry& q) {
  std::size_t steps = 0;
  for (const condition c : free_conditions(p, q)) steps = std::max(steps, usual_values(c).size());
  std::vector<plan> plans;
  for (std::size_t step = 0; step < steps; ++step) {
    plan trial = setting(p, step, 0, x, q);
    if (trial.at != p.at) plans.push_back(std::move(trial));
  }
  return plans;
}

double size_of_error(const deviation& error, bool absolute) {
  if (error.absolute.is_zero()) return 0;
  if (!error.absolute.finite) return infinity;
  if (absolute) return error.absolute.finite->abs().round_up();
  // An error too small for a double is still not within a budget of 0.
  return error.ulps ? std::max(std::abs(*error.ulps), std::numeric_limits<double>::denorm_min())
                    : infinity;
}

void record(trial_error& worst, const result& r, const tested_array& tested, const inquiry& q) {
  ++worst.trials;
  if (!r.worst) return;
  const std::optional<error_budget>& budget = q.wanted.budget;
  deviation error = r.worst->error;
  if (q.wanted.absolute() || !error.rank.exceeds(0)) {
    error = tested.furthest(r).error;
  } else if (budget && error.absolute.finite) {
    // A result that is rightly infinite ranks as harmless, but it meets no budget.
    const deviation furthest = tested.furthest(r).error;
    if (!furthest.absolute.finite) error = furthest;
  }
  const double size = size_of_error(error, q.wanted.absolute());
  if (worst.trials == 1 || std::pair(size, error.rank) > std::pair(worst.size, worst.error.rank)) {
    worst.error = error;
    worst.size = size;
    worst.at = {};
    for (const condition c : r.what.depends_on().members()) {
      if (r.what.at.has(c)) worst.at.set(c, r.what.at[c]);
    }
  }
  // With no budget, only a needless overflow or NaN is out; and a running sum that has lost half of
  // its bits, since it never gets them back.
  const double half_the_bits = std::ldexp(1.0, format_of(r.what.types.round_to).precision / 2);
  worst.holds = budget ? worst.size <= budget->limit
                : r.what.op.is_ordered() && !r.what.never_rounds()
                    ? !worst.error.rank.exceeds(half_the_bits)
                    : worst.error.rank.kind != severity::grade::not_finite;
}

bool bound_meets(double bound, double value, dtype type, error_budget budget) {
  if (budget.absolute || bound == 0) return bound <= budget.limit;
  // The true result is no nearer to zero than this, so its ulp is no smaller than the one there.
  const double nearest = std::nextafter(std::abs(value) - bound, 0.0);
  return nearest > 0 &&
         std::ldexp(bound, -spacing_exponent(std::ilogb(nearest), type)) <= budget.limit;
}

// Ends the walk over the slices at the first that fails.
struct unproved {};

bool is_proved(const plan& p, const tested_array& tested, error_budget budget) {
  job work(p, tested.data(), tested.with());
  const std::span<const double> found = work.run();
  const model_ptr order = p.op.is_statistic() ? nullptr : p.make_model();
  try {
    for_each_pair(work.data(), work.with(), 0, found.size(),
                  [&](std::uint64_t slice, values terms, values others) {
                    const std::optional<double> bound =
                        order ? order->bound(terms, found[slice])
                              : bound_for(p, terms, others, found[slice]);
                    if (!bound || !bound_meets(*bound, found[slice], p.types.round_to, budget))
                      throw unproved{};
                  });
  } catch (const unproved&) {
    return false;
  }
  return true;
}

}  // namespace

trial_error try_unshuffled(const plan& p, tested_array& tested, const inquiry& q) {
  trial_error worst;
  record(worst, tested.evaluate(quickest(p, tested.data().all)), tested, q);
  for (const plan& trial : other_settings(p, tested.data().all, q))
    record(worst, tested.evaluate(trial), tested, q);
  return worst;
}

void try_conditions(std::span<candidate* const> tried, tested_array& tested, const inquiry& q) {
  for (candidate* c : tried) {
    q.monitor.report("trying " + c->what().how.text(), -1);
    c->measured = tested.evaluate(c->what());
    record(c->worst, c->measured, tested, q);
    for (const plan& trial : other_settings(c->what(), tested.data().all, q)) {
      record(c->worst, tested.evaluate(trial), tested, q);
    }
  }
  if (tried.empty() || q.asked.chosen.op.is_ordered() || q.is_fixed(condition::shuffle) ||
      is_abridged(q.asked, tested.data().all.count))
    return;
  // Each slice is a trial of its own, so many slices need fewer shuffles.
  const std::uint64_t shuffles = tested.count() > 10'000 ? 1 : 4;
  for (std::uint64_t seed = 1; seed <= shuffles; ++seed) {
    // Shuffled once for all the candidates.
    plan shuffler = tried[0]->what();
    shuffler.at.set(condition::shuffle, seed);
    shuffler.where = backend::model;
    const job permuted(shuffler, tested.data(), tested.with());
    tested_array shuffled(permuted.data(), q.asked.chosen.op, q.asked.chosen.at[condition::offset],
                          permuted.with());
    for (candidate* c : tried) {
      if (!c->what().how.info().depends_on.contains(condition::shuffle)) continue;
      q.monitor.report("trying shuffles", -1);
      result r = shuffled.evaluate(setting(c->what(), seed - 1, 1, shuffled.data().all, q));
      r.what.at.set(condition::shuffle, seed);
      record(c->worst, r, shuffled, q);
    }
  }
}

void prove_budget(candidate& c, const tested_array& tested, const inquiry& q) {
  q.monitor.report("bounding " + c.what().how.text(), -1);
  result& r = c.measured;
  const slices& x = tested.data();
  if (!tested.has_bounds()) {
    r.bound.reset();
  } else if (r.what.at[condition::shuffle] == 0) {
    r.bound = bound_of(r, x, tested.with());
  } else {
    const job permuted(quickest(r.what, x.all), x, tested.with());
    r.bound = bound_of(r, permuted.data(), permuted.with());
  }
  const std::optional<error_budget>& budget = q.wanted.budget;
  const bool has_all = x.product == nullptr || !x.product->entries.studied;
  if (c.never_rounds()) {
    // Its error depends on nothing, so the one seen is the only one that this data can give.
    const bool always = !budget || (!budget->absolute && budget->limit >= 0.5);
    c.basis = always ? assurance::guaranteed : has_all ? assurance::proved : assurance::observed;
    return;
  }
  if (!budget || !r.bound || !has_all ||
      !bound_meets(*r.bound, r.values[r.worst->slice], r.what.types.round_to, *budget)) {
    return;
  }
  std::vector<plan> plans = other_settings(r.what, x.all, q);
  if (x.count() > 1) plans.push_back(quickest(r.what, x.all));
  if (std::ranges::all_of(plans, [&](const plan& p) { return is_proved(p, tested, *budget); })) {
    c.basis = assurance::proved;
  }
}

}  // namespace sumscope::study
