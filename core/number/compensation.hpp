// The steps of compensated summation, shared by the models and the scalar parts of the kernels.
// `Add` is the addition of the accumulator type; a subtraction is the addition of the negation.
#pragma once

#include "number/format.hpp"

namespace sumscope {

enum class compensation : std::uint8_t { kahan, neumaier };

/// A sum and an estimate of what it lacks.
template <class T>
struct compensated {
  T sum;
  T correction;
};

struct plain_add {
  template <class T>
  SUMSCOPE_HOST_DEVICE T operator()(T a, T b) const {
    return a + b;
  }
};

/// Kahan's step. The correction is the negation of the textbook's `c`, which changes no bit of a
/// non-zero sum.
template <class T, class Add = plain_add>
SUMSCOPE_HOST_DEVICE compensated<T> kahan_step(compensated<T> state, T term, Add add = {}) {
  const T corrected = add(term, state.correction);
  const T sum = add(state.sum, corrected);
  return {sum, add(corrected, -add(sum, -state.sum))};
}

/// a + b and its exact rounding error (Dekker's sum, the larger operand first). Unlike Knuth's
/// branch-free form, it overflows only if a + b does.
template <class T, class Add = plain_add>
SUMSCOPE_HOST_DEVICE compensated<T> two_sum(T a, T b, Add add = {}) {
  const bool a_is_larger = (a < 0 ? -a : a) >= (b < 0 ? -b : b);
  const T sum = add(a, b);
  return {sum, add(add(a_is_larger ? a : b, -sum), a_is_larger ? b : a)};
}

template <class T, class Add = plain_add>
SUMSCOPE_HOST_DEVICE compensated<T> neumaier_step(compensated<T> state, T term, Add add = {}) {
  const compensated<T> next = two_sum(state.sum, term, add);
  return {next.sum, add(state.correction, next.correction)};
}

/// Joins two lanes, keeping the rounding error of their sums.
template <class T, class Add = plain_add>
SUMSCOPE_HOST_DEVICE compensated<T> join(compensated<T> a, compensated<T> b, Add add = {}) {
  const compensated<T> next = two_sum(a.sum, b.sum, add);
  return {next.sum, add(add(a.correction, b.correction), next.correction)};
}

}  // namespace sumscope
