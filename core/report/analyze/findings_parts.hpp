// What the files behind `diagnosis_findings` share.
#pragma once

#include "report/analyze/analyze.hpp"

namespace sumscope::report {

inline constexpr const char* numpy_chain_text =
    " In a C-order array NumPy adds left to right over this axis, although it is pairwise over the "
    "last.";

/// In full for the 16-bit types, whose values are short.
std::string value_text(double value, dtype type);

/// |x| as a `figure`.
std::string magnitude_text(const rational& x);

/// Whether every comparable result for the worst slice, rounded to `type`, is `value`.
bool all_rows_give(const input_report& input, double value, dtype type);

/// The comparable results as the subject of a singular verb: `every strategy here that adds in
/// f32`.
std::string comparable_text(const input_report& input);

/// What was wrong before anything was added: values that are not finite, or that reading rounded.
void add_data_findings(std::vector<finding>& said, const input_report& input);

/// For an input whose numbers f64 cannot hold.
finding remainder_finding(const input_report& input);

/// Why a statistic is wrong: its mean, its terms, or their sum.
void add_statistic_findings(std::vector<finding>& said, const input_report& input);

/// The findings from simulated trials: all-reduces, single steps, libraries and conditions.
void add_trial_findings(std::vector<finding>& said, const input_report& input);

}  // namespace sumscope::report
