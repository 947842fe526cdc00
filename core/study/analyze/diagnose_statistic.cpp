// Why a statistic is wrong: its mean, its terms, or their sum.

#include <algorithm>
#include <cmath>

#include "model/bounds.hpp"
#include "model/product_orders.hpp"
#include "model/reference_products.hpp"
#include "number/values.hpp"
#include "operation/totals.hpp"
#include "strategy/product_job.hpp"
#include "strategy/statistic_job.hpp"
#include "study/analyze/diagnose.hpp"
#include "study/effort.hpp"
#include "sum/exact_products.hpp"
#include "sum/pairs.hpp"

namespace sumscope::study {
namespace {

rational dot_of(values x, values y) {
  long_accumulator total;
  exact_add_products(total, x, y);
  return *true_result(total).finite;
}

array_buffer magnitudes_of(values x) {
  array_buffer sizes(x.type, x.count);
  with_type(x.type, [&]<class T>(T) {
    for (std::uint64_t i = 0; i < x.count; ++i) {
      sizes.as<T>()[i] = from_bits<T>(bits_of(x.as<T>()[i]) & (format_of(x.type).sign_bit() - 1));
    }
  });
  return sizes;
}

/// Looks into one slice whose values are all finite.
class statistic_exam {
 public:
  statistic_exam(const input_report& input, values x, values with, diagnosis& found)
      : input_(input),
        x_(x),
        with_(with),
        found_(found),
        truth_(*input.truth->finite),
        rows_(input.comparable()),
        centred_(input.op.is_centred()) {}

  void look_briefly() {
    rational size;
    rational net;
    if (!centred_) {
      size = magnitudes_ =
          dot_of(magnitudes_of(x_).view(), magnitudes_of(input_.op.factor(x_, with_)).view());
      net = input_.op.takes_two() ? truth_.abs() : size;
    } else {
      const rational squares = dot_of(x_, x_);
      mean_ = *true_result(x_, ending::mean).finite;
      deviations_ = squares - mean_ * mean_ * rational::of_integer(x_.count);
      if (input_.has_remainders()) {
        deviations_ = (input_.op.takes_root() ? truth_ * truth_ : truth_) *
                      rational::of_integer(x_.count - input_.op.ddof());
      }
      // Chan, Golub and LeVeque, "Algorithms for computing the sample variance", 1983.
      size = square_root(squares);
      net = square_root(deviations_);
    }
    if (size.sign() != 0) {
      found_.condition_number =
          net.sign() == 0 ? exact_number::of(infinity) : exact_number{size / net};
    }
    for (const result* r : rows_) {
      const int digits = correct_digits(value_of(*r), *input_.truth, r->what.types.round_to);
      found_.trusted_digits = std::min(found_.trusted_digits.value_or(digits), digits);
    }
  }

  void look_closely() {
    // These two take the truth to be that of the values alone.
    if (!input_.has_remainders()) {
      found_.statistic.input_reach = input_reach();
      split_worst_error();
    }
    for (const result& r : input_.results) {
      if (std::isfinite(value_of(r)) || std::isinf(truth_.round_to(found_.round_to))) continue;
      if (narrows(r.what)) {
        found_.statistic.overflowed_narrow.push_back(r.what.how.text());
      } else if (std::ranges::count(rows_, &r) != 0) {
        found_.statistic.overflowed.push_back(r.what.how.text());
      }
    }
    if (centred_) found_.numpy_axis = try_numpy_alone(input_, x_);
  }

 private:
  double value_of(const result& r) const { return r.values[input_.worst_slice]; }

  /// The result that a sum of terms stands for.
  rational result_from(const rational& sum) const {
    const rational quotient = sum / rational::of_integer(input_.op.divisor(x_.count));
    return input_.op.takes_root() ? square_root(quotient) : quotient;
  }

  std::optional<double> input_reach() const {
    const bool first = may_be_rounded(input_.info, x_);
    const int factors = first + (input_.with ? may_be_rounded(*input_.with, with_) : first);
    if (factors == 0) return std::nullopt;
    rational reach = magnitudes_ * rational::of(factors * unit_roundoff(x_.type));
    if (centred_) {
      // The root of Σ(x − mean)² is a length, so it moves no further than the data does.
      double largest = 0;
      for (std::uint64_t i = 0; i < x_.count; ++i) largest = std::max(largest, std::abs(x_[i]));
      const rational root =
          square_root(deviations_) + square_root(rational::of_integer(x_.count)) *
                                         rational::of(half_spacing(largest, x_.type));
      reach = result_from(root * root) - truth_;
    } else if (input_.op.takes_root()) {
      reach = result_from(magnitudes_ + reach) - truth_;
    }
    const double most = reach.round_up();
    return std::isfinite(most) && most != 0 ? std::optional(most) : std::nullopt;
  }

