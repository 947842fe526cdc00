#include "study/tolerance.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "model/bounds.hpp"
#include "model/permutation.hpp"
#include "number/pieces.hpp"
#include "number/values.hpp"
#include "strategy/job.hpp"
#include "sum/exact.hpp"
#include "sum/gather.hpp"

namespace sumscope::study {
namespace {

// The models of GPUs and clusters allocate for each slice, however short.
constexpr std::uint64_t max_slices_to_simulate = 50'000;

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
  const bool mean = types.end == ending::mean;
  if (!mean && holds(types.round_to, types.accumulate)) return bound;
  const double divisor = mean ? static_cast<double>(n) : 1;
  const double largest = inflate((largest_sum + bound) / divisor, 4);
  if (std::isinf(round_to(largest, types.round_to))) return infinity;
  const double rounding =
      add_up(largest * unit_roundoff(types.round_to), half_spacing(0, types.round_to));
  return add_up(inflate(bound / divisor, 2), rounding);
}

// Every order in the table that rounds and is not a library's, as this machine runs it fastest.
// Each gives the sum as its accumulator has it.
std::vector<plan> orders_of(dtype storage, dtype accumulator) {
  choices chosen;
  chosen.accumulate = accumulator;
  chosen.where = backend::model;
  std::vector<plan> orders;
  for (const strategy& how : strategy::all()) {
    const strategy_info& info = how.info();
    if (info.never_rounds() || info.slow) continue;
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

// Shuffles destroy what makes sorted or clustered data hard to add. Reversing and rotating it keeps
// that, and still changes the roundings.
void turn_slices(void* data, const slices& x, std::uint64_t by) {
  const std::uint64_t row = x.inner * size_of(x.all.type);
  for (std::uint64_t i = 0; i < x.outer; ++i) {
    std::byte* first = static_cast<std::byte*>(data) + i * x.length * row;
    std::byte* end = first + x.length * row;
    for (std::uint64_t j = 0; j < x.length / 2; ++j) {
      std::swap_ranges(first + j * row, first + (j + 1) * row, end - (j + 1) * row);
    }
    std::rotate(first, first + by % x.length * row, end);
  }
}

// No rearrangement changes a sum of equal terms, so each round also cuts the data into chains of
// other lengths.
plan in_chains(std::string_view joined, std::uint64_t chains, const slices& x, dtype accumulator) {
  choices chosen{accumulator, {}, ending::sum, {}, backend::model};
  chosen.at.set(condition::ranks, chains);
  return make_plan(strategy::parse(joined), x.all.type, chosen);
}

// The least and the greatest sum seen for each slice, and the results that they end as.
class envelope {
 public:
  envelope(const slices& x, const arithmetic& types)
      : x_(x), types_(types), low_(x.count(), infinity), high_(x.count(), -infinity) {}

  void add(std::span<const double> sums) {
    ++sums_;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      low_[i] = std::min(low_[i], sums[i]);
      high_[i] = std::max(high_[i], sums[i]);
      finite_ = finite_ && std::isfinite(sums[i]);
    }
  }

  // However close two sums are, they can round to neighbouring results.
  tolerance summary(bool shallow) const {
    tolerance t{.rigorous = false, .shallow = shallow, .absolute = infinity, .sums = sums_};
    t.of_adding = infinity;
    if (!is_usable()) return t;
    const double divisor = types_.end == ending::mean ? static_cast<double>(x_.length) : 1;
    t.absolute = t.of_adding = 0;
    for (std::size_t i = 0; i < low_.size(); ++i) {
      const double gap = empirical_margin * (high_[i] - low_[i]);
      const double size = std::max(std::abs(result_of(low_[i])), std::abs(result_of(high_[i])));
      const double ulp = std::isfinite(size) ? 2 * half_spacing(size, coarser_type()) : infinity;
      t.of_adding = std::max(t.of_adding, gap);
      t.absolute = std::max(t.absolute, gap / divisor + ulp);
    }
    t.of_adding = two_digits_up(t.of_adding);
    return t;
  }

  double share_caught(double atol) const {
    if (!is_usable()) return 0;
    std::uint64_t caught = 0;
    for_each_slice(x_, 0, x_.count(), [&](std::uint64_t slice, values terms) {
      const double least = result_of(low_[slice]);
      const double greatest = result_of(high_[slice]);
      // Rounding is monotonic, so a term settles the larger or the smaller ones of its sign.
      double max_missed[2] = {};
      double min_caught[2] = {infinity, infinity};
      for (std::uint64_t i = 0; i < terms.count; ++i) {
        const double term = terms[i];
        const double size = std::abs(term);
        const bool negative = term < 0;
        if (size > max_missed[negative] && size < min_caught[negative]) {
          const double gap = negative ? result_of(low_[slice] - term) - greatest
                                      : least - result_of(high_[slice] - term);
          (gap > atol ? min_caught : max_missed)[negative] = size;
        }
        caught += size >= min_caught[negative];
      }
    });
    return static_cast<double>(caught) / static_cast<double>(x_.all.count);
  }

 private:
  bool is_usable() const { return finite_ && sums_ != 0; }

  dtype coarser_type() const {
    return holds(types_.round_to, types_.accumulate) ? types_.accumulate : types_.round_to;
  }

  double result_of(double sum) const {
    return types_.finish(round_to(sum, types_.accumulate), x_.length);
  }

  slices x_;
  arithmetic types_;
  std::vector<double> low_;
  std::vector<double> high_;
  std::uint64_t sums_ = 0;
  bool finite_ = true;
};

// Two good results differ by at most the tolerance, so an element moves one out of reach if it adds
// twice that. Rounding the result can take back a little of what it adds.
double sure_catch(double atol, const slices& x, const arithmetic& types) {
  const bool mean = types.end == ending::mean;
  if (!mean && holds(types.round_to, types.accumulate)) return 2 * atol;
  return two_digits_up(2 * atol * static_cast<double>(mean ? x.length : 1) /
                       (1 - unit_roundoff(types.round_to)));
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
    done.missing = no_tolerance::one_order;
    return done;
  }
  done.height = shallow_height(x.length);
  monitor.report("tolerance", 0);
  const extremes most = survey(x, types.accumulate, done.height);
  if (!most.finite) {
    done.missing = no_tolerance::not_finite;
    return done;
  }

  std::vector<plan> orders = orders_of(x.all.type, types.accumulate);
  if (x.count() > max_slices_to_simulate) {
    std::erase_if(orders, [](const plan& p) { return p.how.info().cpu == nullptr; });
  }
  std::vector<bool> shallow;
  for_each_slice(x, most.heaviest, most.heaviest + 1, [&](std::uint64_t, values terms) {
    for (const plan& p : orders) {
      monitor.report("tolerance", 0);
      shallow.push_back(p.make_model()->bound(terms, 1).value_or(infinity) <= most.tree_bound);
      if (shallow.back()) done.covered.push_back(p.how.text());
    }
  });

  envelope trees(x, types);
  envelope all(x, types);
  // About a second's work at a million values.
  const std::uint64_t layouts =
      std::clamp<std::uint64_t>(12'000'000 / (x.all.count + 64 * x.count()), 2, 32);
  array_buffer copy = array_buffer::copy_of(x.all);
  slices shuffled = x;
  shuffled.all = copy.view();
  for (std::uint64_t seed = 0; seed < layouts; ++seed) {
    if (2 * seed >= layouts) {
      shuffle_slices(copy.data(), shuffled, seed);
    } else if (seed != 0) {
      turn_slices(copy.data(), shuffled, seed * (x.length / (8 * layouts) | 1));
    }
    for (std::size_t i = 0; i < orders.size(); ++i) {
      monitor.report("tolerance", static_cast<double>(seed) / static_cast<double>(layouts));
      job work(orders[i], shuffled);
      const std::span<const double> results = work.run();
      all.add(results);
      if (shallow[i]) trees.add(results);
    }
    if (x.count() > max_slices_to_simulate) continue;
    all.add(job(in_chains("allreduce-ring", 2 + seed, x, types.accumulate), shuffled).run());
    // From 3 to 27 terms, the most that a shallow tree can chain.
    const std::uint64_t leaves = divide_up(x.length, 27 - 7 * seed % 25);
    if (leaves > all_conditions()[static_cast<std::size_t>(condition::ranks)].most) continue;
    job leafy(in_chains("allreduce-tree", leaves, x, types.accumulate), shuffled);
    const std::span<const double> results = leafy.run();
    all.add(results);
    trees.add(results);
  }

  const auto proved = [&](bool is_shallow, double bound) {
    const bool overflows = std::isinf(round_to(add_up(most.reach, bound), types.accumulate));
    return tolerance{
        true, is_shallow,
        overflows ? infinity : 2 * with_ending(bound, most.largest_sum, types, x.length)};
  };
  for (tolerance t : {proved(true, most.tree_bound), proved(false, most.any_bound),
                      trees.summary(true), all.summary(false)}) {
    t.absolute = two_digits_up(t.absolute);
    t.catches_above = sure_catch(t.absolute, x, types);
    if (std::isfinite(t.catches_above)) {
      t.share = (t.shallow ? trees : all).share_caught(t.absolute);
      done.found.push_back(t);
    } else {
      done.missing = t.rigorous ? no_tolerance::could_overflow : no_tolerance::did_overflow;
      done.overflowing =
          holds(types.round_to, types.accumulate) ? types.accumulate : types.round_to;
    }
  }
  return done;
}

}  // namespace sumscope::study
