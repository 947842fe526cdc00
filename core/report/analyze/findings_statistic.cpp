#include <fmt/format.h>

#include <cmath>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "report/analyze/findings_parts.hpp"
#include "study/axis.hpp"

namespace sumscope::report {
namespace {

finding non_finite_finding(const non_finite_values& found, const io::description& info,
                           const input_report& input) {
  return {
      "non_finite",
      fmt::format("{} holds {} that {} not finite; the first is {}, at {}. No order gives a "
                  "finite {} of {}.",
                  quote(info.name), counted(found.count(), "value"),
                  found.count() == 1 ? "is" : "are", shortest_text(found.first_value, info.type),
                  element_text(found.first_index, input.entries ? info.shape : input.info.shape),
                  input.op.title(),
                  input.entries ? "a row or a column that holds one"
                  : input.axis  ? "a slice that holds one"
                                : "this data")};
}

const char* term_name(const input_report& input) {
  return input.op.takes_two() ? "product" : "square";
}

std::string input_reach_text(double reach, const input_report& input) {
  const bool typed = input.info.source_type == "text";
  return fmt::format(
      "{} can move the {} by up to about {}. The true value here is that of the {} "
      "values, so a gap of that size to the {} is input error: no strategy can remove it.",
      typed ? "Reading decimals into binary" : "Rounding the input", input.op.title(),
      bound_figure(reach), name_of(input.info.type),
      typed ? "value for the decimals" : "original's");
}

std::string overflow_text(const std::vector<std::string>& names, std::string_view type,
                          const input_report& input) {
  return fmt::format("The {} is finite, but a {} or a partial sum overflows {} in {}.",
                     input.op.title(), term_name(input), type,
                     names.size() > 3
                         ? fmt::format("{} and {} others", names.front(), names.size() - 1)
                         : join_words(names, "and"));
}

std::string inherited_text(const statistic_error& parts, const input_report& input) {
  const rational& truth = *input.truth->finite;
  const rational about_mean = truth + parts.from_mean;
  int digits = 3;
  while (digits < 34 && about_mean.decimal(digits - 1) == truth.decimal(digits - 1)) ++digits;
  std::string text = fmt::format(
      "A variance inherits the error of its mean. {} finds a mean of {} where the true one is "
      "{}, and about that mean even perfect arithmetic gives a {} of {}, not {}.",
      parts.strategy, shortest_text(parts.mean, parts.accumulator),
      parts.true_mean.decimal(parts.accumulator == dtype::f64 ? 18 : 9), input.op.title(),
      about_mean.decimal(digits), truth.decimal(digits));
  if (parts.mean == parts.true_mean.round_to(parts.accumulator)) {
    text +=
        fmt::format(" No {} is nearer the true mean: subtract a typical value from the data first.",
                    name_of(parts.accumulator));
  } else if (input.axis && slices_of({}, input).inner > 1) {
    text += numpy_chain_text;
  }
  return text;
}

std::string statistic_split_text(const statistic_error& parts, const input_report& input) {
  const std::string start = fmt::format("The largest error, that of {}, is {}: ", parts.strategy,
                                        figure({parts.total()}));
  if (parts.orders_products) {
    if (parts.from_terms.sign() == 0)
      return start + "all from rounding as it adds and stores its partial sums.";
    return start +
           fmt::format("{} from rounding the factors to TF32, and {} from summing their products.",
                       figure({parts.from_terms}), figure({parts.from_summing}));
  }
  if (input.op.is_centred()) {
    return start + fmt::format(
                       "{} from its mean, {} from rounding the differences and their squares, "
                       "and {} from summing those and rounding the result.",
                       figure({parts.from_mean}), figure({parts.from_terms}),
                       figure({parts.from_summing}));
  }
  return start + fmt::format(
                     "{} from rounding the {}s, which no order of additions can win back, and {} "
                     "from summing them{}.",
                     figure({parts.from_terms}), term_name(input), figure({parts.from_summing}),
                     input.op.takes_root() ? " and taking the root" : "");
}

void tell_largest_error(std::vector<finding>& said, const input_report& input) {
  const statistic_diagnosis& facts = input.diagnosed->statistic;
  std::string correct = comparable_text(input);
  if (input.comparable().size() > 1) correct[0] = 'E';
  correct += fmt::format(" gives the correctly rounded {}.", input.op.title());
  if (!facts.largest) {
    if (facts.all_correct) said.push_back({"split", correct});
    return;
  }
  const statistic_error& parts = *facts.largest;
  if (parts.from_mean * rational::of_integer(4) > parts.total().abs()) {
    said.push_back({"variance", inherited_text(parts, input)});
  }
  said.push_back(
      {"split", statistic_split_text(parts, input) + (facts.all_correct ? ' ' + correct : "")});
  if (!parts.stalled) return;
  said.push_back(
      {"stall",
       fmt::format("Summing the {}s, the {} accumulator of {} stalls at {}: {} in a row are too "
                   "small to change it.",
                   term_name(input), name_of(parts.accumulator), parts.strategy,
                   shortest_text(parts.stalled->value, parts.accumulator), parts.stalled->terms)});
}

std::string conditioning_text(const input_report& input) {
  const diagnosis& facts = *input.diagnosed;
  const bool centred = input.op.is_centred();
  if (!facts.condition_number)
    return input.op.takes_two() ? "Every product is zero." : "Every value is zero.";
  const exact_number& kappa = *facts.condition_number;
  if (!kappa.finite) {
    return fmt::format(
        "{}, so the condition number is infinite: a result other than 0 is all rounding error.",
        centred ? "The values are all equal" : "The products cancel to exactly 0");
  }
  const double has = format_of(facts.accumulator).precision * std::log10(2.0);
  const double lost = std::log10(kappa.round_to(dtype::f64));
  const auto digits_text = [&](double digits) {
    return fmt::format("{} {:.1f} digits of {}",
                       digits < has ? fmt::format("about {:.1f} of the", digits) : "all", has,
                       name_of(facts.accumulator));
  };
  const std::string start = fmt::format("The condition number is {}: ", figure(kappa));
  if (!centred && !input.op.takes_two()) return start + "squares cannot cancel.";
  if (lost < 0.5)
    return start + (centred ? "the mean is not large beside the spread." : "little cancels.");
  if (!centred) return start + fmt::format("cancellation can cost {}.", digits_text(lost));
  return start +
         fmt::format(
             "the mean is about that many times the spread. The one-pass formula, mean(x^2) - "
             "mean(x)^2, would lose {}; the strategies here that round take two passes.",
             digits_text(2 * lost));
}

}  // namespace

void add_statistic_findings(std::vector<finding>& said, const input_report& input) {
  const statistic_diagnosis& facts = input.diagnosed->statistic;
  if (facts.non_finite[0])
    said.push_back(non_finite_finding(*facts.non_finite[0], input.info, input));
  if (facts.non_finite[1])
    said.push_back(non_finite_finding(*facts.non_finite[1], *input.with, input));
  if (input.info.count == 0) {
    return said.push_back({"empty", fmt::format("There are no values, so the {} is {}.",
                                                input.op.title(), input.truth->text(1))});
  }
  if (!input.truth->finite) return;
  if (facts.input_reach) said.push_back({"input", input_reach_text(*facts.input_reach, input)});
  if (!facts.overflowed.empty())
    said.push_back({"overflow",
                    overflow_text(facts.overflowed, name_of(input.diagnosed->accumulator), input)});
  if (!facts.overflowed_narrow.empty())
    said.push_back({"narrow", overflow_text(facts.overflowed_narrow, "the narrower type", input)});
  tell_largest_error(said, input);
  said.push_back({"condition", conditioning_text(input)});
}

}  // namespace sumscope::report
