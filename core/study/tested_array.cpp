#include "study/tested_array.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <tuple>

#include "io/mapping.hpp"
#include "study/integer_sums.hpp"
#include "study/timing.hpp"
#include "sum/pairs.hpp"

namespace sumscope::study {
namespace {

// floor(log2 |high + low|), where `low` is what rounding to `high` left over.
int binade_of(double high, double low) {
  int exponent = 0;
  const double fraction = std::frexp(high, &exponent);
  const bool just_below = std::abs(fraction) == 0.5 && low != 0 && (low < 0) != (high < 0);
  return exponent - (just_below ? 2 : 1);
}

// The root of a sum of squares, held as a multiple of the largest term so that none overflows.
struct two_norm {
  double largest = 0;
  double squares = 0;

  void add(double size) {
    if (size > largest) {
      squares = 1 + squares * (largest / size) * (largest / size);
      largest = size;
    } else if (size != 0 && std::isfinite(size)) {
      squares += (size / largest) * (size / largest);
    }
  }
};

// Leaves one copy in memory: the array's own if that lies where it should, and otherwise a new one.
void move_to_offset(io::array& x, std::uint64_t offset) {
  const values all = x.data;
  const std::uint64_t period = array_buffer::alignment / size_of(all.type);
  if (x.owner && !io::is_mapped_file(x.owner) && offset_of(all) == offset % period) return;
  const auto copy = std::make_shared<array_buffer>(all.type, all.count, offset);
  constexpr std::uint64_t piece = 1 << 20;
  for (std::uint64_t first = 0; first < all.count; first += piece) {
    const values part = all.part(first, std::min(piece, all.count - first));
    std::memcpy(static_cast<std::byte*>(copy->data()) + first * size_of(all.type), part.data,
                part.bytes());
    io::done_with(x.owner, part);
  }
  x = {std::move(x.info), copy->view(), copy};
}

}  // namespace

tested_array::tested_array(const slices& x, const operation& op, std::uint64_t offset, values with)
    : tested_array(operands{{{}, x.all, {}}, {{}, with, {}}, x}, op, offset) {}

tested_array::tested_array(operands of, const operation& op, std::uint64_t offset)
    : of_(std::move(of)), op_(op) {
  op.check_operands(of_.x.data, of_.with.data);
  move_to_offset(of_.x, offset);
  if (op.takes_two()) {
    move_to_offset(of_.with, offset);
  } else {
    of_.with.data = {};
  }
  of_.layout.all = of_.x.data;
  if (count() == 0) return;
  if (!op.per_slice()) totals_ = std::make_shared<output_totals>(of_, op);
  if (count() == 1) whole_truth_ = true_result(of_, 0, op_);
  if (count() == 1 && op.per_slice()) return;
  if (totals_) {
    estimates_ = totals_->approximate_all();
    return;
  }
  estimates_.resize(count());
  for_each_total(of_, op, 0, count(), [&](std::uint64_t slice, exact_totals& totals) {
    estimates_[slice] = totals.approximate(op);
  });
}

exact_number tested_array::truth(std::uint64_t slice) const {
  if (count() == 1) return whole_truth_;
  return totals_ ? totals_->at(slice).truth(op_) : true_result(of_, slice, op_);
}

void tested_array::find_truths(std::map<std::uint64_t, exact_number>& wanted) const {
  std::vector<std::uint64_t> order;
  order.reserve(wanted.size());
  for (const auto& [slice, found] : wanted) order.push_back(slice);
  std::ranges::stable_sort(order, {}, [&](std::uint64_t slice) { return slice % data().inner; });
  for (const std::uint64_t slice : order) wanted[slice] = truth(slice);
}

double tested_array::gap(std::uint64_t slice, double value, dtype type) const {
  const auto [high, low, usable] = estimates_[slice];
  if (usable && std::isfinite(high) && std::isfinite(value)) return std::abs(value - high - low);
  if (usable) return same_number(value, high) ? 0 : infinity;
  const exact_number found = deviation_of(value, truth(slice), type).absolute;
  return found.finite ? found.finite->abs().round_up() : infinity;
}

severity tested_array::rank(std::uint64_t slice, double value, dtype type) const {
  const auto [high, low, usable] = estimates_[slice];
  if (!usable) return deviation_of(value, truth(slice), type).rank;
  if (!std::isfinite(high) || !std::isfinite(value)) {
    const bool right = same_number(value, round_to(high, type));
    return {right ? severity::grade::ulps : severity::grade::not_finite, 0};
  }
  const double size = std::abs(value - high - low);
  if (size == 0) return {};
  if (high == 0) return {severity::grade::missed_zero, size};
  const int spacing = spacing_exponent(binade_of(high, low), type);
  return {severity::grade::ulps,
          std::min(std::ldexp(size, -spacing), std::numeric_limits<double>::max())};
}

std::vector<std::optional<int>> tested_array::binades() const {
  std::vector<std::optional<int>> found(count());
  for (std::uint64_t i = 0; i < found.size(); ++i) {
    if (estimates_.empty() || !estimates_[i].usable) {
      const exact_number right = truth(i);
      if (right.finite && !right.is_zero()) found[i] = right.finite->binary_exponent();
    } else if (const estimate& e = estimates_[i]; std::isfinite(e.high) && e.high != 0) {
      found[i] = binade_of(e.high, e.low);
    }
  }
  return found;
}

void tested_array::take_remainders(result& r) {
  if (!of_.has_remainders() || !r.what.never_rounds()) return;
  if (!unrounded_ || unrounded_->what.types.round_to != r.what.types.round_to) {
    unrounded_ = result{r.what, reduce_slicewise(r.what, of_)};
  }
  r.values = unrounded_->values;
}

void tested_array::give_in_full(result& r) const {
  r.long_integers.emplace();
  if (std::ranges::all_of(r.values, is_short_integer)) return;
  r.long_integers = sum_integers(r.what, of_).long_integers;
  r.worst->error = {};
  if (!r.worst->truth.is_zero()) r.worst->error.ulps = 0;
  if (r.typical) r.typical = r.worst;
}

void tested_array::add_errors(result& r) {
  take_remainders(r);
  const dtype type = r.what.types.round_to;
  const auto error_in = [&](std::uint64_t slice) {
    const exact_number right = truth(slice);
    return slice_error{slice, right, deviation_of(r.values[slice], right, type)};
  };
  if (r.values.empty()) return;
  if (r.values.size() == 1) {
    const auto [known, is_new] = errors_.try_emplace({type, bits_of(r.values[0])});
    if (is_new) known->second = error_in(0);
    r.worst = known->second;
    return;
  }
  if (!last_ || last_->what.types.round_to != type || last_->values != r.values) {
    std::vector<severity> ranks(r.values.size());
    for (std::uint64_t i = 0; i < ranks.size(); ++i) ranks[i] = rank(i, r.values[i], type);
    std::vector<severity> ordered = ranks;
    const auto middle = ordered.begin() + (std::ssize(ordered) - 1) / 2;
    std::nth_element(ordered.begin(), middle, ordered.end());
    r.worst = error_in(std::max_element(ranks.begin(), ranks.end()) - ranks.begin());
    r.typical = error_in(std::find(ranks.begin(), ranks.end(), *middle) - ranks.begin());
    last_ = r;
  }
  r.worst = last_->worst;
  r.typical = last_->typical;
}

result tested_array::evaluate(const plan& p) {
  job work(p, data(), with());
  const std::span<const double> found = work.run();
  result r{work.what(), {found.begin(), found.end()}};
  add_errors(r);
  return r;
}

result tested_array::measure(const plan& p) {
  job work(p, data(), with());
  timed_run done = run_timed(work);
  result r{work.what(), std::move(done.values)};
  add_errors(r);
  if (done.seconds && data().all.count != 0) {
    r.ns_per_element = *done.seconds * 1e9 / timed_terms(data());
  }
  if (has_bounds()) r.bound = bound_of(r, work.data(), work.with());
  return r;
}

slice_error tested_array::furthest(const result& r) const {
  if (r.values.size() == 1) return *r.worst;
  const dtype type = r.what.types.round_to;
  std::uint64_t found = 0;
  double widest = 0;
  for (std::uint64_t slice = 0; slice < estimates_.size(); ++slice) {
    const double size = gap(slice, r.values[slice], type);
    if (size > widest) found = slice;
    widest = std::max(widest, size);
  }
  const exact_number right = truth(found);
  return {found, right, deviation_of(r.values[found], right, type)};
}

double tested_array::nearest(std::uint64_t slice, dtype type) const {
  auto [high, low, usable] = estimates_[slice];
  if (!usable) return truth(slice).round_to(type);
  if (op_.end() == ending::mean && low != 0) {
    const double sum = high + low;
    low -= sum - high;
    high = sum;
  }
  // Rounded to odd, it can be rounded again with no harm.
  if (type != dtype::f64 && low != 0 && bits_of(high) % 2 == 0) {
    high = std::nextafter(high, low * infinity);
  }
  return round_to(high, type);
}

overall_error tested_array::over_all_slices(const result& r, dtype unit) const {
  if (r.long_integers) return {0, {}, {}, r.values.size()};
  const dtype own = r.what.types.round_to;
  overall_error found;
  found.largest = furthest(r).error.absolute;
  if (found.largest.finite) found.largest.finite = found.largest.finite->abs();
  found.largest.special = std::abs(found.largest.special);
  if (own == unit) found.worst = r.worst->error.rank;
  two_norm errors;
  two_norm truths;
  for (std::uint64_t slice = 0; slice < r.values.size(); ++slice) {
    const double value = r.values[slice];
    const auto [high, low, usable] = estimates_[slice];
    found.correctly_rounded += same_number(value, nearest(slice, own));
    if (own != unit) found.worst = std::max(found.worst, rank(slice, value, unit));
    if (!std::isfinite(high) || !std::isfinite(value)) continue;
    truths.add(std::abs(high));
    errors.add(std::abs(value - high - low));
  }
  if (!found.largest.finite) {
    found.relative_l2 = infinity;
  } else if (truths.largest != 0) {
    found.relative_l2 =
        errors.largest / truths.largest * std::sqrt(errors.squares / truths.squares);
  }
  return found;
}

comparison tested_array::compare(const result& r, const input_report& input) const {
  comparison found{r.bound, {}};
  if (r.values.size() == 1) return found;
  found.overall = over_all_slices(r, input.ulp_type());
  if (!has_bounds() || r.worst->slice == input.worst_slice) return found;
  const auto bound_in = [&](const slices& x, values others) {
    const std::uint64_t slice = input.worst_slice;
    for_each_pair(x, others, slice, slice + 1, [&](std::uint64_t, values terms, values factors) {
      found.bound = bound_for(r.what.for_slice(slice), terms, factors, r.values[slice]);
    });
  };
  if (r.what.at[condition::shuffle] == 0) {
    bound_in(data(), with());
  } else {
    const job permuted(r.what, data(), with());
    bound_in(permuted.data(), permuted.with());
  }
  return found;
}

std::optional<double> bound_of(const result& r, const slices& x, values with) {
  std::optional<double> bound;
  if (!r.worst) return bound;
  const std::uint64_t slice = r.worst->slice;
  for_each_pair(x, with, slice, slice + 1, [&](std::uint64_t, values terms, values others) {
    bound = bound_for(r.what.for_slice(slice), terms, others, r.values[slice]);
  });
  return bound;
}

}  // namespace sumscope::study
