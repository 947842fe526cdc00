// Dot products and variances through Boost.Multiprecision, sharing no code with `exact`.
#pragma once

#include "base/rational.hpp"
#include "number/values.hpp"

namespace sumscope {

/// The true sum of the products whose factors are both finite.
rational reference_products(values x, values y);

/// That rounded once, with infinities, NaNs and the sign of zero as for a sum of the products.
double reference_dot(values x, values y, dtype type);

/// The variance of `count` values, from their sum and that of their squares. `count` > `ddof`.
rational variance_of(const rational& sum, const rational& squares, std::uint64_t count,
                     std::uint64_t ddof);

/// The variance or its square root, rounded once. NaN if a value is not finite, or if n ≤ ddof.
double reference_variance(values x, std::uint64_t ddof, bool root, dtype type);

/// A stand-in for √x, x ≥ 0. It rounds to every type as the true root does, and its distance from
/// any float is the true root's to 40 digits.
rational square_root(const rational& x);

}  // namespace sumscope
