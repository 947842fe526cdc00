// The diagnosis in words, and the figures as every front end writes them for people.
#pragma once

#include "study/report.hpp"

namespace sumscope::study {

/// The findings that apply to a diagnosed input, the most pressing first.
std::vector<finding> put_in_words(const input_report& input);

/// About the values of a diagnosed input that look like codes for missing ones, if there are any.
std::optional<finding> suspect_finding(const input_report& input);

/// Fills in what to use, from the input's own measurements and the strategies' guarantees.
void recommend(input_report& input);

/// Two or three significant digits: `0.31`, `4.6`, `127`, `12345`, `1.3e+07`.
std::string figure(double value);
std::string figure(const exact_number& value);

/// Two significant digits, rounded up so that it is still a bound.
std::string bound_figure(double bound);

/// The size alone: `1 ulp`, `4.6 ulps`.
std::string ulps_text(double ulps);

/// `1 term`, `2 terms`.
std::string counted(std::uint64_t count, std::string_view noun);

/// When a plan gives the same bits again: `anywhere`, `at threads=4`, ...
std::string guarantee_text(const plan& p);

}  // namespace sumscope::study
