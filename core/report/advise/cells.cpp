#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "report/advise/parts.hpp"
#include "report/captions.hpp"

namespace sumscope::report {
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

std::string conditions_text(condition_set set) {
  std::vector<std::string> names;
  for (const condition c : set.members()) names.emplace_back(name_of(c));
  return join_words(names, "and");
}

std::string candidate_text(const candidate& c) {
  const plan& p = c.what();
  const plan usual = make_plan(p.how, p.storage, {{}, {}, p.op, {}, backend::model});
  const bool is_own = c.never_rounds() || p.types.accumulate == usual.types.accumulate;
  if (is_own && !has_unusual_accumulator(c)) return p.how.text();
  return fmt::format("{} with an {} accumulator", p.how.text(), name_of(p.types.accumulate));
}

std::string verdict_text(const candidate& c, const advice& a, const demands& wanted) {
  if (!c.moves_with.empty()) return "bits change with " + conditions_text(c.moves_with);
  if (!c.qualifies) {
    return (!c.worst.error.absolute.finite ? "not finite"
            : wanted.budget                ? "over budget"
                                           : "loses over half its bits") +
           (c.worst.at.given().empty() ? "" : " at " + c.worst.at.text());
  }
  const std::string basis = wanted.budget ? fmt::format("; {}", name_of(c.basis)) : "";
  if (c.slowdown) return figure(std::max(*c.slowdown, 1.1)) + " times as slow" + basis;
  return (&c == a.best() ? "best"
          : !a.by_speed  ? "qualifies"
          : c.is_timed() ? "ties"
                         : "not timed") +
         basis;
}

std::string error_text(const trial_error& e, bool absolute) {
  return error_with(e, absolute, true);
}

std::string error_cell(const trial_error& e, bool absolute) {
  return error_with(e, absolute, false);
}

std::string reason_text(const omission_reason& reason, target where) {
  using enum omission_reason::kind;
  constexpr const char* lacks[] = {"CPU kernel", "CUDA kernel", "pair of CPU and CUDA kernels"};
  switch (reason.what) {
    case no_kernel: return fmt::format("there is no {}", lacks[static_cast<int>(where)]);
    case slow: return "it is slow, and exact promises more";
    case one_by_one:
      return "adding one term at a time is slow here; add " + option_text("thorough") +
             " to try it";
    case backend: return reason.obstacle;
    default:
      return fmt::format("there is no {} code{} to hand over", title_of(reason.written_in),
                         reason.what == no_code ? "" : " for shards");
  }
}

std::string missing_text(const tolerances& all, const operation& op) {
  if (!all.missing) return "";
  switch (*all.missing) {
    case no_tolerance::one_order: return "With fewer than two terms, there is only one order.";
    case no_tolerance::not_finite:
      return "No tolerance covers values that are not finite: compare those for equality.";
    case no_tolerance::statistic:
      return fmt::format(
          "None is derived for a {}, since other code may {}. Test against exact, with the bound "
          "that "
          "analyze gives.",
          op.title(), op.is_centred() ? "use another formula" : "fuse its products");
    default:
      return fmt::format("Some orders {} overflow {}, and no tolerance covers those.",
                         all.missing == no_tolerance::could_overflow ? "could" : "did",
                         name_of(all.overflowing));
  }
}

std::string harder_size_text(const advice& a) {
  return a.harder_length ? fmt::format("only {} values", *a.harder_length) : "the same size";
}

}  // namespace sumscope::report