  void split_worst_error() {
    const result* worst = nullptr;
    rational widest;
    bool all_correct = true;
    for (const result& r : input_.results) {
      const deviation error = deviation_of(value_of(r), *input_.truth, r.what.types.round_to);
      if (std::ranges::count(rows_, &r) != 0) all_correct = all_correct && error.correctly_rounded;
      if (!error.absolute.finite || error.absolute.finite->abs() <= widest) continue;
      worst = &r;
      widest = error.absolute.finite->abs();
    }
    found_.statistic.all_correct = all_correct;
    if (worst != nullptr && (!all_correct || std::ranges::count(rows_, worst) == 0)) {
      found_.statistic.largest = split_error(*worst);
    }
  }

  std::optional<statistic_error> split_error(const result& r) const {
    const dtype accumulator = r.what.types.accumulate;
    // A race may end otherwise this time, and the error to explain is that in the table.
    const rational value = rational::of(value_of(r));
    statistic_error parts{r.what.how.text(), accumulator, {}, {}, value - truth_};
    if (r.what.never_rounds()) return parts;
    if (const auto order = r.what.how.info().products) {
      parts.orders_products = true;
      product_order factors_alone = order(r.what);
      if (!factors_alone.tf32) return parts;
      factors_alone.exact_parts = true;
      factors_alone.types.accumulate = factors_alone.types.round_to = dtype::f64;
      factors_alone.store = factors_alone.join = dtype::f64;
      const double rounded = factors_alone.result(x_, with_);
      if (!std::isfinite(rounded)) return std::nullopt;
      parts.from_terms = rational::of(rounded) - truth_;
      parts.from_summing = value - rational::of(rounded);
      return parts;
    }
    const job placed(r.what, slices::whole(x_), with_);
    statistic_job work(r.what.for_slice(input_.worst_slice), placed.data(), placed.with());
    double again = 0;
    work.run(&again);
    const values terms = work.summing().data().all;
    const std::optional<rational> sum = true_result(terms).finite;
    if (!sum) return std::nullopt;

    if (centred_) {
      parts.mean = work.means()[0];
      parts.true_mean = mean_;
      const rational off = rational::of(parts.mean) - mean_;
      parts.from_mean =
          result_from(deviations_ + off * off * rational::of_integer(x_.count)) - truth_;
    }
    parts.from_terms = result_from(*sum) - truth_ - parts.from_mean;
    parts.from_summing = value - result_from(*sum);
    const std::optional<losses> lost = work.summing().what().make_model()->audit(terms);
    if (lost && lost->stall_terms >= std::max<std::uint64_t>(16, x_.count / 10)) {
      parts.stalled = {parts.strategy,    accumulator,       lost->stall_index,
                       lost->stall_value, lost->stall_terms, lost->swallowed};
    }
    return parts;
  }

  const input_report& input_;
  values x_;
  values with_;
  diagnosis& found_;
  rational truth_;
  std::vector<const result*> rows_;
  bool centred_;
  rational magnitudes_;  // Σ|x·y|
  rational mean_;
  rational deviations_;  // Σ(x − mean)²
};

std::optional<std::uint64_t> count_disagreements(const input_report& input) {
  std::vector<const result*> rows = input.comparable();
  std::erase_if(rows, [](const result* r) {
    return r->what.how.info().products == nullptr || narrows(r->what);
  });
  std::uint64_t count = 0;
  for (std::uint64_t i = 0; i < input.entries->count(); ++i) {
    count += std::ranges::any_of(
        rows, [&](const result* r) { return !same_number(r->values[i], rows[0]->values[i]); });
  }
  return count != 0 ? std::optional(count) : std::nullopt;
}

}  // namespace

diagnosis diagnose_statistic(const input_report& input, const slices& x, values with,
                             const question& asked, depth how_deep, progress& monitor) {
  diagnosis found;
  const arithmetic types = input.comparable().front()->what.types;
  found.accumulator = types.accumulate;
  found.round_to = types.round_to;
  const bool full = how_deep == depth::full;
  auto& odd = found.statistic.non_finite;
  const auto whole = [](const strided_array& factor, const io::description& info) {
    return values{factor.data, factor.type, info.count};
  };
  odd = {find_non_finite(x.product != nullptr ? whole(x.product->a(), input.info) : x.all),
         find_non_finite(x.product != nullptr ? whole(x.product->b(), *input.with) : with)};
  found.non_finite = odd[0] ? odd[0] : odd[1];
  if (x.length == 0 || !input.truth->finite) return found;
  if (input.entries && full) found.statistic.kernels_differ = count_disagreements(input);
  for_each_pair(x, with, input.worst_slice, input.worst_slice + 1,
                [&](std::uint64_t, values terms, values others) {
                  statistic_exam exam(input, terms, others, found);
                  exam.look_briefly();
                  if (full) exam.look_closely();
                  if (full && !is_abridged(asked, terms.count))
                    found.sensitivities = vary_conditions(input, terms, others, monitor);
                });
  return found;
}

}  // namespace sumscope::study
