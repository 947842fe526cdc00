// What the files behind the advice's report share.
#pragma once

#include "report/advise/advise.hpp"
#include "report/facts.hpp"

namespace sumscope::report {

std::vector<finding> advice_findings(const advice_report& done, const advice& a);
/// What to relax, where nothing qualifies.
finding relaxations(const advice_report& done, const advice& failed);

/// Whether it adds in another type than its data usually gets.
bool has_unusual_accumulator(const candidate& c);
/// `fixed`, or `fixed with an f64 accumulator` where that is not the usual one.
std::string candidate_text(const candidate& c);
/// `threads and run`.
std::string conditions_text(condition_set set);

/// `4.6 ulps`, `0.0012`, `inf`, or for a missed zero in ulps, `0.0012 (absolute)`.
std::string error_text(const trial_error& e, bool absolute);
/// The same for a column whose title has the unit: `4.6`, `0.0012 abs`.
std::string error_cell(const trial_error& e, bool absolute);

/// `it is slow, and exact promises more`.
std::string reason_text(const omission_reason& reason, target where);
/// `the same size`, or `only 1000000 values`.
std::string harder_size_text(const advice& a);
/// Why some or all tolerances are missing, or nothing.
std::string missing_text(const tolerances& all, const operation& op);

}  // namespace sumscope::report
