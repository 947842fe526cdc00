#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "report/analyze/findings_parts.hpp"
#include "study/axis.hpp"

namespace sumscope::report {
namespace {

std::string largest(dtype type) { return figure(to_double(format_of(type).infinity() - 1, type)); }

class findings_writer {
 public:
  explicit findings_writer(const input_report& input)
      : input_(input),
        facts_(*input.diagnosed),
        truth_(*input.truth),
        rows_(input.comparable()),
        op_(input.op.title()),
        storage_(input.info.type) {}

  std::vector<finding> write() {
    if (const std::optional<finding> codes = suspect_finding(input_)) said_.push_back(*codes);
    if (input_.has_remainders()) said_.push_back(remainder_finding(input_));
    if (input_.op.is_statistic()) {
      add_statistic_findings(said_, input_);
      if (truth_.finite) result_range();
      add_trial_findings(said_, input_);
      return std::move(said_);
    }
    if (input_.info.count == 0) {
      say("empty", input_.op == ending::sum ? "There are no values, and the empty sum is 0."
                                            : "There are no values, so their mean is nan.");
      return std::move(said_);
    }
    add_data_findings(said_, input_);
    if (!truth_.finite || (facts_.non_finite && !is_sliced(input_))) return std::move(said_);
    result_range();
    overflow();
    // A stall is the main cause, unless the sum is so ill-conditioned that any rounding ruins it.
    if (truth_.is_zero()) conditioning();
    stalls();
    if (!truth_.is_zero()) conditioning();
    split();
    drifting();
    variance();
    narrow_accumulator();
    rounding_back();
    add_trial_findings(said_, input_);
    return std::move(said_);
  }

 private:
  void say(std::string topic, std::string text, std::vector<std::string> details = {}) {
    said_.push_back({std::move(topic), std::move(text), std::move(details)});
  }

  std::string index_text(std::uint64_t index) const {
    const bool shuffled = rows_.front()->what.at[condition::shuffle] != 0;
    return fmt::format("index {}{}", index, shuffled ? " of the shuffled terms" : "");
  }

  // NumPy's own row, where there is one, has a finding with its values.
  bool warns_of_numpy() const {
    return !facts_.numpy_axis && input_.axis && slices_of({}, input_).inner > 1;
  }

  void result_range() {
    const double rounded = truth_.round_to(facts_.round_to);
    if (rounded == 0 && !truth_.is_zero()) {
      say("range",
          fmt::format("The true {} is too small for {}, so even the correctly rounded result is 0.",
                      op_, name_of(facts_.round_to)));
    }
    if (std::isfinite(rounded)) return;
    say("range", fmt::format("The true {} is beyond the largest {}, {}, so even the correctly "
                             "rounded result is {}.",
                             op_, name_of(facts_.round_to), largest(facts_.round_to),
                             value_text(rounded, dtype::f64)));
  }

  static std::string reach_text(const overflow_risk& risk) {
    return fmt::format(
        "the {} terms add up to {}, and {} ends at {}",
        risk.reach.sign() < 0 ? "negative" : "positive", risk.reach.decimal(5),
        name_of(risk.accumulator),
        rational::of(to_double(format_of(risk.accumulator).infinity() - 1, risk.accumulator))
            .decimal(5));
  }

  void overflow() {
    if (!facts_.overflow || std::isinf(truth_.round_to(facts_.round_to))) return;
    const overflow_risk& risk = *facts_.overflow;
    std::string text =
        risk.beyond_range || !risk.strategies.empty()
            ? fmt::format("Some orders overflow although the {} is finite: {}.", op_,
                          reach_text(risk))
            : fmt::format("Rounding errors could make some order overflow: {}.", reach_text(risk));
    if (risk.strategies.empty()) {
      text += " None of these strategies did.";
    } else {
      text += fmt::format(" Here {} did", some_of(risk.strategies, 4, "others"));
      if (risk.index) {
        text += fmt::format(", {}at {}",
                            risk.strategies.size() > 1 ? risk.strategies.front() + ' ' : "",
                            index_text(*risk.index));
      }
      text += '.';
    }
    say("overflow", text);
  }

  std::string stall_text(const stall& s) const {
    std::string text = fmt::format(
        "stalls at {}: from {} on, {} in a row are too small to change it",
        value_text(s.value, s.accumulator), index_text(s.index), counted(s.terms, "term"));
    return s.swallowed == s.terms ? text + " and are lost."
                                  : text + fmt::format(", and {} are lost in all.", s.swallowed);
  }

  void stalls() {
    if (facts_.stalls.empty()) return;
    const stall& first = facts_.stalls.front();
    std::string text = fmt::format("The {} accumulator of {} {}", name_of(first.accumulator),
                                   first.strategy, stall_text(first));
    std::vector<std::string> others;
    for (const stall& s : std::span(facts_.stalls).subspan(1)) others.push_back(s.strategy);
    if (!others.empty())
      text += fmt::format(" It also happens in {}.", some_of(others, 4, "others"));
    if (warns_of_numpy()) text += numpy_chain_text;
    say("stall", text);
  }

