// Sums of integers as integers, of any length.
#pragma once

#include <cmath>

#include "study/operands.hpp"

namespace sumscope::study {

/// As `make_plan`, but the results of integers are f64 by default even where they were read as f32.
plan plan_for(const strategy& how, const io::description& info, choices chosen);

/// Whether `p` gives integers, and not floats.
bool gives_integers(const plan& p, const io::description& info, const choices& chosen);

/// Whether the double nearest to an integer must be that integer. It is then printed in full.
inline bool is_short_integer(double nearest) { return std::abs(nearest) < 0x1p53; }

/// The sum of each slice, for a plan that `gives_integers`.
result sum_integers(const plan& p, const operands& of);

/// What `exact` gives for a whole array of any type, from the total of its values.
result exact_result(const io::description& info, const long_accumulator& total,
                    const choices& chosen);

}  // namespace sumscope::study
