#include "study/tolerance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "base/number_text.hpp"
#include "model/bounds.hpp"
#include "model/permutation.hpp"
#include "number/values.hpp"
#include "strategy/cpu_kernels.hpp"
#include "strategy/job.hpp"
#include "study/wording.hpp"
#include "sum/exact.hpp"
#include "sum/gather.hpp"

namespace sumscope::study {
namespace {

// The models of GPUs and clusters allocate for each slice, however short.
constexpr std::uint64_t most_slices_to_simulate = 50'000;

double two_digits_up(double x) {
  if (!std::isfinite(x)) return x;
  const std::string text = bound_figure(x);
  double rounded = infinity;
  std::from_chars(text.data(), text.data() + text.size(), rounded);
  return rounded;
}

// Over all the slices.
struct extremes {
  bool finite = true;
  double tree_bound = 0;
  double any_bound = 0;
  std::uint64_t heaviest = 0;  // the slice with those bounds
  double largest_sum = 0;
  double reach = 0;  // the most that the terms of one sign add up to
};

extremes survey(const slices& x, dtype accumulator, std::uint64_t height) {
  extremes found;
  long_accumulator total;
  for_each_slice(x, 0, x.count(), [&](std::uint64_t slice, values terms) {
    total.clear();
    exact_add(total, terms);
    found.finite = found.finite && (total.flags() & seen::not_finite) == 0;
    if (!found.finite) return;
    const double sum = std::abs(from_bits<double>(total.round(dtype::f64)));
    found.largest_sum = std::max(found.largest_sum, sum);
    double by_sign[2] = {};
    for (std::uint64_t i = 0; i < terms.count; ++i) by_sign[terms[i] < 0] += std::abs(terms[i]);
    found.reach = std::max(found.reach, inflate(std::max(by_sign[0], by_sign[1]), terms.count));
    const double bound = tree_bound(terms, accumulator, height);
    if (bound > found.tree_bound) found.heaviest = slice;
    found.tree_bound = std::max(found.tree_bound, bound);
    found.any_bound = std::max(found.any_bound, tree_bound(terms, accumulator, terms.count));
  });
  return found;
}

// A bound on one order's error in the result, from one on its error in the accumulator.
double with_ending(double bound, double largest_sum, const arithmetic& types, std::uint64_t n) {
  const bool mean = types.op == operation::mean;
  if (!mean && holds(types.round_to, types.accumulate)) return bound;
  const double divisor = mean ? static_cast<double>(n) : 1;
  const double largest = inflate((largest_sum + bound) / divisor, 4);
  if (std::isinf(round_to(largest, types.round_to))) return infinity;
  const double rounding =
      add_up(largest * unit_roundoff(types.round_to), half_spacing(0, types.round_to));
  return add_up(inflate(bound / divisor, 2), rounding);
}

// Every order in the table that rounds and is not a library's, as this machine runs it fastest.
std::vector<plan> orders_of(dtype storage, const arithmetic& types) {
  choices chosen;
  chosen.accumulate = types.accumulate;
  chosen.round_to = types.round_to;
  chosen.op = types.op;
  chosen.where = backend::model;
  std::vector<plan> orders;
  for (const strategy& how : strategy::all()) {
    const strategy_info& info = how.info();
    if (info.accumulator == accumulator_rule::exact || info.cpu == model_as_kernel) continue;
    if (info.library != nullptr) continue;
    plan p = make_plan(how, storage, chosen);
    // The same on every machine, so that the tolerance is.
    if (p.at.has(condition::threads)) p.at.set(condition::threads, 8);
    if (p.at.has(condition::simd)) p.at.set(condition::simd, 256);
    if (!p.at.has(condition::threads) && !obstacle(p, backend::cpu)) p.where = backend::cpu;
    orders.push_back(std::move(p));
  }
  return orders;
}

// The least and the greatest result seen for each slice.
class envelope {
 public:
  explicit envelope(std::uint64_t slices) : low_(slices, infinity), high_(slices, -infinity) {}

  void add(std::span<const double> results) {
    ++sums_;
    for (std::size_t i = 0; i < results.size(); ++i) {
      low_[i] = std::min(low_[i], results[i]);
      high_[i] = std::max(high_[i], results[i]);
      finite_ = finite_ && std::isfinite(results[i]);
    }
  }

