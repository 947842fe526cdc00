#pragma once

#include "study/analyze.hpp"

namespace sumscope::study {

/// The facts of the diagnosis, for an input whose results, worst slice and truth are filled in.
diagnosis diagnose(const input_report& input, const slices& x, const question& asked,
                   depth how_deep, progress& monitor);

/// The same for a statistic.
diagnosis diagnose_statistic(const input_report& input, const slices& x, values with,
                             const question& asked, depth how_deep, progress& monitor);

/// From the measurements of a fully diagnosed input, and the strategies' guarantees.
recommendation recommend(const input_report& input);

/// Whether reading or converting may have rounded any of `x`. Typed whole numbers are safe.
bool may_be_rounded(const io::description& info, values x);

std::optional<non_finite_values> find_non_finite(values x);

std::vector<suspect_code> find_suspect_codes(const io::array& data);

/// Each comparable result under each condition that it depends on, on the input's worst slice.
std::vector<sensitivity> vary_conditions(const input_report& input, values x, values with,
                                         progress& monitor);

/// Values that users meet, with one that is not a power of two where such values occur.
std::vector<std::uint64_t> usual_values(condition c);

/// Nothing unless `input` has a row for NumPy. `x` is its worst slice.
std::optional<strided_sum> try_numpy_alone(const input_report& input, values x);

/// The model of `p` on `x` under a few values of one condition.
sensitivity vary(const plan& p, condition varied, values x, progress& monitor = progress::none(),
                 values with = {});

/// The significant decimal digits of `truth` that `value` has right, at most all that `type` has.
int correct_digits(double value, const exact_number& truth, dtype type);

}  // namespace sumscope::study