  void conditioning() {
    if (!facts_.condition_number) {
      say("condition", "Every term is zero.");
      return;
    }
    const exact_number& kappa = *facts_.condition_number;
    if (!kappa.finite) {
      say("condition",
          "The terms cancel to exactly 0, so the condition number is infinite: a result other than "
          "0 is all rounding error, and no digit of it can be trusted.");
      return;
    }
    const double has = format_of(facts_.accumulator).precision * std::log10(2.0);
    const double lost = std::log10(kappa.round_to(dtype::f64));
    std::string text = fmt::format("The condition number is {}: ", figure(kappa));
    if (*kappa.finite == rational::of_integer(1)) {
      text += "nothing cancels.";
    } else if (lost < 0.5) {
      text += "little cancels.";
    } else if (lost < has) {
      text += fmt::format("cancellation costs about {:.1f} of the {:.1f} digits of {}.", lost, has,
                          name_of(facts_.accumulator));
    } else {
      text += fmt::format("cancellation can cost all {:.1f} digits of {}.", has,
                          name_of(facts_.accumulator));
    }
    const double right = truth_.round_to(facts_.round_to);
    if (all_rows_give(input_, right, facts_.round_to)) {
      if (std::isfinite(right) && right != 0) {
        text +=
            fmt::format(" Every digit that {} holds can be trusted {}.", name_of(facts_.round_to),
                        rows_.size() == input_.results.size() ? "here" : "from " + these());
      }
    } else if (*facts_.trusted_digits == 0) {
      text += " No digit can be trusted unless you know the order.";
    } else {
      text += fmt::format(" Trust {}: {} gets that many right.",
                          counted(*facts_.trusted_digits, "digit"), these());
    }
    say("condition", text);
  }

  std::string these() const { return comparable_text(input_); }

  std::string split_text(std::string_view subject, const error_split& parts) const {
    const bool usual = parts.accumulator == facts_.accumulator && parts.round_to == facts_.round_to;
    const std::string adding = usual ? "" : fmt::format(" in {}", name_of(parts.accumulator));
    const std::string to = usual ? "" : fmt::format(" to {}", name_of(parts.round_to));
    if (!parts.input) {
      return fmt::format(
          "{} splits into {} from accumulation{} and {} from rounding the result{}. What {} "
          "changed comes on top, and is not known slice by slice.",
          subject, figure({parts.accumulation}), adding, figure({parts.result_rounding}), to,
          input_.info.rounded != 0 ? "the conversion" : "reading decimals into binary");
    }
    if (parts.input->sign() == 0 && parts.result_rounding.sign() == 0) {
      return fmt::format(
          "{} is {}: all from accumulation{}, and none from the input or from rounding the result.",
          subject, figure({parts.accumulation}), adding);
    }
    return fmt::format(
        "{} splits into {} from the input, {} from accumulation{} and {} from rounding the "
        "result{}.",
        subject, figure(exact_number{parts.input}), figure({parts.accumulation}), adding,
        figure({parts.result_rounding}), to);
  }

  // The results of other types that are not finite. The comparable ones have `overflow`.
  std::string narrow_overflow_text() const {
    std::vector<std::string> names;
    dtype narrowest = dtype::f64;
    for (const result& r : input_.results) {
      if (std::isfinite(r.values[input_.worst_slice]) || std::ranges::count(rows_, &r) != 0)
        continue;
      names.push_back(r.what.how.text());
      narrowest = r.what.types.round_to;
    }
    if (names.empty()) return "";
    return fmt::format("{}, which ends at {}, overflows in {}.", name_of(narrowest),
                       largest(narrowest), some_of(names, 4, "others"));
  }

  std::string comparable_split_text(const std::string& subject) const {
    const error_split& parts = *facts_.comparable_split;
    // With remainders, the truth is that of the numbers before they were rounded.
    const rational computed = parts.accumulation + parts.result_rounding +
                              (input_.has_remainders() ? *parts.input : rational());
    if (!all_rows_give(input_, truth_.round_to(facts_.round_to), facts_.round_to)) {
      return computed.sign() == 0 ? "" : split_text(subject, parts);
    }
    if (computed.sign() == 0) {
      return fmt::format(
          "Adding and rounding cost nothing{} {} returns the true {}{}.",
          rows_.size() == input_.results.size() ? ":"
                                                : fmt::format(" in {}:", name_of(facts_.round_to)),
          these(), op_,
          parts.input != rational() && !input_.has_remainders() ? " of the stored values" : "");
    }
    if (std::ranges::any_of(rows_, [](const result* r) { return r->long_integers.has_value(); })) {
      return fmt::format(
          "Rounded to f64, the sum is off by {}. Only exact and reference give an integer in full.",
          magnitude_text(computed));
    }
    return fmt::format(
        "The result of {} is already correctly rounded. It is off by {}, and only a wider result "
        "type helps.",
        these(), magnitude_text(computed));
  }

