// Two bounds on a sum, from additions that round down and additions that round up. Where both round
// to the same result, so does the true sum, in whatever order its terms came. On ordinary data
// nothing is lost and the bounds are equal.
#pragma once

#include "number/rounding.hpp"

namespace sumscope::gpu {

template <class Result>
struct enclosure;

/// No sum of floats overflows a double, so infinities, NaN and −0 need no care.
template <>
struct enclosure<float> {
  double lower = -0.0;
  double upper = -0.0;

  __device__ void add(float term) { merge({term, term}); }

  __device__ void merge(const enclosure& other) {
    lower = __dadd_rd(lower, other.lower);
    upper = __dadd_ru(upper, other.upper);
  }

  /// Returns whether the bounds decide the result. Of the two, `upper` has the right sign of zero.
  __device__ bool round(float& result) const {
    result = static_cast<float>(upper);
    if (!isnan(result)) return result == static_cast<float>(lower);
    result = from_bits<float>(format_of(dtype::f32).nan());
    return true;
  }
};

/// The bounds are on the rounding errors of a plain sum.
template <>
struct enclosure<double> {
  double sum = -0.0;
  double lower = 0;
  double upper = 0;

  __device__ void add(double term) {
    const double next = sum + term;
    const double taken = next - sum;
    const double error = (sum - (next - taken)) + (term - taken);
    sum = next;
    lower = __dadd_rd(lower, error);
    upper = __dadd_ru(upper, error);
  }

  __device__ void merge(const enclosure& other) {
    add(other.sum);
    lower = __dadd_rd(lower, other.lower);
    upper = __dadd_ru(upper, other.upper);
  }

  /// Returns whether the bounds decide the result. After an overflow they do not.
  __device__ bool round(double& result) const {
    result = upper == 0 ? sum : sum + upper;
    return isfinite(result) && result == sum + lower;
  }
};

}  // namespace sumscope::gpu
