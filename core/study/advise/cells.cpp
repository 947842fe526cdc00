#include <fmt/format.h>

#include <cmath>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "study/advise_cells.hpp"
#include "study/wording.hpp"

namespace sumscope::study {
namespace {

std::string share_cell(double share) {
  if (share == 0 || share == 1) return share == 0 ? "none" : "all";
  if (share < 0.0001 || share > 0.999) return share < 0.5 ? "<0.01%" : ">99.9%";
  return share > 0.99 ? fmt::format("{:.1f}%", 100 * share) : figure(100 * share) + '%';
}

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

std::string harder_caption(const demands& wanted) {
  return fmt::format("on harder data of the same size{}", wanted.absolute() ? " and scale" : "");
}

std::string tolerance_caption(const tolerances& all) {
  return fmt::format("Test tolerance for two orders that add this data in {}",
                     name_of(all.accumulator));
}

tolerance_cells::tolerance_cells(const tolerance& t)
    : kind(t.rigorous ? "rigorous" : "empirical"),
      absolute(fmt::format("{:g}", t.absolute)),
      catches_above(fmt::format("{:g}", t.catches_above)),
      share(share_cell(t.share)),
      origin(t.rigorous ? "both orders' bounds"
                        : fmt::format("{} x the range of {} sums", empirical_margin, t.sums)) {}

}  // namespace sumscope::study