  void split() {
    std::vector<std::string> sentences{narrow_overflow_text()};
    const bool overflows = facts_.overflow || !sentences[0].empty();
    const auto largest_of = [&](const error_split& parts) {
      return fmt::format("The largest {}error, that of {},", overflows ? "finite " : "",
                         parts.strategy);
    };
    const std::optional<error_split>& comparable = facts_.comparable_split;
    const bool elsewhere =
        facts_.split && (!comparable || comparable->strategy != facts_.split->strategy);
    if (elsewhere) sentences.push_back(split_text(largest_of(*facts_.split), *facts_.split));
    if (comparable) {
      sentences.push_back(comparable_split_text(
          rows_.size() == 1 ? "The error of " + comparable->strategy
          : elsewhere       ? fmt::format("With {} throughout, the largest, that of {},",
                                          name_of(facts_.accumulator), comparable->strategy)
                            : largest_of(*comparable)));
    }
    std::erase(sentences, "");
    if (!sentences.empty()) say("split", fmt::format("{}", fmt::join(sentences, " ")));
  }

  void drifting() {
    if (!facts_.drifted) return;
    const std::string plain = value_text(facts_.drifted->plain, facts_.accumulator);
    say("drift",
        fmt::format("Rounding errors pile up in a plain loop, which gives {} where Kahan's "
                    "gives {}.{}",
                    plain, value_text(facts_.drifted->compensated, facts_.accumulator),
                    input_.op == ending::mean
                        ? ""
                        : fmt::format(" If your own Kahan loop returns {}, the compiler has "
                                      "removed its compensation, as -ffast-math allows.",
                                      plain)));
  }

  void variance() {
    if (input_.op != ending::mean || !facts_.comparable_split) return;
    if (!facts_.drifted && facts_.stalls.empty()) return;
    const error_split& parts = *facts_.comparable_split;
    const rational gap = parts.accumulation + parts.result_rounding;
    say("variance",
        fmt::format("A variance inherits the error of its mean: about the mean from {}, the "
                    "standard deviation is at least {}, even if all the values are equal.",
                    parts.strategy, gap.abs().decimal(3)));
  }

  void narrow_accumulator() {
    if (!facts_.narrow || facts_.accumulator == storage_) return;
    const narrow_storage& narrow = *facts_.narrow;
    // No accumulator helps a result that its own type cannot hold.
    if (std::isinf(truth_.round_to(facts_.round_to))) return;
    const bool overflows = narrow.overflow && narrow.overflow->beyond_range;
    if (same_number(narrow.chained, narrow.rounded_back) && !overflows) return;
    std::string text = fmt::format(
        "The accumulator type matters: left to right in {} instead of {}, the {} would be {}.",
        name_of(storage_), name_of(facts_.accumulator), op_, value_text(narrow.chained, storage_));
    if (narrow.stalled) text += " That accumulator " + stall_text(*narrow.stalled);
    if (overflows) text += fmt::format(" Some orders overflow: {}.", reach_text(*narrow.overflow));
    if (narrow.stalled && warns_of_numpy() && storage_ == dtype::f16) {
      text +=
          " In a C-order array NumPy adds in f16 over this axis, but in f32 over the last or in a "
          "single column.";
    }
    say("accumulator", text);
  }

  void rounding_back() {
    if (!facts_.narrow || facts_.round_to == storage_) return;
    const narrow_storage& narrow = *facts_.narrow;
    const std::string_view type = name_of(storage_);
    const std::string value = value_text(narrow.rounded_back, storage_);
    const deviation& cost = narrow.rounding_cost;
    if (cost.absolute.is_zero()) {
      say("storage", fmt::format("Rounding the {} back to {} costs nothing.", op_, type));
    } else if (!cost.absolute.finite) {
      say("storage", fmt::format("Rounded back to {}, which ends at {}, the {} is {}: only a wider "
                                 "result type helps.",
                                 type, largest(storage_), op_, value));
    } else {
      say("storage",
          fmt::format("Rounded back to {} the {} is {}, off by {}. That is already correctly "
                      "rounded: only a wider result type helps.",
                      type, op_, value, magnitude_text(*cost.absolute.finite)));
    }
  }

  const input_report& input_;
  const diagnosis& facts_;
  const exact_number& truth_;
  std::vector<const result*> rows_;
  std::string_view op_;
  dtype storage_;
  std::vector<finding> said_;
};

}  // namespace

std::vector<finding> diagnosis_findings(const input_report& input) {
  if (!input.diagnosed->full) return {};
  return findings_writer(input).write();
}

}  // namespace sumscope::report
