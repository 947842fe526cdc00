#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/number_text.hpp"
#include "strategy/cpu_kernels.hpp"
#include "study/timing.hpp"
#include "study/wording.hpp"

namespace sumscope::study {
namespace {

// Timings this short differ by a fifth from run to run on a busy machine.
constexpr double clearly_faster = 1.3;

bool never_rounds(const result& r) {
  return r.what.how.info().accumulator == accumulator_rule::exact;
}

bool reproducible(const result& r) {
  condition_set depends = r.what.how.info().depends_on;
  depends.erase(condition::shuffle);
  return depends.empty();
}

bool parallel(const result& r) { return r.what.how.info().obeys.contains(condition::threads); }

// The fastest that passes, except that one which can also use threads wins a close race.
template <class Test>
const result* best_of(const std::vector<const result*>& rows, Test passes) {
  const auto cost = [](const result* r) {
    return r->ns_per_element.value_or(1e9) / (parallel(*r) ? clearly_faster : 1);
  };
  const result* best = nullptr;
  for (const result* r : rows) {
    if (passes(*r) && (best == nullptr || cost(r) < cost(best))) best = r;
  }
  return best;
}

std::string speed_text(const result& r, const result* beside) {
  if (!r.ns_per_element) return "";
  std::string text = fmt::format(" It took {} ns per value", figure(*r.ns_per_element));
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
  if (overall ? overall->correctly_rounded == r.values.size() : error.correctly_rounded) {
    return "is correctly rounded on this data";
  }
  return fmt::format("is off by {} on this data", ulps_text(error.rank.size));
}

}  // namespace

void recommend(input_report& input) {
  diagnosis& d = *input.diagnosed;
  const auto advise = [&](const char* topic, std::string text) {
    d.advice.push_back({topic, std::move(text)});
  };
  if (input.info.count == 0) return;
  if (d.non_finite) {
    advise("data", input.info.rounded != 0
                       ? "No strategy can mend values that are not finite. If the conversion made "
                         "them, use a wider type or scale the data down."
                       : "No strategy can mend values that are not finite: find what made them.");
  }
  if (!input.truth->finite) return;
  if (std::isinf(input.truth->round_to(d.round_to))) {
    const dtype wider = std::isinf(input.truth->round_to(dtype::f32)) ? dtype::f64 : dtype::f32;
    advise("types", std::isinf(input.truth->round_to(wider))
                        ? fmt::format("No type holds this result: scale the data down{}.",
                                      input.stat ? "" : ", or take the mean")
                        : fmt::format("Add in {0}, and keep the result in {0}.", name_of(wider)));
    return;
  }

  std::vector<const result*> rows = input.comparable();
  // A library's order is no promise: it changes with the version.
  std::erase_if(rows, [](const result* r) { return r->what.how.info().library != nullptr; });
  // On a few values the oracle can win the timing, but it is not what anyone should ship.
  const result* exact = best_of(rows, [](const result& r) {
    return never_rounds(r) && r.what.how.info().cpu != model_as_kernel;
  });
  if (exact == nullptr) exact = best_of(rows, never_rounds);
  // Good enough is at least half the bits of the result, with no risk that other data like this
  // overflows.
  const double tolerable = std::ldexp(1.0, format_of(d.round_to).precision / 2);
  const bool can_overflow = d.overflow && d.overflow->beyond_range;
  const result* fast = best_of(rows, [&](const result& r) {
    return !never_rounds(r) && reproducible(r) && !r.worst->error.rank.exceeds(tolerable) &&
           !can_overflow;
  });

  const bool timed = input.info.count >= least_count_to_compare;
  if (exact != nullptr) {
    d.recommended.push_back(exact->what.how.text());
    advise("strategy",
           fmt::format("{} is correctly rounded, on any machine and in any order.{}",
                       d.recommended.back(), timed ? speed_text(*exact, rows.front()) : ""));
  }
  const bool saves_time = timed && fast != nullptr && exact != nullptr && fast->ns_per_element &&
                          exact->ns_per_element &&
                          *fast->ns_per_element * clearly_faster < *exact->ns_per_element;
  if (saves_time || (fast != nullptr && exact == nullptr && rows.size() > 1)) {
    d.recommended.push_back(fast->what.how.text());
    advise("strategy", fmt::format("{}{} gives the same bits on any machine, and {}.{}",
                                   saves_time ? "Where speed matters more, " : "Of these, ",
                                   d.recommended.back(), accuracy_text(*fast, input),
                                   timed ? speed_text(*fast, nullptr) : ""));
  }
  if (exact == nullptr && fast == nullptr) {
    advise("strategy",
           fmt::format("No strategy here is {}. Leave out --strategy to compare them all.",
                       can_overflow ? "safe on data like this, where some orders overflow"
                                    : "both accurate on this data and sure to keep its bits on "
                                      "every machine and in every version"));
  }
  if (size_of(d.accumulator) == 2 && input.worst()->worst->error.rank.exceeds(1)) {
    advise("types", fmt::format("Accumulate in f32, not {}, and round once at the end.",
                                name_of(d.accumulator)));
  }
}

}  // namespace sumscope::study
