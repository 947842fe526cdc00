// Advice for people and for programs.
#pragma once

#include "os/output_file.hpp"
#include "report/facts.hpp"
#include "study/advise.hpp"

namespace sumscope::report {

/// All the evidence for one input, and a line for each of several.
document advice_document(const advice_report& done);

// Its parts, for one of `done`'s inputs or for all together.

/// The choice and the reasons or, if nothing qualifies, what to relax.
document choice_document(const advice_report& done, const advice& a);
/// The candidates, the harder data and the tolerances. With `all`, no candidate is left out.
document evidence_document(const advice_report& done, const advice& a, bool all);

/// `best; proved`, or `over budget`.
std::string verdict_text(const candidate& c, const advice& a, const demands& wanted);

/// `the same bits across threads and run; an error of at most 1 ulp; on a CPU`.
std::string demands_text(const demands& wanted);

/// The shape that all the studies share. `results` holds those that qualify, best first.
void write_advice_json(const advice_report& done, const byte_sink& sink);

}  // namespace sumscope::report
