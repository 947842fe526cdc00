// Dot products, norms, variances and standard deviations, each the true value rounded once to
// nearest even. Nothing on the way can overflow or underflow. What sum.hpp says of its functions
// holds here.
//
// `Result` and `T` are each `double`, `float`, `f16` or `bf16`.
#pragma once

#include <cstdint>
#include <span>

#include <sumscope/sum.hpp>

namespace sumscope {

/// What is computed for each window or key. `var` and `std` are as `exact_var` and `exact_std`.
enum class statistic : std::uint8_t { sum, mean, var, std };

/// Σ x[i]·y[i]. Throws `std::invalid_argument` if the lengths differ.
template <class Result, class T>
Result exact_dot(std::span<const T> x, std::span<const T> y, sum_options options = {});

/// √Σ x[i]², even where the squares are beyond every type's range. NaN if a value is, and otherwise
/// infinite if one is.
template <class Result, class T>
Result exact_norm(std::span<const T> x, sum_options options = {});

/// Σ (x[i] − mean)² / (n − ddof). NaN if a value is not finite, or if n ≤ ddof.
template <class Result, class T>
Result exact_var(std::span<const T> x, std::uint64_t ddof = 0, sum_options options = {});

/// The square root of the true variance, even where that is beyond the range of `Result`.
template <class Result, class T>
Result exact_std(std::span<const T> x, std::uint64_t ddof = 0, sum_options options = {});

}  // namespace sumscope
