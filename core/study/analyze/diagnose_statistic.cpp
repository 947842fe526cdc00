// Why a variance or a dot product is wrong: its mean, its terms, or their sum.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "model/bounds.hpp"
#include "model/reference_products.hpp"
#include "number/values.hpp"
#include "strategy/statistic_job.hpp"
#include "study/analyze/diagnose.hpp"
#include "study/analyze/findings_parts.hpp"
#include "study/axis.hpp"
#include "study/effort.hpp"
#include "study/statistic_truth.hpp"
#include "study/wording.hpp"
#include "sum/pairs.hpp"

namespace sumscope::study {
namespace {

rational dot_of(values x, values y) {
  return *true_result(x, y, operation::sum, {statistic::kind::dot}).finite;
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

// Whether reading or converting may have rounded any of `x`. Typed whole numbers are safe.
bool may_be_rounded(const io::description& info, values x) {
  if (info.rounded != 0) return true;
  if (info.source_type != "text") return false;
  const double limit = std::ldexp(1.0, format_of(x.type).precision);
  for (std::uint64_t i = 0; i < x.count; ++i) {
    if (x[i] != std::trunc(x[i]) || std::abs(x[i]) >= limit) return true;
  }
  return false;
}

finding non_finite_finding(const non_finite_values& found, const io::description& info,
                           const input_report& input) {
  return {
      "non_finite",
      fmt::format("{} holds {} that {} not finite; the first is {}, at {}. No order gives a "
                  "finite {} of {}.",
                  quote(info.name), counted(found.count(), "value"),
                  found.count() == 1 ? "is" : "are", shortest_text(found.first_value, info.type),
                  element_text(found.first_index, input.info.shape), input.op_title(),
                  input.axis ? "a slice that holds one" : "this data")};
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
        dot_(input.stat.is_dot()) {}

  void look_briefly() {
    rational size;
    rational net;
    if (dot_) {
      size = magnitudes_ = dot_of(magnitudes_of(x_).view(), magnitudes_of(with_).view());
      net = truth_.abs();
    } else {
      const rational squares = dot_of(x_, x_);
      mean_ = *true_result(x_, operation::mean).finite;
      deviations_ = squares - mean_ * mean_ * rational::of_integer(x_.count);
      if (input_.has_remainders()) {
        deviations_ = (input_.stat.is_std() ? truth_ * truth_ : truth_) *
                      rational::of_integer(x_.count - input_.stat.ddof);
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
    if (!input_.has_remainders()) input_error();
    overflows();
    if (!input_.has_remainders()) split_worst_error();
    conditioning();
    if (!input_.stat.is_dot()) found_.numpy_axis = try_numpy_alone(input_, x_);
  }

 private:
  void say(std::string topic, std::string text) {
    found_.findings.push_back({std::move(topic), std::move(text)});
  }

  double value_of(const result& r) const { return r.values[input_.worst_slice]; }

  /// The result that a sum of terms stands for.
  rational result_from(const rational& sum) const {
    if (dot_) return sum;
    const rational variance = sum / rational::of_integer(x_.count - input_.stat.ddof);
    return input_.stat.is_std() ? square_root(variance) : variance;
  }

  void input_error() {
    const int factors = (may_be_rounded(input_.info, x_) ? 1 : 0) +
                        (dot_ && may_be_rounded(*input_.with, with_) ? 1 : 0);
    if (factors == 0) return;
    rational reach = magnitudes_ * rational::of(factors * unit_roundoff(x_.type));
    if (!dot_) {
      // The root of Σ(x − mean)² is a length, so it moves no further than the data does.
      double largest = 0;
      for (std::uint64_t i = 0; i < x_.count; ++i) largest = std::max(largest, std::abs(x_[i]));
      const rational root =
          square_root(deviations_) + square_root(rational::of_integer(x_.count)) *
                                         rational::of(half_spacing(largest, x_.type));
      reach = result_from(root * root) - truth_;
    }
    const double most = reach.round_up();
    if (!std::isfinite(most) || most == 0) return;
    say("input",
        fmt::format("{} can move the {} by up to about {}. The true value here is that of the {} "
                    "values, so a gap of that size to the {} is input error: no strategy can "
                    "remove it.",
                    input_.info.source_type == "text" ? "Reading decimals into binary"
                                                      : "Rounding the input",
                    input_.op_title(), bound_figure(most), name_of(x_.type),
                    input_.info.source_type == "text" ? "value for the decimals" : "original's"));
  }

  void overflows() {
    if (std::isinf(truth_.round_to(found_.round_to))) return;
    std::vector<std::string> names;
    for (const result* r : rows_) {
      if (!std::isfinite(value_of(*r))) names.push_back(r->what.how.text());
    }
    if (names.empty()) return;
    say("overflow", fmt::format("The {} is finite, but {} overflows {} in {}.", input_.op_title(),
                                dot_ ? "a product or a partial sum" : "a square or a partial sum",
                                name_of(found_.accumulator),
                                names.size() > 3 ? fmt::format("{} and {} others", names.front(),
                                                               names.size() - 1)
                                                 : join_words(names, "and")));
  }

  void split_worst_error() {
    const result* worst = nullptr;
    rational widest;
    bool all_right = true;
    for (const result& r : input_.results) {
      const deviation error = deviation_of(value_of(r), *input_.truth, r.what.types.round_to);
      if (std::ranges::count(rows_, &r) != 0) all_right = all_right && error.correctly_rounded;
      if (!error.absolute.finite || error.absolute.finite->abs() <= widest) continue;
      worst = &r;
      widest = error.absolute.finite->abs();
    }
    if (worst != nullptr && (!all_right || std::ranges::count(rows_, worst) == 0)) {
      split_error(*worst);
    }
    if (!all_right) return;
    std::string subject = comparable_text(input_);
    if (rows_.size() > 1) subject[0] = 'E';
    const std::string text =
        fmt::format("{} gives the correctly rounded {}.", subject, input_.op_title());
    const auto said = std::ranges::find(found_.findings, "split", &finding::topic);
    if (said == found_.findings.end()) return say("split", text);
    said->text += ' ' + text;
  }

  void split_error(const result& r) {
    const job placed(r.what, slices::whole(x_), with_);
    statistic_job work(r.what.for_slice(input_.worst_slice), placed.data(), placed.with());
    double value = 0;
    work.run(&value);
    const values terms = work.summing().data().all;
    // A race may end otherwise this time, and the error to explain is that in the table.
    value = value_of(r);
    if (!true_result(terms).finite) return;
    const rational of_terms = result_from(*true_result(terms).finite);
    const std::string name = r.what.how.text();
    const std::string total = figure({rational::of(value) - truth_});
    const std::string summing = figure({rational::of(value) - of_terms});
    if (dot_) {
      say("split", fmt::format("The largest error, that of {}, is {}: {} from rounding the "
                               "products, which no order of additions can win back, and {} from "
                               "summing them.",
                               name, total, figure({of_terms - truth_}), summing));
    } else {
      const rational off_centre = rational::of(work.means()[0]) - mean_;
      const rational about_mean =
          result_from(deviations_ + off_centre * off_centre * rational::of_integer(x_.count));
      const rational inherited = about_mean - truth_;
      if (inherited * rational::of_integer(4) > (rational::of(value) - truth_).abs()) {
        inherited_error(r, work.means()[0], about_mean);
      }
      say("split",
          fmt::format("The largest error, that of {}, is {}: {} from its mean, {} from "
                      "rounding the differences and their squares, and {} from summing "
                      "those and rounding the result.",
                      name, total, figure({inherited}), figure({of_terms - about_mean}), summing));
    }
    const std::optional<losses> lost = work.summing().what().make_model()->audit(terms);
    if (lost && lost->stall_terms >= std::max<std::uint64_t>(16, x_.count / 10)) {
      say("stall",
          fmt::format("Summing the {}, the {} accumulator of {} stalls at {}: {} in a row are too "
                      "small to change it.",
                      dot_ ? "products" : "squares", name_of(terms.type), name,
                      shortest_text(lost->stall_value, terms.type), lost->stall_terms));
    }
  }

  void inherited_error(const result& r, double mean, const rational& about_mean) {
    const dtype accumulator = r.what.types.accumulate;
    int digits = 3;
    while (digits < 34 && about_mean.decimal(digits - 1) == truth_.decimal(digits - 1)) ++digits;
    std::string text = fmt::format(
        "A variance inherits the error of its mean. {} finds a mean of {} where the true one is "
        "{}, and about that mean even perfect arithmetic gives a {} of {}, not {}.",
        r.what.how.text(), shortest_text(mean, accumulator),
        mean_.decimal(accumulator == dtype::f64 ? 18 : 9), input_.op_title(),
        about_mean.decimal(digits), truth_.decimal(digits));
    if (mean == mean_.round_to(accumulator)) {
      text += fmt::format(
          " No {} is nearer the true mean: subtract a typical value from the data "
          "first.",
          name_of(accumulator));
    } else if (input_.axis && slices_of({}, input_).inner > 1) {
      text +=
          " In a C-order array NumPy adds left to right over this axis, although it is "
          "pairwise over the last.";
    }
    say("variance", text);
  }

  void conditioning() {
    if (!found_.condition_number) {
      return say("condition", dot_ ? "Every product is zero." : "Every value is zero.");
    }
    const exact_number& kappa = *found_.condition_number;
    if (!kappa.finite) {
      return say(
          "condition",
          fmt::format("{}, so the condition number is infinite: a result other than 0 is "
                      "all rounding error.",
                      dot_ ? "The products cancel to exactly 0" : "The values are all equal"));
    }
    const double has = format_of(found_.accumulator).precision * std::log10(2.0);
    const double lost = std::log10(kappa.round_to(dtype::f64));
    const auto digits_text = [&](double digits) {
      return fmt::format("{} {:.1f} digits of {}",
                         digits < has ? fmt::format("about {:.1f} of the", digits) : "all", has,
                         name_of(found_.accumulator));
    };
    std::string text = fmt::format("The condition number is {}: ", figure(kappa));
    if (lost < 0.5) {
      text += dot_ ? "little cancels." : "the mean is not large beside the spread.";
    } else if (dot_) {
      text += fmt::format("cancellation can cost {}.", digits_text(lost));
    } else {
      text += fmt::format(
          "the mean is about that many times the spread. The one-pass formula, mean(x^2) - "
          "mean(x)^2, would lose {}; the strategies here that round take two passes.",
          digits_text(2 * lost));
    }
    say("condition", text);
  }

  const input_report& input_;
  values x_;
  values with_;
  diagnosis& found_;
  rational truth_;
  std::vector<const result*> rows_;
  bool dot_;
  rational magnitudes_;  // Σ|x·y|
  rational mean_;
  rational deviations_;  // Σ(x − mean)²
};

}  // namespace

diagnosis diagnose_statistic(const input_report& input, const slices& x, values with,
                             const question& asked, depth how_deep, progress& monitor) {
  diagnosis found;
  const arithmetic types = input.comparable().front()->what.types;
  found.accumulator = types.accumulate;
  found.round_to = types.round_to;
  const bool full = how_deep == depth::full;
  for (const bool second : {false, true}) {
    const std::optional<non_finite_values> odd = find_non_finite(second ? with : x.all);
    if (!odd) continue;
    if (!found.non_finite) found.non_finite = odd;
    if (full)
      found.findings.push_back(non_finite_finding(*odd, second ? *input.with : input.info, input));
  }
  if (x.length == 0 && full) {
    found.findings.push_back({"empty", fmt::format("There are no values, so the {} is {}.",
                                                   input.op_title(), input.truth->text(1))});
  }
  if (x.length == 0 || !input.truth->finite) return found;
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
