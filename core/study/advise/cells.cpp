#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "study/advise_cells.hpp"
#include "study/captions.hpp"
#include "study/wording.hpp"

namespace sumscope::study {
namespace {

std::string error_with(const trial_error& e, bool absolute, bool in_words) {
  if (e.trials == 0) return "";
  if (!e.error.absolute.finite) return e.error.absolute.text(1);
  if (absolute) return figure(e.size);
  if (!std::isfinite(e.size))
    return figure(e.error.rank.size) + (in_words ? " (absolute)" : " abs");
  return in_words ? ulps_text(e.size) : figure(e.size);
}

}  // namespace

bool has_unusual_accumulator(const candidate& c) {
  const plan& p = c.what();
  return !c.never_rounds() && p.types.accumulate != default_accumulator(p.storage);
}

std::string verdict_cell(const candidate& c) { return (c.qualifies ? "" : "no: ") + c.verdict; }

std::string error_text(const trial_error& e, bool absolute) {
  return error_with(e, absolute, true);
}

std::string error_cell(const trial_error& e, bool absolute) {
  return error_with(e, absolute, false);
}

bool is_over_budget(const trial_error& e, const demands& wanted) {
  return wanted.budget && !e.holds;
}

std::string omission_text(const omission& left_out) {
  return fmt::format("Left out {}: {}.", join_words(left_out.strategies, "and"), left_out.reason);
}

std::string harder_size_text(const advice& a) {
  return a.harder_length ? fmt::format("only {} values", *a.harder_length) : "the same size";
}

std::string harder_caption(const advice& a, const demands& wanted) {
  const char* scale = a.harder_length ? " and the same scale" : " and scale";
  return fmt::format("on harder data of {}{}", harder_size_text(a), wanted.absolute() ? scale : "");
}

std::string tolerance_caption(const tolerances& all) {
  return fmt::format("Test tolerance for two orders that add this data in {}",
                     name_of(all.accumulator));
}

std::string tolerance_note(const tolerances& all) {
  if (all.found.empty()) return all.missing;
  std::vector<std::string> names;
  for (const std::string& covered : all.covered) {
    const std::string name = covered.substr(0, covered.find(':'));
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  constexpr std::size_t most_names = 10;
  return fmt::format(
      "The test is |a - b| <= atol. Each element in turn was dropped from the sums that were "
      "tried, and 'caught' is the share that always failed it. An empirical atol is no proof, and "
      "does not cover sorting the data. In a shallow tree no term passes through more than "
      "{}{}.{}{}",
      counted(all.height, "addition"),
      names.empty() || names.size() > most_names
          ? ""
          : fmt::format("; that bound covers {} here", join_words(names, "and")),
      all.missing.empty() ? "" : " ", all.missing);
}

tolerance_cells::tolerance_cells(const tolerance& t)
    : kind(t.rigorous ? "rigorous" : "empirical"),
      covers(t.shallow    ? "shallow trees"
             : t.rigorous ? "any order"
                          : "loops, races"),
      absolute(fmt::format("{:g}", t.absolute)),
      catches_above(fmt::format("{:g}", t.catches_above)),
      share(share_cell(t.share)),
      origin(t.rigorous
                 ? "both orders' bounds"
                 : fmt::format("{} x the range of {} sums + 1 ulp", empirical_margin, t.sums)) {}

}  // namespace sumscope::study
