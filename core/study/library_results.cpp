#include "study/library_results.hpp"

#include <algorithm>

#include "strategy/library.hpp"

namespace sumscope::study {

explain_report library_results(excerpt whole, progress& monitor) {
  whole.asked.strategies = strategy::all();
  std::erase_if(whole.asked.strategies, [](const strategy& how) {
    return how.info().library == nullptr || how.info().library->other_operation;
  });
  explain_report done;
  const input_report& input = done.data.inputs.emplace_back(evaluate_once(whole, monitor));
  std::vector<distinct_result>& outcomes = done.outcomes.emplace_back();
  for (const result& r : input.results) {
    const double value = r.values.at(input.worst_slice);
    auto known = std::ranges::find_if(
        outcomes, [&](const distinct_result& o) { return same_number(o.value, value); });
    if (known == outcomes.end())
      known = outcomes.insert(known, {value, r.what.types.round_to, 0, {}});
    ++known->orders;
    known->libraries.push_back(
        label_library(title_of(r.what), doubt_about(r.what, input.info.count).has_value()));
  }
  return done;
}

}  // namespace sumscope::study