  tolerance summary(bool shallow) const {
    double gap = finite_ && sums_ != 0 ? 0 : infinity;
    for (std::size_t i = 0; i < low_.size(); ++i) gap = std::max(gap, high_[i] - low_[i]);
    return {false, shallow, gap * empirical_margin, 0, 0, sums_};
  }

 private:
  std::vector<double> low_;
  std::vector<double> high_;
  std::uint64_t sums_ = 0;
  bool finite_ = true;
};

// Two good sums differ by at most the tolerance, so an element moves one out of reach if it adds
// twice that. Rounding the result can take back a little of what it adds.
void add_reach(tolerance& t, const slices& x, const arithmetic& types) {
  const bool mean = types.op == operation::mean;
  t.absolute = two_digits_up(t.absolute);
  t.catches_above = 2 * t.absolute;
  if (mean || !holds(types.round_to, types.accumulate)) {
    t.catches_above *= static_cast<double>(mean ? x.length : 1);
    t.catches_above = two_digits_up(t.catches_above / (1 - unit_roundoff(types.round_to)));
  }
  std::uint64_t large = 0;
  for (std::uint64_t i = 0; i < x.all.count; ++i) large += std::abs(x.all[i]) > t.catches_above;
  t.share = static_cast<double>(large) / static_cast<double>(x.all.count);
}

}  // namespace

// That of `fixed`, whose leaves are as long as those of the usual pairwise sums.
std::uint64_t shallow_height(std::uint64_t count) {
  return count < 2 ? 0 : std::min<std::uint64_t>(count - 1, 26 + std::bit_width(count - 1));
}

tolerances find_tolerances(const slices& x, const arithmetic& types, progress& monitor) {
  tolerances done;
  done.accumulator = types.accumulate;
  if (x.all.count == 0 || x.length < 2) {
    done.missing = "With fewer than two terms, there is only one order.";
    return done;
  }
  done.height = shallow_height(x.length);
  monitor.report("tolerance", 0);
  const extremes most = survey(x, types.accumulate, done.height);
  if (!most.finite) {
    done.missing = "No tolerance covers values that are not finite: compare those for equality.";
    return done;
  }

  std::vector<plan> orders = orders_of(x.all.type, types);
  if (x.count() > most_slices_to_simulate) {
    std::erase_if(orders, [](const plan& p) { return p.how.info().cpu == nullptr; });
  }
  std::vector<bool> shallow;
  for_each_slice(x, most.heaviest, most.heaviest + 1, [&](std::uint64_t, values terms) {
    for (plan p : orders) {
      monitor.report("tolerance", 0);
      p.types = {types.accumulate, types.accumulate, operation::sum};
      shallow.push_back(p.make_model()->bound(terms, 1).value_or(infinity) <= most.tree_bound);
      if (shallow.back()) done.covered.push_back(p.how.text());
    }
  });

  envelope trees(x.count());
  envelope all(x.count());
  // About a second's work at a million values.
  const std::uint64_t layouts =
      std::clamp<std::uint64_t>(12'000'000 / (x.all.count + 64 * x.count()), 2, 32);
  array_buffer copy = array_buffer::copy_of(x.all);
  slices shuffled = x;
  shuffled.all = copy.view();
  for (std::uint64_t seed = 0; seed < layouts; ++seed) {
    if (seed != 0) shuffle_slices(copy.data(), shuffled, seed);
    for (std::size_t i = 0; i < orders.size(); ++i) {
      monitor.report("tolerance", static_cast<double>(seed) / static_cast<double>(layouts));
      job work(orders[i], shuffled);
      const std::span<const double> results = work.run();
      all.add(results);
      if (shallow[i]) trees.add(results);
    }
  }

  const auto proved = [&](bool is_shallow, double bound) {
    const bool overflows = std::isinf(round_to(add_up(most.reach, bound), types.accumulate));
    return tolerance{
        true, is_shallow,
        overflows ? infinity : 2 * with_ending(bound, most.largest_sum, types, x.length)};
  };
  for (tolerance t : {proved(true, most.tree_bound), proved(false, most.any_bound),
                      trees.summary(true), all.summary(false)}) {
    add_reach(t, x, types);
    if (std::isfinite(t.catches_above)) {
      done.found.push_back(t);
    } else {
      done.missing = fmt::format(
          "Some orders {} overflow {}, and no tolerance covers those.",
          t.rigorous ? "could" : "did",
          name_of(holds(types.round_to, types.accumulate) ? types.accumulate : types.round_to));
    }
  }
  return done;
}

}  // namespace sumscope::study
