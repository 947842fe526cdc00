// An analysis for people.
#pragma once

#include "report/facts.hpp"

namespace sumscope::report {

/// The table and the diagnosis for one input, and a line for each of several.
document analysis_document(const data_report& done);

/// The line of one input among several: its name, type, shape, true result to `digits`, condition
/// number, greatest error, and what made that.
std::vector<std::string> summary_row(const input_report& input, int digits);

/// The errors over all the slices of a fully diagnosed input that has several.
document overall_errors(const input_report& input);

/// The findings that apply to a fully diagnosed input, the most pressing first.
std::vector<finding> diagnosis_findings(const input_report& input);
std::vector<finding> what_to_use(const input_report& input);
/// Both of those, each under its heading.
document diagnosis_document(const input_report& input);

/// The same three for an input that is `located`.
std::vector<finding> place_findings(const input_report& input);
std::vector<finding> what_to_use_for_outputs(const input_report& input);
document places_document(const input_report& input);

/// About the values of a diagnosed input that look like codes for missing ones, if there are any.
std::optional<finding> suspect_finding(const input_report& input);

}  // namespace sumscope::report
