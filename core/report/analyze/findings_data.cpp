#include <fmt/format.h>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "report/analyze/findings_parts.hpp"
#include "study/axis.hpp"

namespace sumscope::report {
namespace {

void tell_non_finite(std::vector<finding>& said, const input_report& input) {
  const diagnosis& facts = *input.diagnosed;
  const exact_number& truth = *input.truth;
  if (!facts.non_finite) return;
  const non_finite_values& found = *facts.non_finite;
  if (truth.finite && !is_sliced(input)) {
    said.push_back({"non_finite",
                    fmt::format("{} beyond the range of f64, and infinite there.",
                                found.count() == 1 ? "1 value is"
                                                   : fmt::format("{} values are", found.count()))});
    return;
  }
  std::vector<std::string> kinds;
  if (found.nans != 0) kinds.push_back(counted(found.nans, "NaN"));
  if (found.plus_infinities != 0) kinds.push_back(fmt::format("{} inf", found.plus_infinities));
  if (found.minus_infinities != 0) kinds.push_back(fmt::format("{} -inf", found.minus_infinities));
  std::string text = fmt::format(
      "The data holds {}{} at index {}", join_words(kinds, "and"),
      found.count() == 1
          ? ","
          : fmt::format("; the first is {},", value_text(found.first_value, input.info.type)),
      found.first_index);
  if (input.info.shape.size() > 1) {
    text += ", which is " + element_text(found.first_index, input.info.shape);
  }
  if (input.info.skipped != 0) text += " (not counting missing cells)";
  if (is_sliced(input)) {
    text +=
        fmt::format(". A slice that holds one has no finite {} in any order.", input.op.title());
  } else {
    text += fmt::format(". The {} is therefore {}.", input.op.title(), truth.text(1));
    if (found.count() != input.info.count) {
      text += fmt::format(" The finite values add up to {}.", found.sum_of_the_rest.decimal(17));
    }
  }
  said.push_back({"non_finite", text});
  if (found.nans == 0 && (found.plus_infinities == 0 || found.minus_infinities == 0)) {
    said.push_back(
        {"compensation",
         fmt::format("Compensation must not turn {} into nan. The textbook Kahan loop does if any "
                     "term follows, since it subtracts infinities: keep the plain sum when that is "
                     "not finite.",
                     value_text(found.first_value, input.info.type))});
  }
}

void tell_input_error(std::vector<finding>& said, const input_report& input) {
  const diagnosis& facts = *input.diagnosed;
  const exact_number& truth = *input.truth;
  const io::description& info = input.info;
  if (info.remainder) return;
  const std::string_view type = name_of(input.info.type);
  std::string text;
  if (info.rounded != 0) {
    text = fmt::format("Converting to {} changed {} of the {} values.", type, info.rounded,
                       info.count);
  }
  if (info.source_sum && !is_sliced(input)) {
    const rational source = sum_or_mean(*info.source_sum, info.count, input.op.end());
    const bool typed = info.source_type == "text";
    const std::string_view as = typed ? "As typed" : "Before conversion";
    if (!text.empty()) text += ' ';
    if (!truth.finite) {
      if (info.rounded != 0) {
        text += fmt::format("{} the finite values add up to {}.", as, info.source_sum->decimal(17));
      }
    } else if (source != *truth.finite &&
               source.round_to(facts.round_to) == truth.round_to(facts.round_to)) {
      text += fmt::format("{} moved the true {} by {}, too little to change it in {}.",
                          typed ? "Reading decimals into binary" : "That", input.op.title(),
                          magnitude_text(*truth.finite - source), name_of(facts.round_to));
    } else if (source != *truth.finite) {
      text += fmt::format(
          "{} the {} is {}, but that of the {} values is {}. The difference, {}, "
          "comes from {}, not from adding: no strategy can remove it.",
          as, input.op.title(), source.decimal(17), type, truth.text(17),
          magnitude_text(*truth.finite - source),
          typed ? "reading decimals into binary" : "the conversion");
    }
  }
  if (text.ends_with(' ')) text.pop_back();
  if (!text.empty()) said.push_back({"input", text});
}

}  // namespace

std::string magnitude_text(const rational& x) { return figure({x.abs()}); }

std::optional<finding> suspect_finding(const input_report& input) {
  const std::vector<suspect_code>& codes = input.diagnosed->suspects;
  if (codes.empty()) return std::nullopt;
  std::vector<std::string> occurrences;
  std::string options;
  for (const suspect_code& code : codes) {
    occurrences.push_back(
        fmt::format("{} {} {}", code.count, code.count == 1 ? "is" : "are", code.spelling));
    options += ' ' + option_text("missing", code.spelling);
  }
  const std::string least = shortest_text(codes.back().least, input.info.type);
  const std::string greatest = shortest_text(codes.back().greatest, input.info.type);
  return finding{"missing_code",
                 fmt::format("Of the {} values, {}, while the others {}. That looks like a code "
                             "for missing data, yet it "
                             "counts in the {}. To leave it out, pass{}.",
                             input.info.count, join_words(occurrences, "and"),
                             least == greatest ? "are " + least
                                               : fmt::format("lie from {} to {}", least, greatest),
                             input.op.title(), options)};
}

finding remainder_finding(const input_report& input) {
  const io::description& info = input.info.remainder ? input.info : *input.with;
  return {
      "input",
      fmt::format("f64 cannot hold {} of the values of {}. The true {} is that of the numbers as "
                  "they are stored, and only exact and reference take them so. Every other "
                  "strategy, a library's model too, starts from a copy rounded to f64: its error "
                  "includes that rounding, and has no bound. {} analyses that copy.",
                  info.rounded, quote(info.name), input.op.title(), option_text("convert", "f64"))};
}

void add_data_findings(std::vector<finding>& said, const input_report& input) {
  tell_non_finite(said, input);
  tell_input_error(said, input);
}

}  // namespace sumscope::report
