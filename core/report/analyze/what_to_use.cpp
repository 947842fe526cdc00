#include <fmt/format.h>

#include <cmath>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "report/analyze/analyze.hpp"
#include "study/timing.hpp"

namespace sumscope::report {
namespace {

std::string speed_text(const result& r, const result* beside) {
  if (!r.ns_per_element) return "";
  std::string text = fmt::format(" It took {} ns per {}", figure(*r.ns_per_element),
                                 r.what.op.is_matrix() ? "term" : "value");
  if (beside != nullptr && beside != &r && beside->ns_per_element) {
    text +=
        fmt::format(", where {} took {}", beside->what.how.text(), figure(*beside->ns_per_element));
  }
  return text + '.';
}

std::string accuracy_text(const result& r, const input_report& input) {
  const deviation& error = r.worst->error;
  // A tie that went the wrong way in another slice is no larger an error.
  const std::optional<overall_error>& overall = input.compared[&r - input.results.data()].overall;
  if (input.entries && overall && overall->correctly_rounded != r.values.size()) {
    return fmt::format("is off by {} in a typical entry", ulps_text(r.typical->error.rank.size));
  }
  if (overall ? overall->correctly_rounded == r.values.size() : error.correctly_rounded) {
    return input.entries && input.entries->studied ? "is correctly rounded in the entries studied"
                                                   : "is correctly rounded on this data";
  }
  return fmt::format("is off by {} on this data", ulps_text(error.rank.size));
}

void add_strategies(std::vector<finding>& said, const input_report& input) {
  const diagnosis& d = *input.diagnosed;
  const auto [exact, fast, yardstick, none_fits] = d.recommended;
  const bool timed = input.info.count >= min_count_to_compare;
  if (exact) {
    const result& r = input.results[*exact];
    said.push_back(
        {"strategy",
         fmt::format("{} is correctly rounded, on any machine and in any order.{}",
                     r.what.how.text(), timed ? speed_text(r, &input.results[yardstick]) : "")});
  }
  if (fast) {
    const result& r = input.results[*fast];
    said.push_back({"strategy", fmt::format("{}{} gives the same bits on any machine, and {}.{}",
                                            exact ? "Where speed matters more, " : "Of these, ",
                                            r.what.how.text(), accuracy_text(r, input),
                                            timed ? speed_text(r, nullptr) : "")});
  }
  if (!none_fits) return;
  said.push_back(
      {"strategy", fmt::format("No strategy here is {}. Leave out {} to compare them all.",
                               d.overflow && d.overflow->beyond_range
                                   ? "safe on data like this, where some orders overflow"
                                   : "both accurate on this data and sure to keep its bits on "
                                     "every machine and in every version",
                               option_text("strategy"))});
}

}  // namespace

std::vector<finding> what_to_use(const input_report& input) {
  const diagnosis& d = *input.diagnosed;
  std::vector<finding> said;
  if (!d.full || input.info.count == 0) return said;
  if (d.non_finite) {
    said.push_back(
        {"data", input.info.rounded != 0
                     ? "No strategy can mend values that are not finite. If the conversion made "
                       "them, use a wider type or scale the data down."
                     : "No strategy can mend values that are not finite: find what made them."});
  }
  if (!input.truth->finite) return said;
  if (std::isinf(input.truth->round_to(d.round_to))) {
    const dtype wider = std::isinf(input.truth->round_to(dtype::f32)) ? dtype::f64 : dtype::f32;
    said.push_back(
        {"types", std::isinf(input.truth->round_to(wider))
                      ? fmt::format("No type holds this result: scale the data down{}.",
                                    input.op.is_statistic() ? "" : ", or take the mean")
                      : fmt::format("Add in {0}, and keep the result in {0}.", name_of(wider))});
    return said;
  }
  add_strategies(said, input);
  if (size_of(d.accumulator) == 2 && input.worst()->worst->error.rank.exceeds(1)) {
    said.push_back({"types", fmt::format("Accumulate in f32, not {}, and round once at the end.",
                                         name_of(d.accumulator))});
  }
  return said;
}

}  // namespace sumscope::report
