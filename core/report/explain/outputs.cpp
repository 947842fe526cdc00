// The explanation of some outputs of a prefix, window or keyed operation, in sentences.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/exact_number.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "report/explain/explain.hpp"
#include "study/axis.hpp"

namespace sumscope::report {
namespace {

bool is_exact_match(const order_match& m) { return m.plans.front().never_rounds(); }

bool is_far(const explanation& e) {
  return std::ranges::any_of(e.readings, &value_reading::is_far);
}

std::string output_headline(const explanation& e) {
  const std::size_t count = e.readings.size();
  const std::string values = count == 1   ? e.readings[0].printed
                             : count == 2 ? "both values"
                                          : fmt::format("all {} values", count);
  if (e.matches.empty()) {
    if (e.found == explain_verdict::rounding_size && is_far(e)) {
      return fmt::format(
          "No order tried prints {}. That is far off, but so are some of the orders.", values);
    }
    if (e.found == explain_verdict::rounding_size) {
      return fmt::format("No order tried prints {}, but {} off only by an amount of rounding size.",
                         values, count == 1 ? "it is" : "each is");
    }
    return fmt::format(
        "No order tried prints {}, or errs nearly as much: the data, the types or the operation "
        "probably differ.",
        values);
  }
  if (e.orders.is_most())
    return fmt::format("Most orders print {}, so that cannot tell which was used.", values);
  if (std::ranges::any_of(e.matches, is_exact_match)) {
    return fmt::format("Correct rounding prints {}, so any accurate method may, as these do.",
                       values);
  }
  std::vector<std::string> names;
  for (const order_match& m : e.matches) {
    if (!m.library.empty() && std::ranges::count(names, m.library) == 0) names.push_back(m.library);
  }
  if (!names.empty())
    return fmt::format("{} print{} {}.", some_of(names), names.size() == 1 ? "s" : "", values);
  const order_match& best = e.matches.front();
  const std::string where = settings_text(best);
  return fmt::format("No library tried prints {}, but {}{} does.", values,
                     best.plans.front().how.text(), where.empty() ? "" : " (" + where + ")");
}

}  // namespace

explanation_words output_words(const explanation& e, const input_report& input) {
  constexpr std::size_t most = 5;
  explanation_words words{output_headline(e), {}};
  const auto say = [&](const char* topic, std::string text) {
    words.findings.push_back({topic, std::move(text)});
  };
  if (!e.matches.empty()) {
    say("chance",
        fmt::format("{} of {} orders tried print {}. Another order can match by luck, less often "
                    "with each more output, most of all one with many terms.",
                    e.orders.hits, e.orders.trials, e.readings.size() == 1 ? "it" : "them"));
    const order_match& best = e.matches.front();
    if (best.doubt)
      say("unconfirmed",
          fmt::format("The model of {} is unconfirmed here: {}.", best.library, *best.doubt));
    return words;
  }
  for (const value_reading& r : e.readings) {
    if (r.alone <= explain_verdict::order || r.alone < e.found || words.findings.size() >= most)
      continue;
    const std::string place = slice_text(r.output, input);
    if (r.error.absolute.finite) {
      say("size",
          fmt::format("{}: it is {} from the true {}. The orders tried err there by up to {}.",
                      place, figure({r.error.absolute.finite->abs()}), input.op.title(),
                      figure(r.usual_error)));
    }
    if (!r.truth.finite && std::isnan(r.truth.special)) {
      say("slip", fmt::format("{}: the true {} is NaN. pandas leaves NaNs out: try {}.", place,
                              input.op.title(), option_text("missing", "nan")));
    }
    if (r.fits_window_ending_there) {
      say("position",
          fmt::format(
              "{}: it fits the window that ends where this one starts. pandas and Polars number a "
              "window by its last term, and sumscope by its first: take {} from each number.",
              place, input.op.window() - 1));
    }
  }
  if (e.found == explain_verdict::rounding_size && is_far(e)) {
    say("size",
        "Rounding can do that here, as after an outlier or where terms cancel, and so can other "
        "data. An analysis shows where the orders go wrong.");
  } else if (e.found == explain_verdict::rounding_size) {
    say("last_bits",
        "A race gives such values, and so does an order that is not modelled, or data that differs "
        "in its last bits.");
  }
  return words;
}

}  // namespace sumscope::report
